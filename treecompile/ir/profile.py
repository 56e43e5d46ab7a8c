"""How a sample's inputs and scores were spread, so that later rows can be compared with it."""

from itertools import pairwise

from treecompile.ir.record import Record
from treecompile.ir.schema import Column, Label
from treecompile.ir.summaries import Count


class Histogram(Record, frozen=True):
    """The rows in each bin of an input. The last bin holds the blanks.

    Each of `cuts` starts a bin, and one more comes before them. With no cuts there is a bin for
    each of `levels`, one for the column's other values, and one for categories that it never had.
    """

    column: str
    cuts: tuple[float, ...] = ()
    levels: tuple[Label, ...] = ()
    counts: tuple[Count, ...] = ()
    singles: Count = 0  # categories that came once, which foretell how many new ones will come

    @property
    def size(self) -> int:
        return len(self.cuts) + 2 if self.cuts else len(self.levels) + 3

    def fits(self, column: Column | None) -> bool:
        if column is None or (self.cuts and column.kind in ("text", "boolean")):
            return False
        if column.kind in ("number", "boolean") and str in map(type, self.levels):
            return False
        return len(self.counts) == self.size and any(self.counts) and _are_rising(self.cuts)


class ScoreProfile(Record, frozen=True, kw_only=True):
    """An ensemble's estimates, or its probabilities of one class."""

    of_class: Count | None = None  # an index
    mean: float
    sd: float
    cuts: tuple[float, ...]  # each starts a bin, and one more comes before them
    counts: tuple[Count, ...]

    # The same for rows that were made by swapping cells, which the model cannot have memorised.
    mixed_mean: float | None = None
    mixed_counts: tuple[Count, ...] = ()

    def fits(self, classes: int) -> bool:
        lists = self.counts, self.mixed_counts or self.counts
        are_whole = all(len(counts) == len(self.cuts) + 1 and any(counts) for counts in lists)
        is_known = self.of_class in range(classes) if classes else self.of_class is None
        return are_whole and is_known and _are_rising(self.cuts)


class Profile(Record, frozen=True):
    """Counted on the current sample or, if that is large, on a part of it."""

    inputs: tuple[Histogram, ...] = ()
    scores: tuple[ScoreProfile, ...] = ()


def _are_rising(cuts: tuple[float, ...]) -> bool:
    return all(low < high for low, high in pairwise(cuts))
