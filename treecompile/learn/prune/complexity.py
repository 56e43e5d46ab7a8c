"""Cost-complexity pruning, with the price of a leaf chosen by cross-validation.

The cost is squared error, which for classes is the Brier score. Pruning by error rate would
leave the single rule "good" wherever bad cases are rare, however well the tree finds them.
Even squared error hardly tells a rate of 1% from one of 3%, so there the tree is also kept as large
as helps it to rank the rows.
"""

import heapq
from typing import NamedTuple

import numpy as np

from treecompile.errors import log
from treecompile.learn.arrays import Floats, Ints, Stats
from treecompile.learn.grow import Grower
from treecompile.learn.grown import Grown, tally
from treecompile.learn.in_memory import MemoryGrower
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


def sequence(grown: Grown, price: Floats) -> tuple[Floats, Ints]:
    """From the root alone to the whole tree: the lowest price for each subtree, and its leaves."""
    floors = np.unique(np.append(price, 0))[::-1]
    return floors, 1 + _sum_above(price, grown.branches - 1, floors).astype(int)


class _Trial(NamedTuple):
    tree: Grown
    gains: Floats  # on each fold
    was_capped: bool
    fold_trees: list[Grown]  # pruned alike


def cross_validated(grower: MemoryGrower) -> tuple[Grown, list[Fold]]:
    folds = grower.sample.folds(fold_count(len(grower.sample.y)))
    trials = [_best_subtree(variant, folds) for variant in grower.variants()]
    gains = np.column_stack([trial.gains for trial in trials])
    best = trials[first_variant_as_good(gains, grower)]
    if best.was_capped and not grower.options.max_rules:
        log.warning(
            "Kept to %d rules, so that a person can read them. More would predict better: "
            "set max_rules to allow them.",
            best.tree.leaf_count(),
        )
    trees = enumerate(best.fold_trees)
    return best.tree, [tested(tree, grower.sample, folds == fold) for fold, tree in trees]


def _best_subtree(grower: MemoryGrower, folds: Ints) -> _Trial:
    sample, options, count = grower.sample, grower.options, int(folds.max()) + 1
    limit = options.max_rules or max(READABLE_RULES, 3 * sample.classes)
    depth = min(options.max_depth, max(_READABLE_DEPTH, options.max_rules // 2, sample.classes))
    grown = grower.grow(depth)
    price = own_prices(grown)
    floors, leaves = sequence(grown, price)
    # The geometric middle of each subtree's range of prices stands for it in the folds.
    typical = np.append(np.inf, np.sqrt(floors[1:]) * np.sqrt(floors[:-1]) * (count - 1) / count)
    gains, allowed, trees = np.zeros((count, len(floors))), leaves <= limit, []
    ranking = np.zeros((count, allowed.sum()))
    for fold in range(count if len(floors) > 1 else 0):
        log.info("Cross-validating: fold %d of %d", fold + 1, count)
        tree = grower.grow(depth, folds != fold)
        held_out = tally(tree, sample, np.flatnonzero(folds == fold))
        falls = _falls(tree, tree.loss(held_out))
        worth = own_prices(tree)
        gains[fold] = _sum_above(worth, falls, typical)
        if grower.has_rare_class:
            ranking[fold] = _ranking_gains(tree, worth, held_out, typical[allowed])
        trees.append(tree.cut_at(worth <= typical[allowed][-1]).compacted())
    best = max(first_as_good(gains[:, allowed]), first_as_good(ranking))
    trees = [tree.cut_at(own_prices(tree) <= typical[best]) for tree in trees]
    was_capped = first_as_good(gains) > best
    merit = gains[:, best] + ranking[:, best]
    return _Trial(grown.cut_at(price <= floors[best]), merit, was_capped, trees)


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
