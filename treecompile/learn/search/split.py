"""What the search is asked, and what it answers."""

from typing import NamedTuple

import numpy as np

from treecompile.learn.arrays import Ints, Records, ranges
from treecompile.learn.search.criteria import NO_GAIN

LEAF = -1  # as a column
NO_BRANCH = -1


class Task(NamedTuple):
    """How to search one column."""

    column: int
    is_nominal: bool
    is_cut: bool  # in two, at one place. Otherwise its levels are shared out.
    levels: int  # or the most bins
    rare: int  # the categories with fewer rows stay together
    codes: int  # how many special ones it has
    direction: int  # 1 or -1 if the mean, or the share of `event`, may only rise or fall at a cut
    event: int
    blank_branch: int  # where the direction needs the blanks, or else NO_BRANCH


class Split:
    """The fields of a record in an array, which a search fills in.

    A split is a list of *pieces*: ranges of ranks, or single categories, each with its branch.
    """

    node: int  # among those of its level
    column: int
    gain: float
    left_weight: float  # of a cut
    branch_terms: float  # for C4.5: the sum of x log x over the weights of the branches and blanks
    branches: int
    missing: int  # the branch of blanks. NO_BRANCH if it met none, and always in C4.5.
    unseen: int  # the branch of the rare categories, or NO_BRANCH
    first_piece: int
    pieces: int


TASK = np.dtype(list(Task.__annotations__.items()), align=True)
SPLIT = np.dtype(list(Split.__annotations__.items()), align=True)


class Splits(NamedTuple):
    records: Records  # of `Split`
    # For each piece.
    rank: Ints  # the highest that it takes
    branch: Ints

    @classmethod
    def empty(cls, shape: int | tuple[int, int], pieces: int = 0) -> "Splits":
        records = np.zeros(shape, SPLIT)
        records["column"], records["gain"] = LEAF, NO_GAIN
        records["missing"] = records["unseen"] = NO_BRANCH
        return cls(records, np.empty(pieces, np.int32), np.empty(pieces, np.int32))

    def selected(self, records: Records) -> "Splits":
        """The chosen records with only their own pieces. Their `first_piece` is renumbered."""
        kept = ranges(records["first_piece"], records["pieces"])
        records["first_piece"] = records["pieces"].cumsum() - records["pieces"]
        return Splits(records, self.rank[kept], self.branch[kept])
