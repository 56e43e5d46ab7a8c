"""Which leaf each row reaches, and sums over the rows of each node."""

import numpy as np

from treecompile.kernels import kernel
from treecompile.learn.arrays import Floats, Ints
from treecompile.learn.grown import Grown, RowValues, branch_of
from treecompile.learn.sample import Sample
from treecompile.learn.search.split import LEAF


def leaves_of(grown: Grown, sample: Sample) -> Ints:
    leaves = np.empty(len(sample.y), np.int64)
    _descend(grown, RowValues.of(grown, sample, slice(None)), leaves)
    return leaves


def node_sums(grown: Grown, leaves: Ints, amounts: Floats) -> Floats:
    """From rows x amounts to nodes x amounts."""
    sums = np.zeros((len(grown.column), amounts.shape[1]))
    _add_up(grown, leaves, np.ascontiguousarray(amounts), sums)
    return sums


@kernel
def _descend(grown: Grown, table: RowValues, leaves: Ints) -> None:
    for row in range(len(leaves)):
        node = np.int64(0)
        while grown.column[node] != LEAF:
            branch = branch_of(grown, node, table, row)
            node = grown.first_child[node] + (grown.missing[node] if branch < 0 else branch)
        leaves[row] = node


@kernel
def _add_up(grown: Grown, leaves: Ints, amounts: Floats, sums: Floats) -> None:
    for row in range(len(leaves)):
        for index in range(sums.shape[1]):
            sums[leaves[row], index] += amounts[row, index]
    for node in range(len(sums) - 1, -1, -1):  # children come later than their parent
        if grown.column[node] != LEAF:
            for branch in range(grown.branches[node]):
                for index in range(sums.shape[1]):
                    sums[node, index] += sums[grown.first_child[node] + branch, index]
