"""From a user's table to the rows, target and features that a tree is grown on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from treecompile.data.categories import learn_labels
from treecompile.data.sources import open_table
from treecompile.data.table import Table, Typing
from treecompile.errors import TreecompileError
from treecompile.ir.formulas import spelled
from treecompile.ir.reading import EXACT, Reading
from treecompile.ir.schema import Target
from treecompile.kernels import map_in_parallel
from treecompile.learn.arrays import Floats, Ints, Mask
from treecompile.learn.derived import formulas_for, named_in_formulas
from treecompile.learn.directed import with_directions
from treecompile.learn.features import (
    EncodedFeature,
    as_feature,
    is_id,
    say_stray_codes,
    with_readings,
)
from treecompile.learn.options import Options
from treecompile.learn.outline import (
    Outline,
    as_spelled,
    candidates_in,
    described,
    target_of,
    weights_name,
)
from treecompile.learn.search.counting import MAX_CASES
from treecompile.rules.holdout import dealt, digest, held_out
from treecompile.rules.measure import labelled, target_values
from treecompile.score.derived import with_derived


class Draw(NamedTuple):
    """For each row of a table that was drawn from a larger one, with extra rows of some kinds."""

    weights: Floats  # that undo the unequal chances
    is_counted: Mask  # the rows of an even draw, which alone give fair figures


@dataclass(frozen=True, eq=False)
class Sample(Outline):
    """With its rows, in memory."""

    y: Floats  # the number, or the index of the class
    weights: Floats
    is_counted: Mask | None = None  # the rows that figures count, if not all of them

    def as_counted(self) -> "Sample":
        """Weights shape a tree, but not its figures."""
        is_counted = np.ones(len(self.y), bool) if self.is_counted is None else self.is_counted
        return replace(self, weights=is_counted.astype(np.float64))

    def folds(self, count: int) -> Ints:
        """A fold for each row, such that the folds are alike in their targets."""
        folds = np.empty(len(self.y), np.intp)
        folds[dealt(self.y, self.options.seed)] = np.arange(len(self.y)) % count
        return folds


def prepare(
    data: Any, target: str, options: Options, draw: Draw | None = None
) -> tuple[Sample, Table, dict[str, Table]]:
    """The sample to grow on, the whole table, and its parts that the rules are measured on."""
    whole, target, options = _read(data, target, options)
    formulas = formulas_for(whole, target, options)
    table = with_derived(whole, formulas)
    if table.rows >= MAX_CASES:
        raise TreecompileError(f"The limit for training is {MAX_CASES - 1:,} rows. Take a sample.")
    candidates = candidates_in(table, target, options, lambda name: is_id(table.cells[name]))
    if table.cells[target].is_typed and target not in options.exact:
        table = table.with_cells({target: learn_labels(table.cells[target])})
    elif table.cells[target].is_typed:
        table = table.with_cells({target: replace(table.cells[target], reading=EXACT)})
    has_target = ~table.cells[target].missing
    weights = (weights_in(table, options) * (draw.weights if draw else 1))[has_target]
    table = labelled(table, target)
    goal = target_of(target, table.cells[target], options)
    y = target_values(table, goal)
    table, readings = with_readings(table, described(table, candidates, formulas), y, options.exact)
    tables, rows = {"development": table}, {"development": np.ones(table.rows, bool)}
    if options.holdout:
        held = held_out(y, options.holdout, options.seed)
        rows, weights = {"development": ~held, "holdout": held}, np.where(held, 0, weights)
    is_counted = draw.is_counted[has_target] if draw else np.ones(table.rows, bool)
    if options.holdout or draw:
        tables = {name: table.take(own & is_counted) for name, own in rows.items()}
    options = replace(options, derive={name: spelled(each) for name, each in formulas.items()})
    sample = encoded(table, readings, goal, y, weights, options)
    features = with_directions(sample.features, options.directions, goal, _has_negatives)
    say_stray_codes(features)
    unsplit = tuple(each.column for each in features if each.column.name not in candidates)
    features = [each for each in features if each.column.name in candidates]
    sample = replace(sample, features=features, digest=digest(y), unsplit=unsplit)
    return replace(sample, is_counted=is_counted[weights > 0] if draw else None), whole, tables


def _has_negatives(feature: EncodedFeature) -> bool:
    return bool((feature.values < 0).any())


def encoded(
    table: Table,
    readings: Mapping[str, Reading],
    target: Target,
    y: Floats,
    weights: Floats,
    options: Options,
) -> Sample:
    """The rows that have some weight, with a feature for each column that has a reading."""
    grown_on = weights > 0
    if not grown_on.any():
        raise TreecompileError("No row is left to learn from: every weight is zero.")
    if not grown_on.all():
        table, y, weights = table.take(grown_on), y[grown_on], weights[grown_on]
    features = map_in_parallel(
        lambda name: as_feature(name, table.cells[name], readings[name], options),
        list(readings),
        work=table.rows * len(readings) // 10,
    )
    # C4.5 counts a weight as that many rows, so shares of 1 would stop it at the root.
    weights = weights / min(1, weights.mean())
    return Sample(target, options.for_task(not target.classes), features, y, weights)


def _read(data: Any, target: str, options: Options) -> tuple[Table, str, Options]:
    """Read the columns in play."""
    with open_table(data) as source:
        target, options = as_spelled(source.names, target, options)
        coded = {*options.categorical, *options.ordinal}
        if options.task == "classification":
            coded.add(target)
        needed = {weights_name(options), *named_in_formulas(source.names, options)}
        wanted: dict[str, Typing] = {
            name: "categories" if name in coded else "apparent"
            for name in source.names
            if name not in options.exclude or name in needed
        }
        return source.read(wanted), target, options


def weights_in(table: Table, options: Options) -> Floats:
    if options.weights is None:
        return np.ones(table.rows)
    cells = table.cells.get(weights_name(options) or "")
    weights = cells.values if cells else np.asarray(options.weights)
    is_numeric = cells.kind == "number" if cells else weights.dtype.kind in "fiub"
    if not is_numeric or weights.shape != (table.rows,):
        raise TreecompileError("weights must name a column of numbers, or give one for each row.")
    if (bad := ~((weights >= 0) & (weights < 1e30))).any():
        row = int(bad.argmax())
        raise TreecompileError(f"The weight of row {row + 1:,} is {weights[row]}: use 0 or more.")
    return weights.astype(np.float64)
