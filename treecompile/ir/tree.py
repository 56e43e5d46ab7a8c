"""The shape of a tree, flat and in preorder, so that nothing needs to recurse over it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treecompile.ir.boxes import Box, narrowed
from treecompile.ir.conditions import Condition


@dataclass(frozen=True, eq=False)
class Tree:
    """Node 0 is the root. Siblings test one column, and share out all of its values."""

    depth: NDArray[np.int32]
    edges: tuple[Condition, ...]  # edges[n - 1] leads into node n

    @classmethod
    def single_leaf(cls) -> "Tree":
        return cls(np.zeros(1, np.int32), ())

    def __len__(self) -> int:
        return len(self.depth)

    def edge(self, node: int) -> Condition:
        return self.edges[node - 1]

    def with_edges(self, rewrite: Callable[[Condition], Condition]) -> "Tree":
        return replace(self, edges=tuple(map(rewrite, self.edges)))

    @cached_property
    def leaves(self) -> list[int]:
        return np.flatnonzero(np.diff(self.depth, append=0) <= 0).tolist()

    def children(self) -> dict[int, list[int]]:
        """The children of each node that has some, with the parents in preorder."""
        children: dict[int, list[int]] = {}
        latest_at = [0] * len(self)
        for node, depth in enumerate(self.depth.tolist()):
            latest_at[depth] = node
            if depth:
                children.setdefault(latest_at[depth - 1], []).append(node)
        return children

    def totals(self, of_leaves: NDArray[Any]) -> NDArray[Any]:
        """From a row of figures for each leaf, a row for each node: the sum of those below it."""
        totals = np.zeros((len(self), of_leaves.shape[1]), of_leaves.dtype)
        totals[self.leaves] = of_leaves
        for node, branches in reversed(self.children().items()):
            totals[node] = totals[branches].sum(0)
        return totals

    def boxes(self) -> Iterator[Box]:
        """For each leaf, the conditions on its path, merged by column."""
        leaves = set(self.leaves)
        path: list[Box] = [{}]
        for node, depth in enumerate(self.depth.tolist()):
            if depth:
                path[depth:] = [narrowed(path[depth - 1], [self.edge(node)])]
            if node in leaves:
                yield path[-1]
