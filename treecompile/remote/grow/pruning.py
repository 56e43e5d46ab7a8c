"""Growing a tree in a database, and pruning it on rows that it was not grown on.

Cross-validation would count the table again for every fold. One part is set aside instead, and
when it has chosen the tree's size, every rule is estimated from all the rows.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from treecompile.emit.sql.dialect import applied
from treecompile.errors import TreecompileError, log
from treecompile.ir.bodies import Policy
from treecompile.learn.arrays import Mask, Stats, recentred
from treecompile.learn.counts.cells import summary_of
from treecompile.learn.freeze import freeze, shape_of, with_final_cuts
from treecompile.learn.grown import Grown
from treecompile.learn.options import Options
from treecompile.learn.prune import budget, complexity, errors
from treecompile.learn.steer.monotone import keeping_directions
from treecompile.remote.grow.rows import EngineGrower, EngineRows, EngineSample
from treecompile.remote.idioms import idioms_of
from treecompile.remote.selection import LOTS
from treecompile.remote.values import giving, prediction

_SET_ASIDE = 0.2  # of the rows
_FOLDS = 10  # of those, whose differences give a standard error
_ROOM = 2  # times the rules allowed, to which the tree is grown


def refuse_unsuited(options: Options) -> None:
    """These need the rows themselves."""
    applies = {
        f"algorithm {options.algorithm}": options.algorithm in ("c45", "guided"),
        "prune error-based": options.prune == "error-based",
        "bins": options.bins > 0,
        "cross_validate": options.cross_validate,
        "a list of weights": options.weights is not None and not isinstance(options.weights, str),
    }
    if wrong := [what for what, is_set in applies.items() if is_set]:
        raise TreecompileError(
            f"Counting in a database does not take {wrong[0]}. Omit that, or learn from a sample."
        )


def learned(sample: EngineSample, lowest_lot: float) -> Policy:
    """If they are to be pruned, the rows have lots, from the share `lowest_lot` up."""
    grower = EngineGrower(sample)
    if sample.options.prune == "none":
        with sample.rows.census.kept(sample.rows.selection):
            grown = complexity.without_idle_splits(_grown(grower))
    else:
        grown = _Pruner(sample, lowest_lot).pruned()
    most = sample.options.max_rules
    grown = with_final_cuts(budget.trimmed(grown, most) if most else grown, grower)
    return keeping_directions(freeze(grown, sample), grower)


def _grown(grower: EngineGrower) -> Grown:
    options, counter = grower.options, grower.counter(grower.rows)
    if options.prune != "cost-complexity" and not options.max_rules:
        return grower.grown_by(counter, options.max_depth)
    most, depth = complexity.limits(grower.sample)
    return grower.grown_by(counter, depth, promising=_among_the_best(_ROOM * most))


def _among_the_best(most: int) -> Callable[[Grown], Mask]:
    """Only the leaves of the best subtree of so many are grown further."""

    def promising(grown: Grown) -> Mask:
        if grown.leaf_count() <= most:
            return np.ones(len(grown.column), bool)
        price = complexity.own_prices(grown)
        floors, leaves = complexity.sequence(grown, price)
        return np.asarray(price[grown.parents()] > floors[leaves <= most][-1])

    return promising


class _Pruner:
    def __init__(self, sample: EngineSample, lowest_lot: float) -> None:
        self.sample, self.rows, self.lowest_lot = sample, sample.rows, lowest_lot
        self.border = lowest_lot + _SET_ASIDE * (1 - lowest_lot)
        selection = self.rows.selection.with_lots(self.border, 1)
        self.part = replace(sample, rows=EngineRows(self.rows.census, selection, self.rows.centre))
        self.counted: dict[tuple[str, tuple[int, int]], Stats] = {}

    def pruned(self) -> Grown:
        rows, grower = self.part.rows, EngineGrower(self.part)
        with rows.census.kept(rows.selection):
            if not len(rows.root_sums().rows):  # as with a handful of rows
                return EngineGrower(self.sample).split_of(self.rows).cut_at([0])
            trees = [with_final_cuts(_grown(variant), grower) for variant in grower.variants()]
        log.info("Pruning the tree in %s", rows.selection.remote.name)
        tallies = [*map(self._tally, trees)]
        if self.sample.options.prune == "reduced-error":
            fresh = self._centred(trees[0], tallies[0][:_FOLDS].sum(0))
            return self._refitted(errors.cut_by_errors(trees[0], fresh), tallies[0].sum(0))
        trials = []
        for tree, tally in zip(trees, tallies, strict=True):
            subtrees = complexity.Subtrees(tree, grower, _FOLDS, 1)
            for fold in range(_FOLDS):
                subtrees.judge(fold, tree, subtrees.price, self._centred(tree, tally[fold]))
            trials.append(subtrees.best())
        best = complexity.best_trial(trials, grower)
        return self._refitted(trials[best].tree, tallies[best].sum(0))

    def _tally(self, grown: Grown) -> Stats:
        """Folds x nodes x stats, with one more fold for the rows that the tree was grown on."""
        selection, census = self.rows.selection, self.rows.census
        sql, (tree, leaves) = selection.literals, shape_of(grown, self.sample)
        node = prediction(giving(census.columns, (), tree, leaves), sql)
        low, high = round(self.lowest_lot * LOTS), round(self.border * LOTS)
        fold = applied(idioms_of(sql).floor, f"(lot_ - {low}) * {_FOLDS} / {high - low}")
        fold = f"CASE WHEN lot_ < {high} THEN {fold} ELSE {_FOLDS} END"
        shape = _FOLDS + 1, len(grown.column)
        if (node, shape) not in self.counted:  # variants often grow the same tree
            self.counted[node, shape] = census.totals(
                selection, [fold, node], shape, self.rows.centre
            )[1]
        stats = self.counted[node, shape]
        for split in grown.splits()[::-1]:
            stats[:, split] = stats[:, grown.children(split)].sum(1)
        return stats

    def _centred(self, grown: Grown, stats: Stats) -> Stats:
        return stats if grown.has_classes else recentred(stats, grown.mean - self.rows.centre)

    def _refitted(self, grown: Grown, stats: Stats) -> Grown:
        classes, unused = self.sample.classes, np.empty(0, np.int64)
        nodes = [summary_of(unused, own, classes, self.rows.centre) for own in stats]
        _, stats_of_nodes, means = zip(*nodes, strict=True)
        return grown._replace(stats=np.array(stats_of_nodes), mean=np.array(means))
