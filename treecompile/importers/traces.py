"""The traces that a training column leaves in a model, and how far another column is from them."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treecompile.data.table import Cells
from treecompile.importers.foreign import Foreign
from treecompile.ir.conditions import Categories, Ranges
from treecompile.ir.head import Floats

_MOST_SPLITS = 20_000
_FLOAT32_ERROR = 3e-7  # relative, of a few roundings


class Observed:
    """A column of the table."""

    def __init__(self, cells: Cells) -> None:
        self.cells, self.blanks = cells, cells.blank_share
        self.numbers: Floats = np.sort(cells.values[~cells.missing].astype(float))
        distinct = np.unique(self.numbers[np.isfinite(self.numbers)])
        midways = distinct[:-1] / 2 + distinct[1:] / 2
        self.marks: Floats = np.sort(np.concatenate([distinct, midways, [-np.inf, np.inf]]))

    def share_up_to(self, cuts: ArrayLike) -> Floats:
        shares: Floats = np.searchsorted(self.numbers, cuts, "right") / len(self.cells.values)
        return shares


@dataclass
class Traces:
    """A column of the model."""

    is_text: bool = False
    is_tested: bool = False
    levels: tuple[Any, ...] = ()
    extent: tuple[float, ...] = ()  # the ends of a range that held nearly all of its values
    # For each split: its cut, whether blanks go low, and the shares of all rows sent low and high.
    splits: list[tuple[float, bool, float, float]] = field(default_factory=list)

    @cached_property
    def _splits(self) -> Floats:
        return np.array(self.splits, float).T

    @cached_property
    def _error(self) -> float:
        return _FLOAT32_ERROR * float(np.abs([*self._splits[0], *self.extent, 1e-20]).max())

    @cached_property
    def _has_many_digits(self) -> NDArray[np.bool_]:
        cuts = self._splits[0]
        rounded = np.array([float(f"{cut:.4g}") for cut in cuts])
        gaps = np.minimum(np.abs(cuts - rounded), np.abs(cuts - np.round(2 * cuts) / 2))
        is_far: NDArray[np.bool_] = gaps > self._error
        return is_far

    def misfit(self, column: Observed) -> float:
        """0 for the training column, and about 1 for one that is nothing like it."""
        cells = column.cells
        if is_of_another_kind(cells, self.is_text):  # a pipeline may drop a column of any kind
            return 1.0 if self.is_tested or self.levels or self.extent else 0.0
        if cells.missing.all():
            return self._shortfall(column)
        if self.levels:
            return float((cells.codes(self.levels) < 0)[~cells.missing].mean())
        return max(self._beyond_extent(column), self._shortfall(column), self._idle_cuts(column))

    def exactness(self, column: Observed) -> float:
        """The share of cuts on a value or midway between two, where the libraries put them.

        A cut such as 2.5 suits many columns, so only those with many digits count.
        """
        if not self.splits or column.cells.kind == "text":
            return 0.0
        cuts, _, low, high = self._splits
        after = np.searchsorted(column.marks, cuts)
        gaps = np.minimum(column.marks[after] - cuts, cuts - column.marks[after - 1])
        return float(np.average((gaps <= self._error) & self._has_many_digits, weights=low + high))

    def _beyond_extent(self, column: Observed) -> float:
        if not self.extent:
            return 0.0
        low, high = column.share_up_to(self.extent)
        return float(1 - (high - low) / (1 - column.blanks))

    def _shortfall(self, column: Observed) -> float:
        """A side of a cut has at least the rows that any one split sent there."""
        if not self.splits:
            return 0.0
        cuts, blanks_go_low, low, high = self._splits
        found_low = column.share_up_to(cuts) + blanks_go_low * column.blanks
        return float(np.maximum(low - found_low, high - (1 - found_low)).max())

    def _idle_cuts(self, column: Observed) -> float:
        """The share of cuts that send every row one way."""
        if not self.splits:
            return 0.0
        cuts, blanks_go_low, low, high = self._splits
        found_low = column.share_up_to(cuts) + blanks_go_low * column.blanks
        is_idle = np.minimum(found_low, 1 - found_low) < 1e-9
        # A side that few training rows took may well be empty in other data.
        weights = np.minimum(low, high)
        return float(weights[is_idle].sum() / (weights.sum() + 10 / len(column.numbers)))


def is_of_another_kind(cells: Cells, needs_text: bool) -> bool:
    if cells.missing.all():
        return False
    return cells.kind == "date" or needs_text != (cells.kind == "text")


def traces_in(foreign: Foreign) -> dict[str, Traces]:
    """By the name of the raw column."""
    traces: dict[str, Traces] = defaultdict(Traces)
    for feature in foreign.features:
        own = traces[feature.column]
        own.is_text |= feature.kind == "text"
        own.levels = own.levels or feature.levels
        own.extent = own.extent or feature.extent
    splits = 0
    for tree in foreign.trees:
        for _, split in tree.nodes():
            if split is None:
                continue
            splits += 1
            own = traces[split.feature.column]
            own.is_tested = True
            left = split.feature.pull(split.condition)
            own.is_text |= isinstance(left, Categories)
            if isinstance(left, Ranges) and len(left.cuts) == 1 and left.lowest:
                sizes = tree.sizes[[split.left, split.right]]
                if sizes.all() and np.isfinite(left.cuts[0]):
                    low, high = sizes / tree.sizes[0]
                    own.splits.append((left.cuts[0], left.missing, low, high))
        if splits > _MOST_SPLITS:
            break
    return traces
