"""The best tree of at most N rules.

Greedy growth takes the split that looks best now. The lookahead also grows trees whose first
levels split on the runners-up, and dynamic programming assembles the best parts of them all.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from treecompile.errors import log
from treecompile.kernels import kernel
from treecompile.learn.arrays import Floats, Ints, Mask
from treecompile.learn.grown import Grown, tally
from treecompile.learn.in_memory import MemoryGrower
from treecompile.learn.prune import complexity
from treecompile.learn.prune.folds import Fold, counted, ranking_gain
from treecompile.learn.search.split import LEAF

MOST_RULES_SEARCHED = 64
_MOST_RULES_EXACT = 256
_WIDTHS = (5, 3, 2)  # columns tried at each depth
_LARGE_WIDTHS = (3, 2)
_LARGE = 1_000_000  # cells; on more, the lookahead is narrower and too well fed to overfit
_AS_LEAF, _AS_SPLIT, _AS_OTHER = range(3)


class Allotment(NamedTuple):
    """How best to share out the leaves. Each array is nodes x leaves allowed."""

    best: Floats  # the least cost of the node's subtree
    choice: Ints
    rest: Floats  # the least cost of the node and its later siblings
    share: Ints  # the node's own part of the leaves in `rest`


class Forest:
    """Trees that differ in some splits, as one tree in which a node may have other versions."""

    def __init__(self, trees: dict[tuple[int, ...], Grown]) -> None:
        self.trees = list(trees.values())
        self.grown = Grown.concatenated(self.trees)
        sizes = [len(tree.column) for tree in self.trees]
        start = dict(zip(trees, np.cumsum([0, *sizes]).tolist(), strict=False))
        self.other = np.full(sum(sizes), -1)
        for picks, tree in trees.items():
            level: Ints = np.array([0])
            for depth, pick in enumerate(picks):
                sibling = (*picks[:depth], pick + 1, *picks[depth + 1 :])
                if sibling in trees and not any(picks[depth + 1 :]):
                    self.other[start[picks] + level] = start[sibling] + level
                level = tree.level_below(level)
        self.cost = self.grown.loss(self.grown.stats)

    def allot(self, most: int, look_ahead: bool) -> Allotment:
        shape = len(self.other) if look_ahead else len(self.trees[0].column), most + 1
        choice, share = np.zeros(shape, np.int8), np.zeros(shape, np.int16)
        allotment = Allotment(np.empty(shape), choice, np.empty(shape), share)
        other = self.other if look_ahead else np.full(shape[0], -1)
        _solve(self.grown, other, self.cost, 1e-12 * self.cost[0], allotment)
        return allotment

    def choices(self, allotment: Allotment, leaves: int) -> tuple[dict[int, int], list[int]]:
        """For the best tree of so many leaves: each split's version, and the leaves."""
        versions, ends, pending = {}, [], [(0, leaves)]
        while pending:
            node, allowed = pending.pop()
            version = node
            while allotment.choice[version, allowed] == _AS_OTHER:
                version = self.other[version]
            if allotment.choice[version, allowed] == _AS_LEAF:
                ends.append(node)
                continue
            versions[node] = version
            for child in self.grown.children(version):
                pending.append((child, allotment.share[child, allowed]))
                allowed -= allotment.share[child, allowed]
        return versions, ends

    def assembled(self, allotment: Allotment, leaves: int) -> Grown:
        versions, ends = self.choices(allotment, leaves)
        grown = self.grown.copy()
        grown.adopt(list(versions), list(versions.values()))
        return grown.cut_at(ends)


def trimmed(grown: Grown, most: int) -> Grown:
    """The subtree of at most so many leaves that fits the training rows best."""
    if grown.leaf_count() <= most:
        return grown
    price = complexity.own_prices(grown)
    floors, leaves = complexity.sequence(grown, price)
    if most > _MOST_RULES_EXACT:
        return grown.cut_at(price <= floors[leaves <= most][-1])
    roomy = floors[min(int(np.searchsorted(leaves, 8 * most)), len(floors) - 1)]
    forest = Forest({(): grown.cut_at(price <= roomy).compacted()})
    return forest.assembled(forest.allot(most, False), most)


def searched(grower: MemoryGrower) -> tuple[Grown, list[Fold]]:
    """Cross-validation chooses whether to look ahead and, unless pruning is off, the size."""
    sample, options, most = grower.sample, grower.options, grower.options.max_rules
    depth = min(options.max_depth, most - 1, 2 * most.bit_length())
    is_large = len(sample.y) * len(sample.features) > _LARGE
    widths = (_LARGE_WIDTHS if is_large else _WIDTHS)[:depth]

    def forest(variant: MemoryGrower, rows: Mask | None, widths: tuple[int, ...]) -> Forest:
        picks = product(*(range(min(width, len(sample.features))) for width in widths))
        return Forest({each: variant.grow(depth, rows, each) for each in picks})

    variants = grower.variants()
    count = min(3 if is_large else 5, complexity.fold_count(len(sample.y)))
    folds = sample.folds(count)
    errors = np.zeros((count, len(variants), 2, most))  # the 2 are greedy and lookahead
    ranking = np.zeros_like(errors)  # it stays so unless a class is rare
    results: dict[tuple[int, ...], Fold] = {}  # in the places of `errors`
    tried = range(count if count > 1 else 0)
    for fold in tried:
        log.info("Cross-validating: fold %d of %d", fold + 1, count)
        for index, variant in enumerate(variants):
            trees = forest(variant, folds != fold, () if is_large else widths)
            for place, error, weighted, result in _held_out(trees, grower, folds == fold):
                errors[fold, index, *place], results[fold, index, *place] = error, result
                if grower.has_rare_class:
                    ranking[fold, index, *place] = ranking_gain(weighted)
    index, look_ahead, leaves = _choose(errors, ranking, grower)
    trees = forest(variants[index], None, widths if look_ahead else ())
    grown = trees.assembled(trees.allot(most, True), leaves)
    return grown, [results[fold, index, look_ahead, leaves - 1] for fold in tried]


def _choose(errors: Floats, ranking: Floats, grower: MemoryGrower) -> tuple[int, int, int]:
    """Unless the folds speak against them: large leaves, the lookahead and every rule allowed."""
    may_shrink = grower.options.prune != "none"
    most, choices, gains = errors.shape[-1], [], []
    for look_ahead, variant in product((1, 0), range(errors.shape[1])):
        largest_first = -errors[:, variant, look_ahead, ::-1]
        spare = complexity.first_as_good(largest_first) if may_shrink else 0
        in_ranking = ranking[:, variant, look_ahead, ::-1]
        if grower.has_rare_class:
            spare = min(spare, complexity.first_as_good(in_ranking))
        choices.append((variant, look_ahead, most - spare))
        gains.append(largest_first[:, spare] + in_ranking[:, spare])
    return choices[complexity.first_variant_as_good(np.column_stack(gains), grower)]


def _held_out(
    forest: Forest, grower: MemoryGrower, rows: Mask
) -> Iterator[tuple[tuple[int, int], float, Fold, Fold]]:
    """How the best tree of each size does on the rows, without the lookahead and with it.

    That is its error, and its leaves' stats: first by weight, and then of real rows.
    """
    sample, most = grower.sample, grower.options.max_rules
    stats = real = np.concatenate([tally(t, sample, np.flatnonzero(rows)) for t in forest.trees])
    if (sample.weights != 1).any():
        real = np.concatenate([counted(tree, sample, rows) for tree in forest.trees])
    errors = forest.grown.loss(stats)
    for look_ahead in (False, True):
        allotment = forest.allot(most, look_ahead)
        for size in range(most):
            ends = forest.choices(allotment, size + 1)[1]
            place, learned = (int(look_ahead), size), forest.grown.stats[ends]
            yield place, errors[ends].sum(), Fold(learned, stats[ends]), Fold(learned, real[ends])


@kernel
def _solve(grown: Grown, other: Ints, cost: Floats, tie: float, allotment: Allotment) -> None:
    """Children and other versions come later than a node, so one reverse loop does it."""
    best, rest, share = allotment.best, allotment.rest, allotment.share
    most = best.shape[1] - 1
    for node in range(len(other) - 1, -1, -1):
        first = grown.first_child[node]
        end = first + grown.branches[node] if grown.column[node] != LEAF else first
        for child in range(end - 1, first - 1, -1):
            for allowed in range(most + 1):
                rest[child, allowed], share[child, allowed] = best[child, allowed], allowed
                if child == end - 1:
                    continue
                rest[child, allowed] = np.inf
                for own in range(1, allowed):
                    together = best[child, own] + rest[child + 1, allowed - own]
                    if together < rest[child, allowed]:
                        rest[child, allowed], share[child, allowed] = together, own
        best[node, 0] = np.inf
        for allowed in range(1, most + 1):
            least, choice = cost[node], _AS_LEAF
            if first < end and rest[first, allowed] < least - tie:
                least, choice = rest[first, allowed], _AS_SPLIT
            if other[node] >= 0 and best[other[node], allowed] < least - tie:
                least, choice = best[other[node], allowed], _AS_OTHER
            best[node, allowed], allotment.choice[node, allowed] = least, choice
