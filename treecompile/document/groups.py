"""The section that sets the groups of a column side by side."""

from collections.abc import Iterator

from treecompile.document.blocks import Block, Bullets, Grid, Heading, Paragraph
from treecompile.document.wording import Wording
from treecompile.errors import visible
from treecompile.ir.schema import Column, Label
from treecompile.ir.summaries import Grouping
from treecompile.rules.groups import FEWEST_TO_COMPARE, group_records, mildest_outcomes

_MOST_OUTCOMES = 4


def group_section(words: Wording) -> Iterator[Block]:
    if not words.model.groupings:
        return
    yield Heading(words("groups"))
    for grouping in words.model.groupings:
        rows = sum(group.rows for group in grouping.groups)
        yield Heading(words("groups_by", field=words.field(_column(words, grouping))), 2)
        yield Paragraph(words("rows_of", rows=rows, source=words.source(grouping.source)) + ".")
        yield group_grid(words, grouping)
    yield Bullets(group_notes(words))


def group_grid(words: Wording, grouping: Grouping) -> Grid:
    model, column = words.model, _column(words, grouping)
    table, outcomes = group_records(model, grouping), model.outcomes
    if len(outcomes) > _MOST_OUTCOMES:
        outcomes = tuple(mildest_outcomes(model)[:_MOST_OUTCOMES])
    headings = {f"share_{o}": words("given_outcome", outcome=words.outcome(o)) for o in outcomes}
    headings |= {"estimate": words("group_estimate"), "actual": words("group_actual")}
    if "event_rate" in table[0]:
        headings["event_rate"] = words("rate", event=words.outcome(model.target.event))
    headings["error"] = words("group_error" if model.target.classes else "error")
    shown = {name: heading for name, heading in headings.items() if name in table[0]}
    write = words.percent if model.target.classes else words.estimate
    header = [words.field(column), words("cases"), *shown.values()]
    rows = [
        [_name(words, column, record["group"]), words.count(record["rows"])]
        + [write(record[name]) for name in shown]
        for record in table
    ]
    if "ratio" in table[0]:
        header.append(words("group_ratio"))
        for row, record in zip(rows, table, strict=True):
            row.append(words.fixed(record["ratio"], 2))
    return Grid(header, rows, [3] + [2] * (len(header) - 1), 1)


def group_notes(words: Wording) -> list[str]:
    model, notes = words.model, []
    if mildest := mildest_outcomes(model):
        outcome = words.joined([*map(words.outcome, mildest)], "or")
        notes.append(words("define_ratio", outcome=outcome, rows=FEWEST_TO_COMPARE))
        if model.target.decisions:
            event = words.outcome(model.target.event)
            notes.append(words("define_group_error", outcome=outcome, event=event))
    elif model.target.classes:
        notes.append(words("groups_unranked"))
    return [*notes, words("groups_caution")]


def _column(words: Wording, grouping: Grouping) -> Column:
    return words.model.columns.get(grouping.column) or Column(grouping.column, "text")


def _name(words: Wording, column: Column, value: Label | None) -> str:
    if value is None:
        return words("blank_share")
    return visible(column.value_names.get(str(value), str(value)))
