"""Rows ranked by the rate that the model expects of them, with a cut-off in every gap."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treecompile.data.sources import open_table
from treecompile.data.table import Cells, Table
from treecompile.errors import TreecompileError, log
from treecompile.ir.bodies import Ensemble
from treecompile.ir.cutoffs import NEVER
from treecompile.ir.head import Floats
from treecompile.ir.model import Counts, RuleSet
from treecompile.ir.schema import Column, Label, find_column
from treecompile.rules.histograms import LARGEST
from treecompile.rules.in_place import TableInPlace
from treecompile.rules.measure import read_all, target_values
from treecompile.score.scorer import Scorer

_TIE = 1e-12  # rates as close as this differ only by rounding, which engines do not do alike


@dataclass(frozen=True, eq=False)
class Tally:
    """Groups of rows that can only be decided together: a policy's rules, or an ensemble's rows."""

    source: str
    rates: Floats  # of the event, as expected. NaN for an override.
    rows: Counts
    counts: Counts  # groups x classes, of the rows that have an outcome
    amounts: Floats  # the same, with each row counted by its amount
    is_coarse: bool = False  # each rate is only the start of a stored range of rates


class Ladder:
    """The groups on steps of one rate each, the riskiest first. Those set by hand are on none.

    The cut-off at place k has the first k steps above it.
    """

    def __init__(self, model: RuleSet, tally: Tally, by_hand: Mapping[str, Label | None]) -> None:
        rules = enumerate(model.body.deciding_rules)
        self.tally, self.fixed = tally, {at: by_hand[r.id] for at, r in rules if r.id in by_hand}
        self.free = np.ones(len(tally.rates), bool)
        self.free[list(self.fixed)] = False
        negated, place = np.unique(-tally.rates[self.free], return_inverse=True)
        rates = -negated
        is_first = np.diff(rates, prepend=np.inf) < -_TIE
        self.steps = (is_first.cumsum() - 1)[place]  # of each free group
        highest, self.lowest = rates[is_first], rates[np.roll(is_first, -1)]
        above, below = self.lowest[:-1], highest[1:]
        inner = above if tally.is_coarse else _short_between(below, above)
        self.cutoffs = np.array([NEVER, *inner, 0.0])[: len(highest) + 1]

    def above(self, values: NDArray[Any]) -> NDArray[Any]:
        """From a value for each group, the total of the free ones above each cut-off."""
        by_step = np.bincount(self.steps, values[self.free], len(self.lowest))
        return np.concatenate([[0], by_step.cumsum()]).astype(values.dtype)

    def bands(self, places: list[int]) -> NDArray[np.intp]:
        """For each free group, how many of the cut-offs at these places it is below."""
        return np.asarray(np.searchsorted(places, self.steps, "right"))

    def set_to(self, decision: Label) -> list[int]:
        """The groups that were given this decision by hand."""
        return [at for at, then in self.fixed.items() if str(then) == str(decision)]


def _short_between(low: Floats, high: Floats) -> Floats:
    """For each gap, the number with the fewest decimals in its middle half."""
    middle = (low + high) / 2
    shortest = middle
    for decimals in range(15, 0, -1):
        rounded = middle.round(decimals)
        shortest = np.where(abs(rounded - middle) <= (high - low) / 4, rounded, shortest)
    return shortest


def read_rows(
    model: RuleSet, data: Any, amount: str | None
) -> tuple[Table | TableInPlace | None, str, Floats | None]:
    """The table and, if one is named, the amount column's own name and values."""
    if data is None:
        if amount is not None:
            raise TreecompileError(f"The amounts in {amount!r} need the data (--data).")
        return None, "", None
    if isinstance(data, TableInPlace):
        return (data, "", None) if amount is None else (*data.with_amount(model, amount), None)
    with open_table(data, model.supplied) as source:
        table = read_all(source, model)
        if not table.rows:
            raise TreecompileError(f"The table ({table.name}) has no rows.")
        if amount is None:
            return table, "", None
        name = find_column(amount, source.names)
        known = model.columns.get(name)
        column = known if known and known.kind == "number" else Column(name, "number")
        return table, name, _amounts(name, source.read({name: column}).cells[name])


def _amounts(name: str, cells: Cells) -> Floats:
    amounts = np.where(cells.missing, 0, cells.values).astype(np.float64)
    is_wrong = (amounts < 0) | (amounts > LARGEST)
    where = f", row {is_wrong.argmax() + 1:,}"
    check_amounts(name, amounts[is_wrong.argmax()], amounts.max(), int(cells.missing.sum()), where)
    return amounts


def check_amounts(name: str, suspect: float, highest: float, blanks: int, where: str = "") -> None:
    for amount in (suspect, highest):
        if amount < 0 or amount > LARGEST:
            raise TreecompileError(
                f"Column {name!r}{where}: an amount cannot be {amount:g}. "
                "Correct or clear it. A loss is stated in the gains."
            )
    if not highest > 0:
        raise TreecompileError(f"Column {name!r} has no amount above 0.")
    if blanks:
        log.warning("Rows with no %r gain and lose nothing: %s.", name, f"{blanks:,}")


def tally_of(
    scorer: Scorer, event: int, table: Table | TableInPlace | None, amounts: Floats | None
) -> Tally:
    """Of the table's rows or, with none, of the sample whose figures the model carries."""
    model = scorer.model
    if "weights" in model.origin:
        log.warning("The model was trained with weights, but shares and gains count rows alike.")
    if table is None:
        return _stored(model, event)
    if isinstance(table, TableInPlace):
        found = table.tally(model)
        return Tally(table.name, _rule_rates(model, event), *found)
    if isinstance(model.body, Ensemble):
        rates, groups = scorer.probabilities(table)[:, event], np.arange(table.rows)
        if not 0 <= rates.min() <= rates.max() <= 1 + _TIE:
            raise TreecompileError("A cut-off needs rates, and this model's are not from 0 to 1.")
    else:
        rates, groups = _rule_rates(model, event), scorer.rule_indices(table).astype(np.int64)
    target, shape = model.target, (len(rates), len(model.target.classes))
    counts, sums = np.zeros(shape, np.int64), np.zeros(shape)
    if target.name in table.cells:
        known = ~table.cells[target.name].missing
        cells = groups[known], target_values(table.take(known), target).astype(np.intp)
        np.add.at(counts, cells, 1)
        np.add.at(sums, cells, 1.0 if amounts is None else amounts[known])
    return Tally(table.name, rates, np.bincount(groups, minlength=len(rates)), counts, sums)


def _rule_rates(model: RuleSet, event: int) -> Floats:
    return np.array([r.probabilities[event] if r.probabilities else np.nan for r in model.rules])


def _stored(model: RuleSet, event: int) -> Tally:
    evidence, classes = model.current_evidence, model.target.classes
    if evidence and not isinstance(model.body, Ensemble):
        counts = evidence.counts
        if counts is None:
            counts = np.zeros((model.rule_count, len(classes)), np.int64)
        rates = _rule_rates(model, event)
        return Tally(evidence.source, rates, evidence.covered, counts, counts.astype(np.float64))
    scores = evidence.scores if evidence else None
    if not evidence or not scores or scores.rated != classes[event] or len(classes) > 2:
        raise TreecompileError("The model's own statistics are not enough for this. Give the data.")
    rates, rows, events = map(np.array, zip(*scores.by_rate, strict=True))
    counts = np.column_stack([events if at == event else rows - events for at in range(2)])
    return Tally(evidence.source, rates, rows, counts, counts.astype(np.float64), is_coarse=True)
