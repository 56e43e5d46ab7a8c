"""Cost-complexity pruning, with the price of a leaf chosen by cross-validation.

The cost is squared error, which for classes is the Brier score. Pruning by error rate would
leave the single rule "good" wherever bad cases are rare, however well the tree finds them.
Even squared error hardly tells a rate of 1% from one of 3%, so there the tree is also kept as large
as helps it to rank the rows.
"""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treecompile.errors import log
from treecompile.learn.arrays import Floats, Ints, Stats
from treecompile.learn.grow import Grower
from treecompile.learn.grown import Grown, tally
from treecompile.learn.in_memory import MemoryGrower
from treecompile.learn.outline import Outline
from treecompile.learn.prune.folds import Fold, ranking_gain, tested

READABLE_RULES = 32
_READABLE_DEPTH = 16
_NEGLIGIBLE = 1e-12  # of the root's cost


def prices(grown: Grown, cost: Floats) -> Floats:
    """For each split, the price per added leaf up to which it is worth keeping. Others get 0.

    A split that pays better than the one above it can only be had with that one, so the two
    are pooled. Taking the best pool first gives Breiman's weakest-link sequence in n log n.
    """
    parent, splits = grown.parents().tolist(), grown.splits().tolist()
    gain, added = _falls(grown, cost).tolist(), (grown.branches - 1).tolist()
    pool = list(range(len(parent)))
    price: dict[int, float] = {-1: np.inf}
    queue = [(-gain[node] / added[node], node, added[node]) for node in splits]
    heapq.heapify(queue)

    def head(node: int) -> int:
        while node >= 0 and pool[node] != node:
            pool[node] = pool[pool[node]]
            node = pool[node]
        return node

    while queue:
        rate, node, size = heapq.heappop(queue)
        if size != added[node]:
            continue
        top = head(parent[node])
        if top in price:
            price[node] = min(-rate, price[top])
        else:
            pool[node], gain[top], added[top] = top, gain[top] + gain[node], added[top] + size
            heapq.heappush(queue, (-gain[top] / added[top], top, added[top]))
    result = np.zeros(len(parent))
    result[splits] = [price[head(node)] for node in splits]
    return np.where(result > _NEGLIGIBLE * cost[0], result, 0)


def own_prices(grown: Grown) -> Floats:
    return prices(grown, grown.loss(grown.stats))


def without_idle_splits(grown: Grown) -> Grown:
    """A split that gains nothing was made only in case its children would."""
    return grown.cut_at(own_prices(grown) == 0)


def sequence(grown: Grown, price: Floats) -> tuple[Floats, Ints]:
    """From the root alone to the whole tree: the lowest price for each subtree, and its leaves."""
    floors = np.unique(np.append(price, 0))[::-1]
    return floors, 1 + _sum_above(price, grown.branches - 1, floors).astype(int)


class Trial(NamedTuple):
    """The best subtree of one grown tree."""

    tree: Grown
    gains: Floats  # on each fold
    was_capped: bool
    floor: float  # the price at which the folds' trees are like it


def limits(sample: Outline) -> tuple[int, int]:
    """The most rules, and the greatest depth."""
    options = sample.options
    depth = min(options.max_depth, max(_READABLE_DEPTH, options.max_rules // 2, sample.classes))
    return options.max_rules or max(READABLE_RULES, 3 * sample.classes), depth


def cross_validated(grower: MemoryGrower) -> tuple[Grown, list[Fold]]:
    folds = grower.sample.folds(fold_count(len(grower.sample.y)))
    found = [_with_fold_trees(variant, folds) for variant in grower.variants()]
    best, trees = found[best_trial([trial for trial, _ in found], grower)]
    trees = [tree.cut_at(own_prices(tree) <= best.floor) for tree in trees]
    return best.tree, [tested(tree, grower.sample, folds == at) for at, tree in enumerate(trees)]


def best_trial(trials: Sequence[Trial], grower: Grower) -> int:
    """Of one for each of the grower's variants."""
    best = first_variant_as_good(np.column_stack([trial.gains for trial in trials]), grower)
    if trials[best].was_capped and not grower.options.max_rules:
        log.warning(
            "Kept to %d rules, so that a person can read them. More would predict better: "
            "set max_rules to allow them.",
            trials[best].tree.leaf_count(),
        )
    return best


def _with_fold_trees(grower: MemoryGrower, folds: Ints) -> tuple[Trial, list[Grown]]:
    sample, count, depth = grower.sample, int(folds.max()) + 1, limits(grower.sample)[1]
    subtrees, trees = Subtrees(grower.grow(depth), grower, count, (count - 1) / count), []
    for fold in range(count if len(subtrees.floors) > 1 else 0):
        log.info("Cross-validating: fold %d of %d", fold + 1, count)
        tree = grower.grow(depth, folds != fold)
        worth = own_prices(tree)
        subtrees.judge(fold, tree, worth, tally(tree, sample, np.flatnonzero(folds == fold)))
        trees.append(tree.cut_at(worth <= subtrees.typical[subtrees.allowed][-1]).compacted())
    return subtrees.best(), trees


class Subtrees:
    """The weakest-link sequence of a tree, and what each subtree gains on each fold."""

    def __init__(self, grown: Grown, grower: Grower, folds: int, scale: float) -> None:
        """The folds' trees are grown on `scale` times the rows, and so have such prices."""
        self.grown, self.price, self.is_ranked = grown, own_prices(grown), grower.has_rare_class
        self.floors, leaves = sequence(grown, self.price)
        self.allowed = leaves <= limits(grower.sample)[0]
        # The geometric middle of each subtree's range of prices stands for it in the folds.
        middles = np.sqrt(self.floors[1:]) * np.sqrt(self.floors[:-1])
        self.typical = np.append(np.inf, middles * scale)
        self.gains = np.zeros((folds, len(self.floors)))
        self.ranking = np.zeros((folds, self.allowed.sum()))

    def judge(self, fold: int, tree: Grown, worth: Floats, held_out: Stats) -> None:
        """`tree` was not grown on the fold. For each node it has a `worth` and the fold's stats."""
        self.gains[fold] = _sum_above(worth, _falls(tree, tree.loss(held_out)), self.typical)
        if self.is_ranked:
            self.ranking[fold] = _ranking_gains(tree, worth, held_out, self.typical[self.allowed])

    def best(self) -> Trial:
        best = max(first_as_good(self.gains[:, self.allowed]), first_as_good(self.ranking))
        tree = self.grown.cut_at(self.price <= self.floors[best])
        merit = self.gains[:, best] + self.ranking[:, best]
        return Trial(tree, merit, first_as_good(self.gains) > best, self.typical[best])


def _ranking_gains(tree: Grown, worth: Floats, held_out: Stats, floors: Floats) -> list[float]:
    """For each floor, that of the subtree whose splits are worth more."""
    parents, gains = tree.parents(), []
    for floor in floors:
        is_leaf = (worth <= floor) & ((parents < 0) | (worth[parents] > floor))
        gains.append(ranking_gain(Fold(tree.stats[is_leaf], held_out[is_leaf])))
    return gains


def fold_count(rows: int) -> int:
    return min(rows, 10 if rows < 5_000 else 5 if rows < 200_000 else 3)


def first_variant_as_good(gains: Floats, grower: Grower) -> int:
    """With a rare class each fold has few events, so small leaves must win more clearly."""
    return first_as_good(gains, 1 if grower.has_rare_class else 0.5)


def first_as_good(gains: Floats, leeway: float = 0.5) -> int:
    """Of folds x candidates, the first within so many standard errors of the best, fold by fold."""
    shortfall = gains[:, [gains.sum(0).argmax()]] - gains
    error = shortfall.std(0) / np.sqrt(max(1, len(gains) - 1))
    return int(np.argmax(shortfall.mean(0) <= error * leeway))


def _falls(grown: Grown, cost: Floats) -> Floats:
    """For each split, its cost as a leaf less that of its children as leaves."""
    below = np.bincount(grown.parents() + 1, cost, len(cost) + 1)
    return cost - below[1:]


def _sum_above(price: Floats, amounts: Floats | Ints, floors: Floats) -> Floats:
    """For each floor, the sum of `amounts` over the splits whose price is above it."""
    order = np.argsort(-price, kind="stable")
    sums = np.append(0, np.cumsum(amounts[order]))
    return sums[np.searchsorted(-price[order], -floors)]
