"""Signs that XGBoost took some number for the missing value, which it does not save.

That is so if it was given `missing=`, or a sparse matrix, whose zeros are absent.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treecompile.data.table import Table
from treecompile.errors import TreecompileError
from treecompile.importers.foreign import Foreign
from treecompile.importers.opening import Doubt
from treecompile.ir.conditions import Ranges, above
from treecompile.ir.head import Floats
from treecompile.ir.model import RuleSet
from treecompile.score.scorer import Scorer, scorer_for

_MOST_ROWS = 20_000
_MOST_TREES = 50
_BETTER, _FAR_BETTER = 0.7, 0.25  # ratios of one misfit to another
_MARKER = re.compile(r"-1|-?(9{2,}[78]?|9{2,}\.9+|8{3,}|7{3,})|-10{2,}|-32768|32767|65535")


@dataclass(frozen=True)
class _Column:
    values: NDArray[np.float32]  # distinct, and in order
    counts: NDArray[Any]
    has_blanks: bool
    thresholds: NDArray[np.float32]  # of each split. Lesser values go left.
    blanks_go_left: NDArray[np.bool_]

    def beside(self, value: float) -> NDArray[np.float32]:
        return np.extract(self.values != value, self.values)

    def markers(self) -> list[float]:
        """Of the two ends and the commonest value, those that look like markers."""
        places = {0, len(self.values) - 1, int(self.counts.argmax())}
        found = [float(self.values[place]) for place in places]
        return [*filter(self.is_marked_by, found)]

    def is_marked_by(self, value: float) -> bool:
        """Whether the value is unlike a measurement: apart from the rest, or piled up."""
        rest = self.beside(value).astype(float)
        if value == 0 or len(rest) in (0, len(self.values)):
            return False
        count, gap = self.counts[self.values == value][0], np.abs(rest - value).min()
        is_apart = gap > np.ptp(rest) and len(rest) > 1
        is_piled = count >= 5 * np.quantile(self.counts[self.values != value], 0.9)
        if _MARKER.fullmatch(_spelled(value)):
            is_lone_negative = value < 0 <= rest[0] and len(rest) > 2
            return bool(is_apart or is_piled or is_lone_negative)
        return bool(is_apart and count >= 5 and len(rest) >= 10)

    def is_changed_by(self, value: float) -> bool:
        """Whether some split sends the value one way, and a blank the other."""
        return bool(((value < self.thresholds) != self.blanks_go_left).any())

    def is_cut_at(self, value: float) -> bool:
        """Whether a split parts the value from the rest, as only a number can be parted."""
        rest = self.beside(value)
        if value in self.thresholds:
            return True
        if not len(rest) or rest[0] < value < rest[-1]:
            return False
        # The histogram method cuts on a value, and the exact method midway between two.
        midways = (rest + np.float32(value)) / 2
        if value < rest[0]:
            cuts = np.append(midways[midways < rest[0]], rest[0])
        else:
            cuts = midways[midways > rest[-1]]
        return bool(np.isin(self.thresholds, cuts).any())

    @property
    def lacks_its_blanks(self) -> bool:
        """Whether training had blanks in this column, and the data has none."""
        # With no blanks to learn from, XGBoost sends them the same way at every split.
        goes_both_ways = len(np.unique(self.blanks_go_left)) == 2
        # To part the blanks from all values, it cuts just above twice the greatest.
        excess = self.thresholds - 2 * self.values[-1].astype(float)
        parts_blanks = self.values[-1] > 0 and ((excess > 0) & (excess < 1e-4)).any()
        return not self.has_blanks and bool(goes_both_ways or parts_blanks)


def suspected_missing(
    model: RuleSet, foreign: Foreign, table: Table, only_zero: bool
) -> Doubt | None:
    """Whether the model seems to take some number in `table` for missing."""
    columns = _columns(foreign, table)
    suspects = {0.0}
    if not only_zero:
        suspects |= {-1.0, *(value for each in columns for value in each.markers())}
    scorer, sample = scorer_for(model), table.take(slice(None, None, table.rows // _MOST_ROWS + 1))
    for value in sorted(suspects):
        holders = [each for each in columns if value in each.values]
        matters = any(each.is_changed_by(value) for each in holders)
        if matters and _seems_missing(value, holders, *_misfits(scorer, foreign, sample, value)):
            return Doubt(_unstated(value), _with_blanks_for(value, foreign, table))
    return None


def _unstated(value: float) -> TreecompileError:
    shown, how = _spelled(value), "on a sparse matrix or " if value == 0 else ""
    return TreecompileError(
        f"The data holds {shown}, and the model may take that for missing, which XGBoost does not "
        f"save. If it was trained {how}with missing={shown}, pass --missing {shown}. If not, pass "
        "--missing nan (in Python, missing=...)."
    )


def _with_blanks_for(value: float, foreign: Foreign, table: Table) -> Table:
    blanked = {}
    for name in {feature.column for feature in foreign.features if not feature.levels}:
        if (cells := table.cells.get(name)) and cells.kind != "text":
            is_value = _as_float32(cells.values) == value
            blanked[name] = replace(cells, values=np.where(is_value, np.nan, cells.values))
    return table.with_cells(blanked)


def _seems_missing(
    value: float, holders: list[_Column], as_number: float, as_missing: float
) -> bool:
    """One number is missing in every column or in none, so the columns vote."""
    cuts = sum(each.is_cut_at(value) for each in holders)
    blanks = sum(each.lacks_its_blanks for each in holders)
    if as_missing < _FAR_BETTER * as_number:
        return True
    if cuts > blanks or as_number < _FAR_BETTER * as_missing:
        return False
    if as_missing < _BETTER * as_number or any(each.is_marked_by(value) for each in holders):
        return True
    return blanks > cuts and as_number >= _BETTER * as_missing


def _misfits(scorer: Scorer, foreign: Foreign, table: Table, value: float) -> Floats:
    """How unlike the training rows the data fills the leaves: as it is, and with `value` blank."""
    readings = (table, _with_blanks_for(value, foreign, table))
    by_tree = [[*islice(_leaf_misfits(scorer, foreign, each), _MOST_TREES)] for each in readings]
    misfits = np.array(by_tree)
    totals: Floats = misfits[:, misfits[0] != misfits[1]].sum(1)
    return totals


def _leaf_misfits(scorer: Scorer, foreign: Foreign, table: Table) -> Iterator[float]:
    """For each tree, how far its leaves' saved weights are from the data's, after Hellinger."""
    margins = np.repeat(np.array(foreign.base)[:, None], table.rows, axis=1)
    first_rule = 0
    for tree, rules in zip(foreign.trees, scorer.leaves_by_tree(table), strict=True):
        leaves = [node for node, split in tree.nodes() if split is None]
        reached, saved = rules - first_rule, tree.sizes[leaves]
        found = np.bincount(reached, _hessians(foreign, margins, tree.first_score), len(leaves))
        if saved.any():
            yield float(((np.sqrt(found / found.sum()) - np.sqrt(saved / saved.sum())) ** 2).sum())
        margins[tree.first_score] += tree.values[leaves, 0][reached]
        first_rule += len(leaves)


def _hessians(foreign: Foreign, margins: Floats, score: int) -> Floats:
    """XGBoost saves no counts of rows. It weighs a row by how unsure of its class it still is."""
    if foreign.head.link not in ("logistic", "softmax"):
        return np.ones(margins.shape[1])
    odds = np.exp(np.clip(margins, -30, 30))
    total = odds.sum(0) if foreign.head.link == "softmax" else 1 + odds[score]
    share: Floats = odds[score] / total
    return np.maximum(share * (1 - share), 1e-16)


def _as_float32(values: NDArray[Any]) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def _spelled(value: float) -> str:
    return str(np.float32(value)).removesuffix(".0")


def _columns(foreign: Foreign, table: Table) -> list[_Column]:
    """The columns of numbers that some split tests."""
    splits: dict[str, list[Ranges]] = defaultdict(list)
    for tree in foreign.trees:
        for _, split in tree.nodes():
            if split and isinstance(test := split.condition, Ranges) and len(test.cuts) == 1:
                splits[test.column].append(test)
    columns = []
    for name, tests in splits.items():
        cells = table.cells[name]
        if name in foreign.categories or cells.missing.all():
            continue
        values, counts = np.unique(_as_float32(cells.values[~cells.missing]), return_counts=True)
        thresholds = np.array([above(test.cuts[0]) for test in tests], np.float32)
        sides = np.array([test.missing for test in tests])
        columns.append(_Column(values, counts, bool(cells.missing.any()), thresholds, sides))
    return columns
