"""The rows of a table in a database that reach some rules, for a person to split or join them."""

from collections.abc import Sequence
from dataclasses import replace

from treecompile.errors import TreecompileError, log
from treecompile.ir.bodies import Policy
from treecompile.ir.formulas import columns_in, parse, terms_of
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Column, find_column, has_column
from treecompile.learn.options import Options
from treecompile.learn.outline import candidates_in, weights_name
from treecompile.learn.steer.lesson import Lesson, as_known, beneath_overrides, recipe
from treecompile.remote.editing import EngineTable
from treecompile.remote.grow.pruning import learned
from treecompile.remote.grow.rows import EngineGrower, EngineRows, EngineSample
from treecompile.remote.grow.study import Study
from treecompile.remote.samples import dealt, samples_there
from treecompile.remote.selection import Selection
from treecompile.remote.survey import typed
from treecompile.remote.table import RemoteTable
from treecompile.remote.values import leaf_index
from treecompile.rules.effects import with_effect


class EngineLesson(Lesson):
    def __init__(
        self,
        table: EngineTable,
        model: RuleSet,
        rules: Sequence[str],
        column: str | None,
        min_leaf: int | None,
    ) -> None:
        self.table, remote, target = table, table.remote, model.target
        if not has_column(target.name, remote.names):
            raise TreecompileError(
                f"{remote.name} needs the column {target.name!r}, to judge splits by."
            )
        options = recipe(model, min_leaf).for_task(not target.classes)
        options = replace(options, bins=0, binning="")  # the engine has bins of its own
        parts = samples_there(model, remote, None)
        development = next(iter(parts.values()))
        self.lowest_lot = float(model.origin["holdout"]) if len(parts) > 1 else 0.0

        log.info("Surveying the columns of %s", remote.name)
        columns = _columns(model, remote, options, column)
        names = [find_column(column, columns)] if column else [*columns]
        reaching = _reaching(Selection(remote).labelled(target), model, rules)
        study = Study(reaching, target, options, columns, names)
        if study.count and column is None:
            names = candidates_in(study.table, target.name, options, study.numbers_rows)
        selection = study.weighted(_reaching(development, model, rules))
        if not study.count or not selection.has_row():
            raise TreecompileError(f"No row of {remote.name} reaches {' or '.join(rules)}.")
        features = [
            as_known(model, f, study.table.cells[f.column.name]) for f in study.features(names)
        ]
        census = study.census(features)
        features = [coding.feature for coding in census.codings]
        self.sample = EngineSample(
            target, options, features, EngineRows(census, selection, study.centre)
        )

    def grower(self, sample: EngineSample) -> EngineGrower:
        return EngineGrower(sample)

    def learned(self, sample: EngineSample) -> Policy:
        rows = sample.rows
        if rows.selection.lottery is None:
            columns = [*rows.census.columns.values()]
            selection = dealt(rows.selection, columns, sample.target, (), sample.options.seed)
            rows = EngineRows(rows.census, selection, rows.centre)
        return learned(replace(sample, rows=rows), self.lowest_lot)

    def with_effect(self, old: RuleSet, new: RuleSet) -> RuleSet:
        return with_effect(old, new, self.table)


def _reaching(rows: Selection, model: RuleSet, rules: Sequence[str]) -> Selection:
    judged = beneath_overrides(model, rules)
    places = ", ".join(str(at) for at, rule in enumerate(judged.rules) if rule.id in rules)
    return rows.where(f"{leaf_index(judged, 0, rows.literals)} IN ({places})", judged.inputs)


def _columns(
    model: RuleSet, remote: RemoteTable, options: Options, asked: str | None
) -> dict[str, Column]:
    """Every column that is of use, under the model's name for it if it has one."""
    known = {*model.columns, *options.exclude, *filter(None, [weights_name(options)])}
    names = [find_column(own, known) if has_column(own, known) else own for own in remote.names]
    skipped = [model.target.name, *options.derive, *(column.name for column in model.inputs)]
    wanted = [*model.columns, *filter(None, [asked, weights_name(options)])]
    names = [
        name
        for name in names
        if not has_column(name, skipped)
        and (name not in options.exclude or has_column(name, wanted))
    ]
    columns = {column.name: column for column in model.inputs}
    for name, cells in typed(remote, names).items():
        own = model.columns.get(name)
        is_alike = own is not None and own.kind == cells.kind != "text"
        columns[name] = own if own and is_alike else Column(name, cells.kind)
    terms = terms_of(model.columns)
    for name, text in options.derive.items():
        if set(columns_in(parse(text, terms))) <= columns.keys():
            columns[name] = model.columns[name]
    return {name: columns[name] for name in (*model.columns, *columns) if name in columns}
