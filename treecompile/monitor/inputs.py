"""Drift in the inputs: their blanks, new categories, range and distribution."""

from collections.abc import Iterator

import numpy as np

from treecompile.ir.conditions import Condition
from treecompile.ir.profile import Histogram
from treecompile.ir.schema import Column
from treecompile.monitor import chance
from treecompile.monitor.chance import Rate, Rows, odds_ratio, rate_gap, sigmas
from treecompile.monitor.drift import Alert, Chart, Noticed
from treecompile.monitor.watch import Seen, Watch
from treecompile.rules.histograms import conditions

PSI_LIMIT = 0.1
STRANGE_LIMIT = 0.01  # more rows than before with a new category, or outside the range
_BLANKS_POINTS = 0.05
_SHARP_ODDS = 2  # a change in a share's odds that matters even where the share is small
_SHARP_BIN_POINTS, _SHARP_BLANKS_POINTS = 0.02, 0.01  # the least that the share must then move
_BRANCH_POINTS, _BRANCH_ODDS = 0.03, 1.35
_LEAST_NODE = 0.05  # of the rows, for a split to speak for its column
_CHOSEN_CUT = 1.0  # standard errors by which choosing a cut can favour a branch


def check_inputs(watch: Watch, seen: Seen, noticed: Noticed) -> None:
    risk = chance.INPUTS_RISK / (3 * max(1, len(watch.inputs)))  # each has three checks
    unprofiled = []
    for name, bins in watch.inputs.items():
        column, new = watch.model.columns[name], seen.inputs[name]
        rows = sum(bins.counts) or watch.baseline.rows  # that the stored figures are of
        noticed.alerts += _blanks(column, bins, rows, new, risk)
        noticed.alerts += _strangers(column, bins, rows, new, risk)
        if not bins.cuts and not bins.levels:
            unprofiled.append(name)
            continue
        old, parts = np.array(bins.counts), conditions(bins, column)
        usual = slice(1, -2) if bins.cuts else slice(0, -2)  # the rest have checks of their own
        before, now = (old / old.sum()).tolist(), (new / new.sum()).tolist()
        if (moved := moved_bin(old[usual], new[usual], risk)) is not None:
            at = moved + usual.start
            noticed.alerts.append(Alert("distribution", name, before[at], now[at], part=parts[at]))
        psi = chance.stability(*chance.pooled(old, new))
        noticed.charts.append(Chart("input", name, [*parts], before, now, psi))
    if unprofiled:
        noticed.unwatched["unnamed" if watch.baseline.profile else "inputs"] = unprofiled
        noticed.alerts += _at_splits(watch, seen, unprofiled, risk)


def moved_bin(old: Rows, new: Rows, risk: float) -> int | None:
    """If a distribution has changed, as a whole or sharply in one bin, the bin that moved most."""
    if not old.sum() or not new.sum():
        return None
    before, now, table = old / old.sum(), new / new.sum(), chance.pooled(old, new)
    moves = np.abs(now - before)
    if chance.stability(*table) > PSI_LIMIT and chance.spreads_differ(table, risk / 2):
        return int(moves.argmax())
    for at in np.argsort(-moves, kind="stable").tolist():
        if moves[at] < _SHARP_BIN_POINTS:
            break
        gap = rate_gap(Rate(old[at], old.sum()), Rate(new[at], new.sum()))
        if odds_ratio(before[at], now[at]) >= _SHARP_ODDS and gap > sigmas(risk / 2 / len(old)):
            return int(at)
    return None


def _blanks(column: Column, bins: Histogram, rows: int, new: Rows, risk: float) -> list[Alert]:
    if bins.counts:
        old = Rate(bins.counts[-1], rows)
    elif column.blanks is not None:
        old = Rate(column.blanks * rows, rows)
    else:
        return []
    now = Rate(new[-1], new.sum())
    move = abs(now.value - old.value)
    is_sharp = move > _SHARP_BLANKS_POINTS and odds_ratio(old.value, now.value) >= _SHARP_ODDS
    if (move > _BLANKS_POINTS or is_sharp) and rate_gap(old, now) > sigmas(risk):
        return [Alert("blanks", column.name, old.value, now.value)]
    return []


def _strangers(column: Column, bins: Histogram, rows: int, new: Rows, risk: float) -> list[Alert]:
    """No value is new to its own sample, but a few are `due` in the next one of that size."""
    if bins.cuts:
        kind, had, found, due = "range", bins.counts[0] + bins.counts[-2], new[0] + new[-2], 2
    elif bins.counts:
        kind, had, found, due = "new categories", bins.counts[-2], new[-2], bins.singles
    else:  # at the worst, about half of the categories came once
        kind, had, found, due = "new categories", 0, new[-2], len(column.levels) // 2
    expected, now = Rate(min(rows, had + due), rows), Rate(found, new.sum())
    if now.value - expected.value <= STRANGE_LIMIT or rate_gap(expected, now) <= sigmas(risk):
        return []
    if not bins.cuts:
        return [Alert(kind, column.name, had / rows, now.value)]
    side = 0 if new[0] >= new[-2] else -2
    shares = bins.counts[side] / rows, new[side] / now.rows
    return [Alert(kind, column.name, *shares, part=conditions(bins, column)[side])]


def _at_splits(watch: Watch, seen: Seen, names: list[str], risk: float) -> Iterator[Alert]:
    """With no stored distribution, the leaves still tell how a column's splits shared the rows."""
    branches: dict[str, list[tuple[Condition, Rate, Rate]]] = {name: [] for name in names}
    for edge, old, new in _branches(watch, seen):
        if edge.column in branches and old.rows >= _LEAST_NODE * watch.baseline.rows:
            branches[edge.column].append((edge, old, new))
    for name, own in branches.items():
        limit = sigmas(risk / max(1, len(own))) + _CHOSEN_CUT
        moved = [
            (edge, old, new)
            for edge, old, new in own
            if new.value - old.value >= _BRANCH_POINTS
            and odds_ratio(old.value, new.value) >= _BRANCH_ODDS
            and rate_gap(old, new) > limit
        ]
        if moved:
            edge, old, new = max(moved, key=lambda branch: rate_gap(branch[1], branch[2]))
            yield Alert("distribution", name, old.value, new.value, part=edge, variant="split")


def _branches(watch: Watch, seen: Seen) -> Iterator[tuple[Condition, Rate, Rate]]:
    """Each branch, with its share of its parent's rows before and now."""
    for index, span in watch.trees.items():
        tree = watch.model.body.trees[index]
        by_rule = np.column_stack([watch.baseline.covered[span], seen.leaves[index]]).astype(float)
        rows = tree.totals(by_rule[-len(tree.leaves) :])  # listed rules come first
        for parent, children in reversed(tree.children().items()):
            old, new = rows[parent]
            for child in children:
                yield tree.edge(child), Rate(rows[child, 0], old), Rate(rows[child, 1], new)
