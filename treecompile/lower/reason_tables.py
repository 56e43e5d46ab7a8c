"""An ensemble's reasons as tables, for code.

The trees are as they were given, with every split in two. A row that passes a node's test takes
the second child, which follows the first. The child's move is then added to the test's reason.
"""

from dataclasses import dataclass, field

import numpy as np

from treecompile.ir.bodies import Ensemble
from treecompile.ir.conditions import Condition
from treecompile.ir.model import RuleSet
from treecompile.ir.tree import Tree
from treecompile.rules.pushes import Pushes, pushes_of
from treecompile.rules.reason_words import Reason, blank_test


@dataclass(frozen=True)
class ReasonTables:
    reasons: list[Reason]
    tests: list[Condition]  # numbered from 1. No blank passes one.
    lists: dict[str, list[float] | list[int]]


def reason_tables(model: RuleSet, ensemble: Ensemble) -> ReasonTables:
    """`ensemble` is on keys."""
    pushes = pushes_of(model, ensemble)
    means, nodes = pushes.means, _Nodes(model, pushes)
    is_wide, roots, spans = means.values.shape[1] > 1, list[int](), {}
    for score in [0] if is_wide else pushes.scores:
        trees = np.flatnonzero(means.scores == score).tolist()
        spans[score] = len(roots), len(roots) + len(trees)
        roots += [nodes.add_tree(ensemble.trees[tree], int(means.roots[tree])) for tree in trees]
    moves = means.moves[nodes.sources].T
    own = [spans[0 if is_wide else score] if sign else (0, 0) for score, sign in pushes.aims]
    offsets = {score: at * len(nodes.sources) for at, score in enumerate(pushes.scores) if is_wide}
    lists: dict[str, list[float] | list[int]] = {
        # For each outcome
        "first_trees": [start for start, _ in own],
        "end_trees": [stop for _, stop in own],
        "first_moves": [offsets.get(score, 0) for score, _ in pushes.aims],
        "signs": [float(sign) for _, sign in pushes.aims],
        # For each tree, node and test
        "reason_roots": roots or [0],
        "node_tests": nodes.node_tests,
        "node_children": nodes.children,
        "node_moves": moves[pushes.scores if offsets else [0]].ravel().tolist(),
        "test_reasons": [0, *(reason for _, reason in nodes.tests)],
    }
    # C has no empty list.
    reasons = pushes.reasons or [Reason("", "")]
    return ReasonTables(reasons, [test for test, _ in nodes.tests], lists)


@dataclass
class _Nodes:
    model: RuleSet
    pushes: Pushes
    tests: dict[tuple[Condition, int], int] = field(default_factory=dict)  # each with its reason

    # For each node. The first is spare, so that no list is empty.
    node_tests: list[int] = field(default_factory=lambda: [0])  # a leaf's is 0
    children: list[int] = field(default_factory=lambda: [0])
    sources: list[int] = field(default_factory=lambda: [0])  # among the means. 0 does not move.

    def add_tree(self, tree: Tree, start: int) -> int:
        """`start` is its place among the means. Return its root."""
        pushes, places = self.pushes, {0: self._new_nodes(1)}
        columns = pushes.means.columns[start : start + len(tree)].tolist()
        twins = []  # a blank's own copy of its branch, which it reaches under its own reason
        for parent, branches in tree.children().items():
            node, column = places[parent], columns[branches[0]]
            reason = pushes.of_values[column]
            if pushes.of_blanks[column] != reason:
                blank = self.model.keyed(blank_test(self.model.tested[column]))
                twin, node = self._split(node, blank, pushes.of_blanks[column])
                twins.append((twin, next(each for each in branches if tree.edge(each).missing)))
            for branch in branches[:-1]:
                places[branch], node = self._split(node, tree.edge(branch), reason)
            places[branches[-1]] = node
        for branch, node in places.items():
            self.sources[node] = start + branch
        for twin, branch in twins:
            for table in (self.node_tests, self.children, self.sources):
                table[twin] = table[places[branch]]
        return places[0]

    def _new_nodes(self, count: int) -> int:
        blanks = [0] * count
        self.node_tests += blanks
        self.children += blanks
        self.sources += blanks
        return len(self.sources) - count

    def _split(self, node: int, test: Condition, reason: int) -> tuple[int, int]:
        """Return the child for the rows that meet the test, and that for the others."""
        first = self.children[node] = self._new_nodes(2)
        key = ~test if test.missing else test, reason
        self.node_tests[node] = self.tests.setdefault(key, len(self.tests) + 1)
        return (first, first + 1) if test.missing else (first + 1, first)
