"""The sections that state the rules: how to apply them, the decision table, and the cards."""

from collections.abc import Iterator, Sequence

from treecompile.document.blocks import Block, Bullets, Card, Grid, Heading, Paragraph
from treecompile.document.measures import Measures
from treecompile.document.readings import reading_section, readings
from treecompile.document.wording import Wording
from treecompile.errors import visible
from treecompile.ir.boxes import Box
from treecompile.ir.schema import Column
from treecompile.rules.figures import figures
from treecompile.rules.findings import Finding
from treecompile.rules.merging import merged
from treecompile.rules.notation import is_zero_count, listing
from treecompile.rules.reasons import reason_columns

MOST_CARDS = 300


def unsaid(words: Wording, boxes: Sequence[Box]) -> tuple[list[str], list[str]]:
    """The columns in which a blank, and a new value, meets a condition that does not say so."""
    blank, new = [], []
    for name, test in boxes[0].items() if len(boxes) == 1 else ():
        column = words.model.columns[name]
        if test.missing and test.has_values and (~test).has_values and column.blanks == 0:
            blank.append(name)
        if is_zero_count(test, column) or ((listed := listing(test, column)) and listed.unseen):
            new.append(name)
    return blank, new


def conditions(words: Wording, boxes: Sequence[Box]) -> list[str]:
    return words.lines(boxes, in_full=len(boxes) > 1)


def how_to_apply(words: Wording) -> Iterator[Block]:
    order = "apply_first" if words.model.policy("A document").listed else "apply_one"
    on_blanks = "apply_blanks_table" if _unsaid_rows(words) else "apply_blanks"
    on_text = "apply_text_table" if readings(words) else "apply_text"
    yield Heading(words("apply"))
    yield Bullets([*map(words, (order, "apply_bounds", on_text, on_blanks))])
    yield from reading_section(words)


def unsaid_section(words: Wording) -> Iterator[Block]:
    if rows := _unsaid_rows(words):
        yield Heading(words("unsaid"), 2)
        yield Paragraph(words("unsaid_lead"))
        yield Grid([words("field"), words("unsaid_value"), words("unsaid_rules")], rows, [3, 5, 6])


def _unsaid_rows(words: Wording) -> list[list[str]]:
    model = words.model
    blanks: dict[str, list[str]] = {}
    unseen: dict[str, list[str]] = {}
    for rule, boxes in zip(model.rules, model.alternatives(), strict=True):
        for table, names in zip((blanks, unseen), unsaid(words, boxes), strict=True):
            for name in names:
                table.setdefault(name, []).append(rule.id)
    rows = [
        [words.field(model.columns[name]), words("blank"), ", ".join(ids)]
        for name, ids in blanks.items()
    ]
    for name, ids in unseen.items():
        column = model.columns[name]
        rows.append([words.field(column), _new_values(words, column), ", ".join(ids)])
    return rows


def _new_values(words: Wording, column: Column) -> str:
    if column.is_count and not column.levels:
        return words("below", value=words.value(column, 0))
    known = [words.value(column, level) for level in column.levels]
    return words("none_of", values=words.joined(known, "or"))


def decision_table(words: Wording, measures: Measures, limit: int | None = None) -> Grid:
    model, columns = words.model, _table_figures(words, measures)
    header = [words("rule"), words("when"), words("then")]
    rows = [
        [rule.id, "\n".join(conditions(words, boxes)), words.short_outcome(rule.then)]
        for rule, boxes in zip(model.rules[:limit], model.alternatives(), strict=False)
    ]
    rows = [[*row, *cells] for row, *cells in zip(rows, *columns.values(), strict=False)]
    then = min(30, max(9, *(len(row[2]) * 8 // 5 for row in rows)))
    widths = [9, 52, then, *(16 if len(name) > 8 else 12 for name in columns)]
    return Grid([*header, *columns], rows, widths, 3, "rules")


def _table_figures(words: Wording, measures: Measures) -> dict[str, list[str]]:
    """The figures that the code carries and, beside them, the latest of rows not built on."""
    model, evidence = words.model, words.model.current_evidence

    def named(heading: str, sample: str = model.current) -> str:
        return words("in_sample", figure=heading, sample=words.sample(sample))

    def followed(sample: str) -> dict[str, list[str]]:
        if measures.is_mean or measures.goes_by_rate or model.target.decisions:
            values = [measures.format(measure.value) for measure in measures.by_sample[sample]]
            return {named(measures.name, sample): values}
        values = [words.percent(each.confidence) for each in figures(model, model.evidence[sample])]
        return {named(words("confidence"), sample): values}

    columns = {}
    if measures.expected:
        columns[measures.expected_name] = [*map(words.rate, measures.expected)]
    if evidence is None:
        return columns
    sample, own = measures.by_sample[model.current], figures(model, evidence)
    columns[named(words("cases"))] = [words.count(measure.rows) for measure in sample]
    if evidence.has_outcomes:
        if not model.target.decisions and not measures.goes_by_rate:
            columns[words("support")] = [words.percent(each.support) for each in own]
        if measures.is_mean:
            columns[words("spread")] = [words.rounded(each.sd) for each in own]
        else:
            columns |= followed(model.current)
        if measures.goes_by_rate and not model.target.decisions:
            columns[words("times")] = [words.fixed(measure.extra) for measure in sample]
    return columns | followed([*model.unseen][-1]) if model.unseen else columns


def short_list(words: Wording) -> Iterator[Block]:
    rows = [
        [
            f"M{number}",
            "\n".join(words.lines(when, in_full=True)),
            words.short_outcome(then),
            ", ".join(covers),
        ]
        for number, (when, then, covers) in enumerate(merged(words.model), 1)
    ]
    yield Heading(words("merged"), 2)
    yield Paragraph(words("merged_lead"))
    yield Grid([*map(words, ("rule", "when", "then", "covers"))], rows, [1, 8, 2, 4])


def cards(words: Wording, measures: Measures, found: Sequence[Finding]) -> Iterator[Block]:
    model, colours, why = words.model, measures.colours(), reason_columns(words.model)
    yield Heading(words("cards"))
    if model.rule_count > MOST_CARDS:
        yield Paragraph(words("cards_too_many", limit=MOST_CARDS))
        return
    alternatives, listed = list(model.alternatives()), len(model.policy("A document").listed)

    def card(index: int) -> Card:
        rule, boxes = model.rules[index], alternatives[index]
        blank, new = (
            [words.field(model.columns[n]) for n in names] for names in unsaid(words, boxes)
        )
        reasons = [words.field(model.columns[name]) for name in why[index]]
        notes = [words("note_blank", fields=words.joined(blank, "or"))] * bool(blank)
        notes += [words("note_new", fields=words.joined(new, "or"))] * bool(new)
        notes += [words("note_reason", reason=visible(rule.reason))] * bool(rule.reason)
        if measures.expected and (rate := measures.expected[index]) is not None:
            notes.insert(0, f"{measures.expected_name}: {words.rate(rate)}.")
        if reasons and not rule.reason:
            key = "note_reasons_neutral" if model.target.event is None else "note_reasons"
            notes.append(words(key, fields=words("separator").join(reasons)))
        notes += [
            words(f"note_{f.kind}")
            for f in found
            if f.kind in ("thin", "holdout", "unreachable") and rule.id in f.rules
        ]
        lead = words("lead_any" if len(boxes) > 1 else "lead_all")
        lead = words("lead_later", lead=lead) if listed and index else lead
        title = f"{rule.id} · {words.short_outcome(rule.then)}"
        return Card(
            rule.id,
            title,
            colours[index],
            lead,
            conditions(words, boxes),
            _card_figures(words, measures, index),
            notes,
        )

    if measures.is_mean:
        yield from map(card, range(model.rule_count))
    for outcome in model.outcomes:
        if own := [index for index, rule in enumerate(model.rules) if rule.then == outcome]:
            yield Heading(words("outcome_heading", outcome=words.outcome(outcome)), 2)
            yield from map(card, own)


def _card_figures(words: Wording, measures: Measures, rule: int) -> Grid | None:
    header = [
        "",
        words("cases"),
        measures.hits_name,
        words("and_range", measure=measures.name),
        words("spread" if measures.is_mean else "times"),
    ]
    rows = [
        [
            words.sample(name),
            f"{words.count(m.rows)} ({words.percent(m.share)})",
            "–" if m.hits is None else words.count(m.hits),
            measures.with_range(m),
            words.rounded(m.extra) if measures.is_mean else words.fixed(m.extra),
        ]
        for name, sample in measures.by_sample.items()
        for m in [sample[rule]]
    ]
    shown = [0, 1] if not measures.has_values else [0, 1, 3, 4] if measures.is_mean else range(5)
    widths = [(3, 3, 3, 5, 3)[at] for at in shown]
    return (
        Grid([header[at] for at in shown], [[row[at] for at in shown] for row in rows], widths, 1)
        if rows
        else None
    )
