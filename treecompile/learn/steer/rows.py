"""A table as a finished model would learn from it: in its readings, and by its recipe."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace as changed

from treecompile.data.sources import open_table
from treecompile.data.table import Table, Typing
from treecompile.errors import TreecompileError
from treecompile.ir.formulas import columns_in, parse, terms_of
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import find_column, has_column
from treecompile.learn.features import EncodedFeature, with_readings
from treecompile.learn.options import Options
from treecompile.learn.sample import Sample, candidates_in, encoded, weights_in
from treecompile.rules.measure import as_read, read_all, target_values
from treecompile.rules.samples import as_samples
from treecompile.score.derived import with_derived
from treecompile.score.scorer import scorer_for

_KEPT_OPTIONS = (
    *("criterion", "branching", "min_leaf", "bins", "binning", "seed"),
    *("exclude", "categorical", "exact", "ordinal", "weights"),
)


class Lesson(NamedTuple):
    sample: Sample  # of the rows that reach the rules in question
    table: Table  # all that was read, on which an edit's effect is measured


def lesson_for(
    model: RuleSet, rules: Sequence[str], data: Any, column: str | None, min_leaf: int | None
) -> Lesson:
    """A holdout that is found in the table takes no part. Without `column`, any may be split."""
    options = _recipe(model, min_leaf)
    whole = _read(model, data, options, column)
    parts = as_samples(model, whole)
    table = next(iter(parts.values()))
    weights = weights_in(table, options) * _reach(model, rules, table)
    if not weights.any():
        raise TreecompileError(f"No row of {table.name} reaches {' or '.join(rules)}.")

    terms = terms_of(model.columns)
    formulas = {name: parse(text, terms) for name, text in options.derive.items()}
    formulas = {n: f for n, f in formulas.items() if set(columns_in(f)) <= table.cells.keys()}
    table = with_derived(as_read(model, table), formulas)
    if column is None:
        names = candidates_in(table, model.target.name, options)
    else:
        names = [find_column(column, set(table.names) - {model.target.name})]
    y = target_values(table, model.target)
    table, readings = with_readings(table, names, y, options.exact)
    readings |= {each.name: each.reading for each in model.inputs if each.name in readings}
    sample = encoded(table, readings, model.target, y, weights, options)
    features = [_as_known(model, feature, table) for feature in sample.features]
    return Lesson(replace(sample, features=features), whole)


def _recipe(model: RuleSet, min_leaf: int | None) -> Options:
    is_trained = model.origin.get("method") in ("trained", "distilled")
    given = {name: model.origin.get(name) for name in _KEPT_OPTIONS if is_trained}
    if given.get("weights") == "given":
        raise TreecompileError(
            "These rules were trained with a list of weights, which the rules file does not hold. "
            "To steer them, train with the weights as a column."
        )
    given |= {"prune": "none"} if min_leaf is None else {"prune": "none", "min_leaf": min_leaf}
    options, columns = Options.checked(given), model.columns.values()
    coded = [c.name for c in model.inputs if c.kind == "number" and c.levels]
    ranked = {c.name: c.levels for c in model.inputs if c.kind == "text" and c.direction}
    return replace(
        options,
        categorical=[*options.categorical, *coded],
        ordinal={**ranked, **options.ordinal},
        special={column.name: column.special for column in columns if column.special},
        derive={column.name: column.formula for column in columns if column.formula},
    )


def _read(model: RuleSet, data: Any, options: Options, column: str | None) -> Table:
    """Every column that is of use, under the model's name for it if it has one."""
    target, inputs = model.target.name, {each.name for each in model.inputs}
    known = [*model.columns, *options.exclude, *filter(None, [options.weights])]
    with open_table(data, model.supplied) as source:
        if not has_column(target, source.names):
            raise TreecompileError(
                f"{source.name} needs the column {target!r}, to judge splits by."
            )
        wanted: dict[str, Typing] = {}
        for spelling in source.names:
            name = find_column(spelling, {*known}) if has_column(spelling, known) else spelling
            own = model.columns.get(name)
            is_asked = has_column(name, [column or ""]) or name == options.weights
            if name in inputs or has_column(name, [target]) or name in options.derive:
                continue
            if own and own.kind != "text":
                wanted[name] = own
            elif is_asked or name not in options.exclude:
                is_coded = own or name in (*options.categorical, *options.ordinal)
                wanted[name] = "categories" if is_coded else "apparent"
        cells = read_all(source, model).with_cells(source.read(wanted).cells if wanted else {})
    order = [name for name in dict.fromkeys([*model.columns, *cells.names]) if name in cells.cells]
    return cells.read(dict.fromkeys(order, "apparent"))


def _reach(model: RuleSet, rules: Sequence[str], table: Table) -> Any:
    """An override changes a row's outcome and not its risk, so the row still counts beneath it."""
    beneath = model.estimator if model.has_probabilities else model
    is_beneath = set(rules) <= {rule.id for rule in beneath.rules}
    scorer = scorer_for(beneath if is_beneath else model)
    return np.isin(scorer.ids, rules)[scorer.rule_indices(table)]


def _as_known(model: RuleSet, feature: EncodedFeature, table: Table) -> EncodedFeature:
    """With the column that the model will have, if a rule comes to test it."""
    found, known = feature.column, model.columns.get(feature.column.name)
    if known in model.used:
        return replace(feature, column=known or found)
    cells = table.cells[found.name]
    if found.kind == "text" and feature.scale == "nominal":  # all of them, and not the rule's alone
        found = changed(found, levels=tuple(cells.levels))
    if known is None:
        return replace(feature, column=found)
    reading = found.reading if found.kind == "text" else known.reading
    return replace(
        feature, column=changed(known, kind=found.kind, levels=found.levels, reading=reading)
    )
