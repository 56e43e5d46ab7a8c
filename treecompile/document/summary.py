"""Page 1: what is decided, for what share of cases, how well, and what is still in doubt."""

from collections.abc import Iterator, Sequence

import numpy as np

from treecompile.document.blocks import Block, Bullets, Grid, Heading, Paragraph
from treecompile.document.cutoffs import result_sentences
from treecompile.document.finding_words import finding_sentence
from treecompile.document.measures import Measures
from treecompile.document.performance import in_words, source_of
from treecompile.document.wording import Wording
from treecompile.ir.head import Threshold
from treecompile.rules.by_hand import set_by_gain, set_by_hand
from treecompile.rules.figures import is_ranked
from treecompile.rules.findings import Finding
from treecompile.rules.results import Result, results

_MOST_UNSEEN = 2  # the evidence has them all
_MOST_OUTCOMES = 12


def summary(words: Wording, measures: Measures, what_it_does: str) -> Iterator[Block]:
    model, target = words.model, words.model.target
    yield Heading(words("summary"))
    yield Paragraph(what_it_does)
    if adjustments := " ".join(_adjustments(words)):
        yield Paragraph(adjustments)
    if target.bounds:
        yield Paragraph(" ".join(_how_it_decides(words, measures)))
    if model.tradeoff and model.goal:
        yield Paragraph(" ".join(result_sentences(words, model.goal)))
    if target.event is None and measures.rated is not None:
        yield Paragraph(words("rated_class", event=measures.rated_name))
    found = results(model)
    if not found:
        yield Paragraph(words("no_outcomes" if model.current_evidence else "no_figures"))
        return
    counted = [result for result in found if result.by_outcome]
    has_table = counted and len(model.outcomes) <= _MOST_OUTCOMES
    table = [_by_outcome(words, measures, counted)] if has_table else []
    source = Paragraph(source_of(words, found[0]))
    if not table or counted[0] is found[0]:
        yield source
        yield from table
    else:  # the table lacks the leading rows, so it must not stand under their name
        yield from table
        if counted[0].sample == "development":
            yield Paragraph(words("table_flatters"))
        yield source
    yield from in_words(words, found)


def _adjustments(words: Wording) -> Iterator[str]:
    """What the source of an imported model did to its trees' results. Bands replace a threshold."""
    origin, target = words.model.origin, words.model.target
    if origin.get("calibration") in ("sigmoid", "isotonic", "temperature"):
        yield words("calibrated", method=words(f"calibration_{origin['calibration']}"))
    if "target_transform" in origin:
        yield words("transformed_target", target=words.field(target))
    if len(target.classes) != 2:
        return
    names = [*map(words.outcome, target.classes)]
    if isinstance(least := origin.get("anomaly_score"), float):
        yield words("anomaly_score", anomaly=names[1])
        if not target.bounds:
            yield words("anomaly_above", anomaly=names[1], usual=names[0], rate=words.rate(least))
    if not target.bounds and (threshold := Threshold.noted_in(origin)):
        chosen, other = names[threshold.of_class], names[1 - threshold.of_class]
        rate = words.exact_percent(float(f"{threshold.at_least:.6g}"))
        yield words("thresholded", chosen=chosen, other=other, rate=rate)


def _how_it_decides(words: Wording, measures: Measures) -> Iterator[str]:
    target = words.model.target
    names = [*map(words.outcome, target.decisions[: len(target.bounds) + 1])]
    event = {"target": words.field(target), "event": words.outcome(target.event)}
    yield words("bands", bands=words.bands(names, target.bounds), **event)
    if by_gain := [rule.id for rule in set_by_gain(words.model)]:
        yield words("bands_by_gain", rules=words.ids(by_gain))
    if chosen := [rule.id for rule in set_by_hand(words.model) if rule.id not in by_gain]:
        yield words("bands_except", rules=words.ids(chosen))
    if measures.expected:
        yield words("expected_weighted" if "weights" in words.model.origin else "expected_apart")


def shares_alone(words: Wording) -> Iterator[Block]:
    """For a policy that has met rows, but no outcomes."""
    model, evidence = words.model, words.model.current_evidence
    if evidence and model.target.classes and not results(model):
        totals = np.bincount(model.outcome_indices, evidence.covered, len(model.outcomes))
        sizes = totals.astype(int).tolist()
        rows = [
            [words.outcome(outcome), words.count(size), words.percent(size / evidence.rows)]
            for outcome, size in zip(model.outcomes, sizes, strict=True)
        ]
        yield Grid([*map(words, ("outcome", "cases", "share"))], rows, [2, 1, 1], 1)


def _by_outcome(words: Wording, measures: Measures, counted: list[Result]) -> Grid:
    """Each column names its rows, so that no figure of development can pass for a test."""
    model = words.model
    lead = next((result for result in counted if result.sample), counted[0])  # of these very rules
    unseen = [result for result in counted if result.sample != "development"]
    shown = [*unseen[:_MOST_UNSEEN], *counted[len(unseen) :]]
    sizes = [rows for rows, _ in lead.by_outcome]
    shares = [size / sum(sizes) for size in sizes]
    columns = {
        words("outcome"): [*map(words.outcome, model.outcomes)],
        words.in_sample(words("cases"), lead.sample): [*map(words.count, sizes)],
        words.in_sample(words("share"), lead.sample): [*map(words.percent, shares)],
    }
    if measures.expected:
        columns[measures.expected_name] = _expected_ranges(words, measures.expected)
    if measures.rated is not None or not model.target.decisions:
        for result in shown:
            rates = [hits / rows if rows else None for rows, hits in result.by_outcome]
            columns[words.in_sample(measures.name, result.sample)] = [*map(words.percent, rates)]
    given = model.body.given_outcomes(model.target)  # a fold's tree may give others
    table = zip(model.outcomes, *columns.values(), strict=True)
    rows = [row for outcome, *row in table if outcome in given]
    return Grid(list(columns), rows, [1] * len(columns), 1)


def _expected_ranges(words: Wording, expected: Sequence[float | None]) -> list[str]:
    ranges = []
    for outcome in words.model.outcomes:
        pairs = zip(words.model.rules, expected, strict=True)
        rates = [rate for rule, rate in pairs if rule.then == outcome and rate is not None]
        low, high = words.rate(min(rates, default=None)), words.rate(max(rates, default=None))
        ranges.append(low if low == high else words("from_to", low=low, high=high))
    return ranges


def open_findings(words: Wording, found: list[Finding], is_complete: bool) -> Iterator[Block]:
    points = [finding_sentence(words, finding) for finding in found if finding.kind != "blank"]
    points += _of_blanks(words, [finding for finding in found if finding.kind == "blank"])
    if not is_complete:
        points.append(words("not_checked"))
    yield Heading(words("findings"), 2)
    yield Bullets(points or [words("no_findings")])


def _of_blanks(words: Wording, found: list[Finding]) -> list[str]:
    """One point, as most fields of most trees have it. Blanks that never occurred get one line."""
    columns = [(words.model.columns[each.column or ""], each.rules) for each in found]
    tone = "" if is_ranked(words.model) else "_neutral"
    real = [f"{words.field(c)} ({words.ids(rules)})" for c, rules in columns if c.blanks != 0]
    unmet = [words.field(column) for column, _ in columns if column.blanks == 0]
    sentences = [words(f"finding_blanks{tone}", fields="; ".join(real))] if real else []
    if unmet:
        sentences.append(words(f"finding_unmet{tone}", fields=words.joined(unmet, "or")))
    return [" ".join(sentences)] if sentences else []
