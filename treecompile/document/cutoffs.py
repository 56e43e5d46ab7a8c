"""The section on the cut-off: what it was chosen for, and what the others would have given."""

import math
from collections.abc import Iterator
from typing import Any

from treecompile.document.blocks import Block, Grid, Heading, Paragraph
from treecompile.document.cutoff_picture import cutoff_picture
from treecompile.document.wording import Wording
from treecompile.errors import visible
from treecompile.ir.cutoffs import Goal, Tradeoff
from treecompile.rules.tradeoff import columns_of, thinned

_MOST_ROWS = 12


def cutoff_section(words: Wording) -> Iterator[Block]:
    table, goal = words.model.tradeoff, words.model.goal
    if table is None or goal is None:
        return
    yield Heading(words("cutoff_section"))
    yield Paragraph(" ".join(goal_sentences(words, goal)))
    yield cutoff_picture(words, table)
    yield Paragraph(" ".join(_table_notes(words, table, goal)))
    yield cutoff_grid(words, thinned(table, _MOST_ROWS))


def _table_notes(words: Wording, table: Tradeoff, goal: Goal) -> Iterator[str]:
    yield words("tradeoff_lead")
    if len(table.cutoffs) > _MOST_ROWS:
        yield words("tradeoff_thinned")
    if table.sides:
        yield sides_sentence(words, table)
    if len(goal.gains) > 2:
        yield words("tradeoff_two_only")
    if table.rows[0] or table.rows[-1] < table.totals[0]:
        yield words("tradeoff_by_hand")
    if goal.exceptions:
        yield words("tradeoff_exceptions", rules=words.ids([*map(visible, goal.exceptions)]))


def sides_sentence(words: Wording, table: Tradeoff) -> str:
    above, below = map(words.outcome, table.sides)
    return words("tradeoff_sides", above=above, below=below)


def goal_sentences(words: Wording, goal: Goal) -> Iterator[str]:
    """What was asked for and what came of it, with all that was assumed."""
    yield from result_sentences(words, goal)
    if goal.gains:
        each = [_gains_of(words, decision, own) for decision, own in goal.gains.items()]
        yield words("goal_assumed", gains="; ".join(each))
    if goal.amount:
        is_known = goal.amount in words.model.columns
        field = words.input(goal.amount) if is_known else visible(goal.amount)
        yield words("goal_amount", field=field)
    if goal.exceptions:
        pairs = goal.exceptions.items()
        rules = [f"{visible(rule)} ({words.outcome(then)})" for rule, then in pairs]
        yield words("goal_exceptions", rules=words.ids(rules))


def result_sentences(words: Wording, goal: Goal) -> Iterator[str]:
    cases = words("rows_of", rows=goal.rows, source=words.source(goal.source))
    if goal.gains:
        totals = {"gain": words.rounded(goal.gain), "plain": words.rounded(goal.plain_gain)}
        yield words("goal_gain", cases=cases, outcome=words.outcome([*goal.given][-1]), **totals)
    else:
        yield words("goal_shares", cases=cases)
    for decision, limit in goal.shares.items():
        share, decimals = goal.given[decision] / goal.rows, 1
        while round(share, decimals + 2) > limit >= share:  # it must not seem to pass its limit
            decimals += 1
        figures = {"limit": words.exact_percent(limit), "share": words.percent(share, decimals)}
        yield words("goal_share", outcome=words.outcome(decision), **figures)
    if goal.tests_used:
        yield words("goal_tests_used", samples=words.joined([*map(words.sample, goal.tests_used)]))


def _gains_of(words: Wording, decision: str, own: dict[str, float]) -> str:
    parts = [
        words("goal_if", gain=words.exact(gain), label=words.outcome(label))
        for label, gain in own.items()
    ]
    return words("goal_gains_of", outcome=words.outcome(decision), gains=words.joined(parts))


def cutoff_grid(words: Wording, table: Tradeoff) -> Grid:
    columns, event = columns_of(table), words.outcome(table.event)
    marks = {name: columns.pop(name) for name in ("chosen", "best") if name in columns}
    rows = []
    for at in range(len(table.cutoffs)):
        cells = [_cell(words, name, values[at].item()) for name, values in columns.items()]
        if named := [words(f"tradeoff_{name}") for name, own in marks.items() if own[at]]:
            cells[0] += f" ({words('separator').join(named)})"
        rows.append(cells)
    header = [words(f"tradeoff_{name}", event=event) for name in columns]
    return Grid(header, rows, [3] + [2] * (len(header) - 1), 1)


def _cell(words: Wording, name: str, value: Any) -> str:
    if name == "cutoff":
        return words("tradeoff_none") if math.isinf(value) else words.exact_percent(value)
    if name == "rows":
        return words.count(value)
    if name == "gain":
        return words.rounded(value)
    return words.percent(None if math.isnan(value) else value)
