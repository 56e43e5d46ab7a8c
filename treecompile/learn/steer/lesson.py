"""A table as a finished model would learn from it: in its readings, and by its recipe."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec.structs import replace as changed

from treecompile.data.sources import open_table
from treecompile.data.table import Cells, Table, Typing
from treecompile.errors import TreecompileError
from treecompile.ir.bodies import Policy
from treecompile.ir.formulas import columns_in, parse, terms_of
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import find_column, has_column
from treecompile.learn.features import EncodedFeature, is_id, with_readings
from treecompile.learn.grow import Grower
from treecompile.learn.in_memory import MemoryGrower
from treecompile.learn.options import Options
from treecompile.learn.outline import Outline, candidates_in
from treecompile.learn.sample import Sample, encoded, weights_in
from treecompile.learn.train import learn
from treecompile.rules.effects import with_effect
from treecompile.rules.measure import as_read, read_all, target_values
from treecompile.rules.samples import as_samples
from treecompile.score.derived import with_derived
from treecompile.score.scorer import scorer_for

_KEPT_OPTIONS = (
    *("criterion", "branching", "min_leaf", "bins", "binning", "seed"),
    *("exclude", "categorical", "exact", "ordinal", "weights"),
)


class Lesson(ABC):
    """The rows of a table that reach some rules. A holdout that is found there takes no part."""

    sample: Outline

    @abstractmethod
    def grower(self, sample: Any) -> Grower:
        """`sample` is the lesson's own, perhaps with other features or options."""

    @abstractmethod
    def learned(self, sample: Any) -> Policy: ...

    @abstractmethod
    def with_effect(self, old: RuleSet, new: RuleSet) -> RuleSet: ...


# From a model, the ids of its rules, the one column to split if not any, and the least rows.
LessonMaker = Callable[[RuleSet, Sequence[str], str | None, int | None], Lesson]


class MemoryLesson(Lesson):
    def __init__(
        self,
        data: Any,
        model: RuleSet,
        rules: Sequence[str],
        column: str | None,
        min_leaf: int | None,
    ) -> None:
        options = recipe(model, min_leaf)
        self.table = _read(model, data, options, column)
        self.sample = _sample(model, rules, self.table, options, column)

    def grower(self, sample: Sample) -> MemoryGrower:
        return MemoryGrower(sample)

    def learned(self, sample: Sample) -> Policy:
        return learn(MemoryGrower(sample))[0]

    def with_effect(self, old: RuleSet, new: RuleSet) -> RuleSet:
        return with_effect(old, new, self.table)


def _sample(
    model: RuleSet, rules: Sequence[str], whole: Table, options: Options, column: str | None
) -> Sample:
    table = next(iter(as_samples(model, whole).values()))
    scorer = scorer_for(beneath_overrides(model, rules))
    weights = weights_in(table, options) * np.isin(scorer.ids, rules)[scorer.rule_indices(table)]
    if not weights.any():
        raise TreecompileError(f"No row of {table.name} reaches {' or '.join(rules)}.")

    terms = terms_of(model.columns)
    formulas = {name: parse(text, terms) for name, text in options.derive.items()}
    formulas = {n: f for n, f in formulas.items() if set(columns_in(f)) <= table.cells.keys()}
    table = with_derived(as_read(model, table), formulas)
    if column is None:
        names = candidates_in(
            table, model.target.name, options, lambda name: is_id(table.cells[name])
        )
    else:
        names = [find_column(column, set(table.names) - {model.target.name})]
    y = target_values(table, model.target)
    table, readings = with_readings(table, names, y, options.exact)
    readings |= {each.name: each.reading for each in model.inputs if each.name in readings}
    sample = encoded(table, readings, model.target, y, weights, options)
    features = [as_known(model, own, table.cells[own.column.name]) for own in sample.features]
    return replace(sample, features=features)


def recipe(model: RuleSet, min_leaf: int | None) -> Options:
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


def beneath_overrides(model: RuleSet, rules: Sequence[str]) -> RuleSet:
    """An override changes a row's outcome and not its risk, so the row still counts beneath it."""
    beneath = model.estimator if model.has_probabilities else model
    return beneath if set(rules) <= {rule.id for rule in beneath.rules} else model


def as_known(model: RuleSet, feature: EncodedFeature, cells: Cells) -> EncodedFeature:
    """With the column that the model will have, if a rule comes to test it."""
    found, known = feature.column, model.columns.get(feature.column.name)
    if known in model.used:
        return replace(feature, column=known or found)
    if found.kind == "text" and feature.scale == "nominal":  # all of them, and not the rule's alone
        found = changed(found, levels=tuple(cells.levels))
    if known is None:
        return replace(feature, column=found)
    reading = found.reading if found.kind == "text" else known.reading
    return replace(
        feature, column=changed(known, kind=found.kind, levels=found.levels, reading=reading)
    )
