"""From a user's table to the rows, target and features that a tree is grown on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace as changed

from treecompile.data.categories import learn_labels
from treecompile.data.identifiers import is_identifier
from treecompile.data.sources import open_table
from treecompile.data.table import Cells, Table, Typing
from treecompile.errors import TreecompileError, log, some
from treecompile.ir.formulas import Formula, columns_in, spelled
from treecompile.ir.reading import EXACT, Reading
from treecompile.ir.schema import Column, Target, find_column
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
from treecompile.learn.search.counting import MAX_CASES
from treecompile.rules.edits import find_label
from treecompile.rules.holdout import dealt, digest, held_out
from treecompile.rules.measure import labelled, target_values
from treecompile.score.derived import with_derived

MAX_CLASSES = 1_000
_FEW_NUMBERS = 10


class Draw(NamedTuple):
    """For each row of a table that was drawn from a larger one, with extra rows of some kinds."""

    weights: Floats  # that undo the unequal chances
    is_counted: Mask  # the rows of an even draw, which alone give fair figures


@dataclass(frozen=True, eq=False)
class Outline:
    """What is to be learned, and from which columns."""

    target: Target
    options: Options
    features: list[EncodedFeature]

    @property
    def classes(self) -> int:
        return len(self.target.classes)

    def feature(self, name: str) -> EncodedFeature:
        return next(feature for feature in self.features if feature.column.name == name)

    def bins(self, feature: EncodedFeature) -> int:
        is_binned = feature.scale == "numeric" and feature.column.kind == "number"
        return min(self.options.bins, 2**20) if is_binned else 0


@dataclass(frozen=True, eq=False)
class Sample(Outline):
    """With its rows, in memory."""

    y: Floats  # the number, or the index of the class
    weights: Floats
    digest: str = ""  # of the whole table's targets
    unsplit: tuple[Column, ...] = ()  # the columns that only formulas use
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
    candidates = candidates_in(table, target, options)
    if table.cells[target].is_typed and target not in options.exact:
        table = table.with_cells({target: learn_labels(table.cells[target])})
    elif table.cells[target].is_typed:
        table = table.with_cells({target: replace(table.cells[target], reading=EXACT)})
    has_target = ~table.cells[target].missing
    weights = (weights_in(table, options) * (draw.weights if draw else 1))[has_target]
    table = labelled(table, target)
    goal = _with_event(_infer_target(target, table.cells[target], options.task), options.event)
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
    features = with_directions(sample.features, options.directions, goal)
    say_stray_codes(features)
    unsplit = tuple(each.column for each in features if each.column.name not in candidates)
    features = [each for each in features if each.column.name in candidates]
    sample = replace(sample, features=features, digest=digest(y), unsplit=unsplit)
    return replace(sample, is_counted=is_counted[weights > 0] if draw else None), whole, tables


def described(table: Table, candidates: list[str], formulas: Mapping[str, Formula]) -> list[str]:
    """The columns to split on, and those that only formulas use."""
    names = set(candidates).union(*map(columns_in, formulas.values()))
    return [name for name in table.names if name in names]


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


def candidates_in(table: Table, target: str, options: Options) -> list[str]:
    """The columns to split on."""
    named = {*options.categorical, *options.ordinal, *options.derive}
    others = (target, _weights_name(options), *options.exclude)
    names = [name for name in table.cells if name not in others]
    private = [n for n in names if n not in named and is_identifier(n, table.cells[n])]
    names = [name for name in names if name not in private]
    ids = [name for name in names if name not in named and is_id(table.cells[name])]
    left_out = private + ids if len(ids) < len(names) else private
    if left_out:
        log.warning("Left out as ids: %s. To use one, name it as categorical.", some(left_out))
    if not names:
        raise TreecompileError(f"{table.name} has no column to split on besides {target!r}.")
    return [name for name in names if name not in left_out]


def _read(data: Any, target: str, options: Options) -> tuple[Table, str, Options]:
    """Read the columns in play, and respell the options' names as the table does."""
    with open_table(data) as source:
        respelled = partial(find_column, names=source.names)
        target = respelled(target)
        options = replace(
            options,
            exclude=tuple(map(respelled, options.exclude)),
            categorical=tuple(map(respelled, options.categorical)),
            exact=tuple(map(respelled, options.exact)),
            ordinal={respelled(name): levels for name, levels in options.ordinal.items()},
            special={respelled(name): codes for name, codes in options.special.items()},
            directions={
                find_column(name, [*source.names, *options.derive]): way
                for name, way in options.directions.items()
            },
            weights=respelled(options.weights) if _weights_name(options) else options.weights,
        )
        if both := set(options.categorical) & set(options.ordinal):
            raise TreecompileError(f"{some(sorted(both))} cannot be both categorical and ordinal.")
        if target in (*options.exclude, _weights_name(options)):
            raise TreecompileError(f"The target {target!r} cannot be excluded, or be the weights.")
        if target in options.categorical and not options.task:
            options = replace(options, task="classification")
        coded = {*options.categorical, *options.ordinal}
        if options.task == "classification":
            coded.add(target)
        needed = {_weights_name(options), *named_in_formulas(source.names, options)}
        wanted: dict[str, Typing] = {
            name: "categories" if name in coded else "apparent"
            for name in source.names
            if name not in options.exclude or name in needed
        }
        return source.read(wanted), target, options


def _weights_name(options: Options) -> str | None:
    return options.weights if isinstance(options.weights, str) else None


def weights_in(table: Table, options: Options) -> Floats:
    if options.weights is None:
        return np.ones(table.rows)
    cells = table.cells.get(_weights_name(options) or "")
    weights = cells.values if cells else np.asarray(options.weights)
    is_numeric = cells.kind == "number" if cells else weights.dtype.kind in "fiub"
    if not is_numeric or weights.shape != (table.rows,):
        raise TreecompileError("weights must name a column of numbers, or give one for each row.")
    if (bad := ~((weights >= 0) & (weights < 1e30))).any():
        row = int(bad.argmax())
        raise TreecompileError(f"The weight of row {row + 1:,} is {weights[row]}: use 0 or more.")
    return weights.astype(np.float64)


def _infer_target(name: str, cells: Cells, task: str) -> Target:
    """`cells` has no missing values."""
    if cells.kind == "date" or (task == "regression" and cells.kind == "text"):
        raise TreecompileError(
            f"The target {name!r} holds {cells.label(cells.values[0])!r} and the like, "
            f"which cannot be predicted{' as a number' if cells.kind == 'text' else ''}."
        )
    number = Target(name, reading=cells.reading if cells.reading.percent else EXACT)
    if task == "regression":
        return number
    distinct = np.unique(cells.values)
    if len(distinct) < 2:
        raise TreecompileError(
            f"The target {name!r} is always {cells.label(distinct[0])!r}: nothing can be learned."
        )
    if cells.kind == "number" and not task and not cells.levels:
        if len(distinct) > _FEW_NUMBERS or (distinct % 1).any():
            return number
        labels = some([cells.label(value) for value in distinct])
        advice = "To predict a number, set task to regression."
        log.warning("The values of %r are taken as classes: %s. %s", name, labels, advice)
    if cells.kind == "text":
        classes = cells.levels if cells.declared else tuple(sorted(map(cells.label, distinct)))
    else:
        classes = tuple(map(cells.label, cells.levels or distinct))
    if len(classes) > MAX_CLASSES:
        raise TreecompileError(
            f"The target {name!r} has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}."
        )
    return Target(name, classes)


def _with_event(target: Target, event: object) -> Target:
    if event is None:
        return target
    if not target.classes:
        raise TreecompileError(f"An event is one of the classes, and {target.name!r} is a number.")
    return changed(target, event=find_label("class", event, target.classes))
