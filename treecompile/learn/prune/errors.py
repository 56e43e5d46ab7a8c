"""Pruning by counts of errors: C4.5's estimate from the training rows, or a count on fresh ones."""

from typing import NamedTuple

import numpy as np

from treecompile.kernels import kernel
from treecompile.learn.arrays import Floats, Ints, Mask, Stats, ranges
from treecompile.learn.counts.memory import Frontier, root, step_down
from treecompile.learn.grown import Grown, RowValues, branch_of, tally
from treecompile.learn.in_memory import MemoryGrower
from treecompile.learn.sample import Sample
from treecompile.learn.search.criteria import C45_TIE
from treecompile.learn.search.split import LEAF, NO_BRANCH

_CONFIDENCE = 0.25
_Z = 0.6744897501960817  # the normal deviate that leaves that share above it
_LEEWAY = 0.1 + C45_TIE  # errors that a smaller tree may cost


def collapsed(grown: Grown) -> Grown:
    """C4.5's first step: drop the subtrees that make no fewer training errors than their root."""
    errors = grown.stats.sum(1) - grown.stats.max(1)
    return _cut_where_no_better(grown, errors, 1e-3, once=True)


def reduced_error(grower: MemoryGrower) -> Grown:
    """Grow on two thirds of the rows, and drop what does not help on the other third."""
    sample = grower.sample
    is_grown_on = sample.folds(3) != 2
    grown = grower.grow(grower.options.max_depth, is_grown_on)
    return cut_by_errors(grown, tally(grown, sample, np.flatnonzero(~is_grown_on)))


def cut_by_errors(grown: Grown, fresh: Stats) -> Grown:
    """`fresh` has the stats of other rows at each node."""
    if grown.has_classes:
        errors = fresh.sum(1) - fresh[np.arange(len(fresh)), grown.stats.argmax(1)]
    else:
        errors = fresh[:, 2]
    return _cut_where_no_better(grown, errors, 1e-12 * errors[0], once=False)


def _cut_where_no_better(grown: Grown, as_leaf: Floats, margin: float, once: bool) -> Grown:
    """With `once`, each subtree is judged as it was grown, and not as it has been pruned."""
    errors, cut = as_leaf.tolist(), []
    for node in reversed(grown.splits().tolist()):
        as_tree = sum(errors[child] for child in grown.children(node))
        if as_tree >= errors[node] - margin:
            cut.append(node)
        errors[node] = as_tree if once else min(as_tree, errors[node])
    return grown.cut_at(cut)


def estimated_errors(stats: Stats) -> Floats:
    """For each node as a leaf, the upper confidence bound of its errors."""
    weight = np.maximum(stats.sum(1), 1e-300)
    errors = np.maximum(weight - stats.max(1), 0)

    of_none = weight * (1 - _CONFIDENCE ** (1 / weight))
    of_one, of_all = _upper_bound(np.ones(len(weight)), weight), _upper_bound(errors, weight)
    estimate = np.where(errors < 1, of_none + errors * (of_one - of_none), of_all)
    return np.where(weight > C45_TIE, estimate, 0)


def _upper_bound(errors: Floats, weight: Floats) -> Floats:
    rate = np.minimum(errors + 0.5, weight)
    wilson = rate + _Z**2 / 2 + _Z * np.sqrt(rate * (1 - rate / weight) + _Z**2 / 4)
    wilson /= 1 + _Z**2 / weight
    return np.where(errors + 0.5 >= weight, np.maximum(weight, errors), wilson)


class _Visit(NamedTuple):
    """Some nodes, none under another, each with the cases that reach it."""

    nodes: Ints  # -1 where the cases are no longer followed
    cases: Frontier


class ErrorBased:
    """C4.5's pruning, with subtree raising. All the nodes of a level are handled together."""

    def __init__(self, grown: Grown, sample: Sample) -> None:
        self.grown = grown.copy()
        self.sample, self.fractional = sample, sample.options.is_c45
        self.values = RowValues.of(grown, self.sample, slice(None))
        self.errors = np.zeros(len(grown.column))

    def pruned(self) -> Grown:
        grown, pending = self.grown, [(_Visit(np.array([0]), root(self.sample)), False)]
        while pending:
            visit, children_are_done = pending.pop()
            if children_are_done:
                raised = self._decide(visit)
                if (raised >= 0).any():
                    pending.append((_Visit(raised, visit.cases), False))
                continue
            live = visit.nodes >= 0
            grown.stats[visit.nodes[live]] = visit.cases.stats[live]
            self.errors[visit.nodes[live]] = estimated_errors(visit.cases.stats[live])
            if self._are_splits(visit.nodes).any():
                pending += [(visit, True), (self._descend(visit), False)]
        if not self.fractional:
            return grown
        heaviest = grown.heaviest_branches()
        return grown._replace(missing=heaviest, unseen=heaviest)

    def _are_splits(self, nodes: Ints) -> Mask:
        return np.asarray((nodes >= 0) & (self.grown.column[nodes] != LEAF))

    def _descend(self, visit: _Visit) -> _Visit:
        grown, nodes, cases = self.grown, visit.nodes, visit.cases
        branches = np.where(self._are_splits(nodes), grown.branches[nodes], 0)
        branch = np.empty(len(cases.rows), np.int32)
        _route(grown, self.values, np.where(branches, nodes, -1), cases, self.fractional, branch)
        below, _ = step_down(cases, branch, branches, self.sample)
        return _Visit(ranges(grown.first_child[nodes], branches), below)

    def _decide(self, visit: _Visit) -> Ints:
        """Keep each split, make it a leaf, or raise its heaviest branch. Return those raised."""
        grown, slots = self.grown, np.flatnonzero(self._are_splits(visit.nodes))
        nodes = visit.nodes[slots]
        branches = grown.branches[nodes]
        children = ranges(grown.first_child[nodes], branches)
        starts = branches.cumsum() - branches
        weight = grown.stats[children].sum(1)
        is_heaviest = weight > np.repeat(np.maximum.reduceat(weight, starts), branches) - C45_TIE
        # Of the branches that tie, J48 takes the last.
        heaviest = np.maximum.reduceat(np.where(is_heaviest, children, 0), starts)

        as_leaf, as_tree = self.errors[nodes], np.add.reduceat(self.errors[children], starts)
        through = np.full(len(visit.nodes), -1)
        through[slots] = heaviest
        as_branch = self._errors_through(_Visit(through, visit.cases))[slots]
        to_leaf = as_leaf <= np.minimum(as_tree, as_branch) + _LEEWAY
        to_branch = ~to_leaf & (as_branch <= as_tree + _LEEWAY)
        self.errors[nodes] = np.where(to_leaf, as_leaf, as_tree)
        grown.column[nodes[to_leaf]] = LEAF
        grown.adopt(nodes[to_branch], heaviest[to_branch])
        through[slots] = np.where(to_branch, nodes, -1)
        return through

    def _errors_through(self, visit: _Visit) -> Floats:
        """The estimated errors of each node's subtree, were it to get these cases."""
        totals, origin = np.zeros(len(visit.nodes)), np.arange(len(visit.nodes))
        while True:
            goes_on = self._are_splits(visit.nodes) & (np.diff(visit.cases.starts) > 0)
            ends = (visit.nodes >= 0) & ~goes_on
            np.add.at(totals, origin[ends], estimated_errors(visit.cases.stats[ends]))
            if not goes_on.any():
                return totals
            origin = np.repeat(origin[goes_on], self.grown.branches[visit.nodes[goes_on]])
            visit = self._descend(_Visit(np.where(goes_on, visit.nodes, -1), visit.cases))


@kernel
def _route(
    grown: Grown, values: RowValues, nodes: Ints, cases: Frontier, fractional: bool, out: Ints
) -> None:
    for slot, node in enumerate(nodes):
        if node < 0:
            continue
        missing = NO_BRANCH if fractional else grown.missing[node]
        for case in range(cases.starts[slot], cases.starts[slot + 1]):
            branch = branch_of(grown, node, values, np.int64(cases.rows[case]))
            out[case] = missing if branch < 0 else branch
