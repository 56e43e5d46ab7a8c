"""The sections that state the rules: how to apply them, the decision table, and the cards."""

from collections.abc import Iterator, Sequence

from treecompile.document.blocks import Block, Bullets, Card, Grid, Heading, Paragraph
from treecompile.document.constraints import codes_sentence, derived_section
from treecompile.document.measures import Measures
from treecompile.document.wording import Wording
from treecompile.errors import visible
from treecompile.ir.boxes import Box
from treecompile.ir.schema import Column
from treecompile.rules.figures import confidences, supports
from treecompile.rules.findings import Finding
from treecompile.rules.merging import merged
from treecompile.rules.notation import is_zero_count, listing
from treecompile.rules.reasons import reason_columns

MOST_CARDS = 300


def unsaid(words: Wording, boxes: Sequence[Box]) -> tuple[list[str], list[str]]:
    """The columns in which a blank, and a new value, meets a condition that does not say so."""
    if len(boxes) > 1:  # alternatives are worded in full
        return [], []
    blank, new = [], []
    for name, test in boxes[0].items():
        column = words.model.columns[name]
        if test.missing and test.has_values and (~test).has_values and column.blanks == 0:
            blank.append(name)
        if is_zero_count(test, column) or ((listed := listing(test, column)) and listed.unseen):
            new.append(name)
    return blank, new


def conditions(words: Wording, boxes: Sequence[Box]) -> list[str]:
    return words.lines(boxes, in_full=len(boxes) > 1)


def table_sections(words: Wording, measures: Measures) -> Iterator[Block]:
    """How to apply the rules, the decision table, and what it leaves unsaid."""
    unsaid_rows = _unsaid_rows(words)
    order = "apply_first" if words.model.body.listed else "apply_one"
    on_blanks = "apply_blanks_table" if unsaid_rows else "apply_blanks"
    is_read = any(any(_how_read(words, column)) for column in words.model.inputs)
    on_text = "apply_text_table" if is_read else "apply_text"
    yield Heading(words("apply"))
    yield Bullets([*map(words, (order, "apply_bounds", on_text, on_blanks))])
    yield from reading_section(words)
    yield Heading(words("table"))
    yield decision_table(words, measures)
    if unsaid_rows:
        yield Heading(words("unsaid"), 2)
        yield Paragraph(words("unsaid_lead"))
        yield Grid([*map(words, ("field", "unsaid_value", "unsaid_rules"))], unsaid_rows, [3, 5, 6])


def reading_section(words: Wording) -> Iterator[Block]:
    """How each field is read, where that is not as it stands, or is worked out."""
    rows = [[words.field(c), " ".join(_how_read(words, c))] for c in words.model.inputs]
    if rows := [[field, how] for field, how in rows if how]:
        yield Heading(words("reading"), 2)
        yield Grid([words("field"), words("reading_how")], rows, [1, 3])
    yield from derived_section(words)


def _how_read(words: Wording, column: Column) -> Iterator[str]:
    reading, quoted = column.reading, words.quoted
    if reading.trim:
        yield words(f"read_trim_{reading.trim}")
    if reading.ignore:
        yield words("read_case" if reading.ignore == "case" else "read_accents")
    if reading.codes:
        yield words("read_codes")
    for text, level in reading.spellings.items():
        yield words("read_spelling", text=quoted(text), value=quoted(level))
    if blanks := [quoted(text) for text in reading.blanks if text.strip()]:
        yield words("read_blanks", values=words.joined(blanks, "or"))
    if reading.percent:
        yield words(f"read_{reading.percent}")
    if units := [quoted(symbol) for symbol in reading.symbols if symbol not in "%.,()− "]:
        yield words("read_symbols", symbols=words.joined(units))
    if "(" in reading.symbols:
        yield words("read_brackets")
    if column.special:
        yield codes_sentence(words, column)


def _unsaid_rows(words: Wording) -> list[list[str]]:
    model = words.model
    blanks: dict[str, list[str]] = {}
    unseen: dict[str, list[str]] = {}
    for rule, boxes in zip(model.rules, model.alternatives(), strict=True):
        for table, names in zip((blanks, unseen), unsaid(words, boxes), strict=True):
            for name in names:
                table.setdefault(name, []).append(rule.id)
    rows = [[words.input(name), words("blank"), ", ".join(ids)] for name, ids in blanks.items()]
    for name, ids in unseen.items():
        rows.append([words.input(name), _new_values(words, model.columns[name]), ", ".join(ids)])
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

    def followed(sample: str) -> dict[str, list[str]]:
        if measures.is_mean or not measures.shows_support:
            values = [measures.format(measure.value) for measure in measures.by_sample[sample]]
            return {words.in_sample(measures.name, sample): values}
        values = [*map(words.percent, confidences(model, model.evidence[sample]))]
        return {words.in_sample(words("confidence"), sample): values}

    columns = {}
    if measures.expected:
        columns[measures.expected_name] = [*map(words.rate, measures.expected)]
    if evidence is None:
        return columns
    sample = measures.by_sample[model.current]
    columns[words.in_sample(words("cases"), model.current)] = [words.count(m.rows) for m in sample]
    if evidence.has_outcomes:
        if measures.shows_support:
            columns[words("support")] = [*map(words.percent, supports(model, evidence))]
        if measures.is_mean:
            columns[words("spread")] = [words.rounded(measure.extra) for measure in sample]
        else:
            columns |= followed(model.current)
        if measures.goes_by_rate and not model.target.decisions:
            columns[words("times")] = [words.fixed(measure.extra) for measure in sample]
    if model.unseen:
        columns |= followed([*model.unseen][-1])
    return columns


def short_list(words: Wording) -> Iterator[Block]:
    rows = []
    for number, (when, then, covers) in enumerate(merged(words.model), 1):
        lines = "\n".join(words.lines(when, in_full=True))
        rows.append([f"M{number}", lines, words.short_outcome(then), ", ".join(covers)])
    yield Heading(words("merged"), 2)
    yield Paragraph(words("merged_lead"))
    yield Grid([*map(words, ("rule", "when", "then", "covers"))], rows, [1, 8, 2, 4])


def cards(words: Wording, measures: Measures, found: Sequence[Finding]) -> Iterator[Block]:
    model, colours, why = words.model, measures.colours(), reason_columns(words.model)
    yield Heading(words("cards"))
    if model.rule_count > MOST_CARDS:
        yield Paragraph(words("cards_too_many", limit=MOST_CARDS))
        return
    alternatives = list(model.alternatives())

    def notes(index: int) -> Iterator[str]:
        rule, (blank, new) = model.rules[index], unsaid(words, alternatives[index])
        if measures.expected and (rate := measures.expected[index]) is not None:
            yield f"{measures.expected_name}: {words.rate(rate)}."
        if blank:
            yield words("note_blank", fields=words.joined([*map(words.input, blank)], "or"))
        if new:
            yield words("note_new", fields=words.joined([*map(words.input, new)], "or"))
        if rule.reason:
            yield words("note_reason", reason=visible(rule.reason))
        elif why[index]:
            key = "note_reasons_neutral" if model.target.event is None else "note_reasons"
            yield words(key, fields=words("separator").join(map(words.input, why[index])))
        for finding in found:
            if finding.kind in ("thin", "holdout", "unreachable") and rule.id in finding.rules:
                yield words(f"note_{finding.kind}")

    def card(index: int) -> Card:
        rule, boxes = model.rules[index], alternatives[index]
        lead = words("lead_any" if len(boxes) > 1 else "lead_all")
        if model.body.listed and index:
            lead = words("lead_later", lead=lead)
        title, lines = words.conclusion(rule), conditions(words, boxes)
        figures = _card_figures(words, measures, index) if measures.by_sample else None
        return Card(rule.id, title, colours[index], lead, lines, figures, list(notes(index)))

    if measures.is_mean:
        yield from map(card, range(model.rule_count))
    for outcome in model.outcomes:
        if own := [index for index, rule in enumerate(model.rules) if rule.then == outcome]:
            yield Heading(words("outcome_heading", outcome=words.outcome(outcome)), 2)
            yield from map(card, own)


def _card_figures(words: Wording, measures: Measures, rule: int) -> Grid:
    own = [sample[rule] for sample in measures.by_sample.values()]
    cases = [f"{words.count(m.rows)} ({words.percent(m.share)})" for m in own]
    # Each column's heading, width and cells.
    columns = [("", 3, [*map(words.sample, measures.by_sample)]), (words("cases"), 3, cases)]
    ranges = words("and_range", measure=measures.name), 5, [*map(measures.with_range, own)]
    if measures.has_values and measures.is_mean:
        columns += [ranges, (words("spread"), 3, [words.rounded(m.extra) for m in own])]
    elif measures.has_values:
        hits = ["–" if m.hits is None else words.count(m.hits) for m in own]
        times = [words.fixed(m.extra) for m in own]
        columns += [(measures.hits_name, 3, hits), ranges, (words("times"), 3, times)]
    header, widths, cells = map(list, zip(*columns, strict=True))
    return Grid(header, [list(row) for row in zip(*cells, strict=True)], widths, 1)
