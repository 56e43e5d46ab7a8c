"""What a tree is to predict and which columns it may split, wherever the rows are."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial

import numpy as np
from msgspec.structs import replace as changed

from treecompile.data.identifiers import is_identifier
from treecompile.data.table import Cells, Table
from treecompile.errors import TreecompileError, log, some
from treecompile.ir.formulas import Formula, columns_in
from treecompile.ir.reading import EXACT
from treecompile.ir.schema import Column, Target, find_column
from treecompile.learn.features import EncodedFeature
from treecompile.learn.options import Options
from treecompile.rules.edits import find_label

MAX_CLASSES = 1_000
_FEW_NUMBERS = 10


@dataclass(frozen=True, eq=False)
class Outline:
    """What is to be learned, and from which columns."""

    target: Target
    options: Options
    features: list[EncodedFeature]
    _: KW_ONLY
    digest: str = ""  # of the whole table's targets
    unsplit: tuple[Column, ...] = ()  # the columns that only formulas use

    @property
    def classes(self) -> int:
        return len(self.target.classes)

    def feature(self, name: str) -> EncodedFeature:
        return next(feature for feature in self.features if feature.column.name == name)

    def bins(self, feature: EncodedFeature) -> int:
        is_binned = feature.scale == "numeric" and feature.column.kind == "number"
        return min(self.options.bins, 2**20) if is_binned else 0


def as_spelled(names: Sequence[str], target: str, options: Options) -> tuple[str, Options]:
    """With each column named as the table names it."""
    respelled = partial(find_column, names=names)
    target = respelled(target)
    options = replace(
        options,
        exclude=tuple(map(respelled, options.exclude)),
        categorical=tuple(map(respelled, options.categorical)),
        exact=tuple(map(respelled, options.exact)),
        ordinal={respelled(name): levels for name, levels in options.ordinal.items()},
        special={respelled(name): codes for name, codes in options.special.items()},
        directions={
            find_column(name, [*names, *options.derive]): way
            for name, way in options.directions.items()
        },
        weights=respelled(options.weights) if weights_name(options) else options.weights,
    )
    if both := set(options.categorical) & set(options.ordinal):
        raise TreecompileError(f"{some(sorted(both))} cannot be both categorical and ordinal.")
    if target in (*options.exclude, weights_name(options)):
        raise TreecompileError(f"The target {target!r} cannot be excluded, or be the weights.")
    if target in options.categorical and not options.task:
        options = replace(options, task="classification")
    return target, options


def weights_name(options: Options) -> str | None:
    return options.weights if isinstance(options.weights, str) else None


def candidates_in(
    table: Table, target: str, options: Options, numbers_rows: Callable[[str], bool]
) -> list[str]:
    """The columns to split on. `numbers_rows` says whether a column only tells the rows apart."""
    named = {*options.categorical, *options.ordinal, *options.derive}
    others = (target, weights_name(options), *options.exclude)
    names = [name for name in table.cells if name not in others]
    private = [n for n in names if n not in named and is_identifier(n, table.cells[n])]
    names = [name for name in names if name not in private]
    ids = [name for name in names if name not in named and numbers_rows(name)]
    left_out = private + ids if len(ids) < len(names) else private
    if left_out:
        log.warning("Left out as ids: %s. To use one, name it as categorical.", some(left_out))
    if not names:
        raise TreecompileError(f"{table.name} has no column to split on besides {target!r}.")
    return [name for name in names if name not in left_out]


def described(table: Table, candidates: list[str], formulas: Mapping[str, Formula]) -> list[str]:
    """The columns to split on, and those that only formulas use."""
    names = set(candidates).union(*map(columns_in, formulas.values()))
    return [name for name in table.names if name in names]


def target_of(name: str, cells: Cells, options: Options) -> Target:
    """`cells` has no missing values."""
    return _with_event(_infer_target(name, cells, options.task), options.event)


def _infer_target(name: str, cells: Cells, task: str) -> Target:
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
