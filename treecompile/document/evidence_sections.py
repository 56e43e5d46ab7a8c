"""The sections that say how well the rules do: the summary and the evidence."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from treecompile.document.blocks import Block, Grid, Heading, Paragraph
from treecompile.document.measures import Measures
from treecompile.document.pictures import gains_picture, range_pictures
from treecompile.document.wording import Wording
from treecompile.ir.model import Evidence, RuleSet
from treecompile.rules.by_hand import set_by_hand

MOST_RULES_DRAWN = 400
_MOST_CLASSES_CROSSED = 6


def summary(words: Wording, measures: Measures) -> Iterator[Block]:
    model, target = words.model, words.model.target
    fields = words.joined([words.field(column) for column in model.inputs]) or words("no_field")
    kind = "number" if measures.is_mean else "decision" if target.decisions else "class"
    yield Paragraph(
        words(f"summary_{kind}", rules=model.rule_count, target=words.field(target), fields=fields)
    )
    if target.bounds:
        yield Paragraph(bands(words))
        if chosen := [rule.id for rule in set_by_hand(model)]:
            yield Paragraph(words("bands_except", rules=words.ids(chosen)))
    if target.event is None and measures.rated is not None:
        yield Paragraph(words("rated_class", event=measures.rated_name))
    if not model.evidence:
        yield Paragraph(words("no_figures"))
        return
    if not measures.is_mean:
        yield _by_outcome(words, measures)
    sample = "holdout" if "holdout" in model.evidence else "development"
    evidence = model.evidence[sample]
    if evidence.moments is not None:
        error, spread = map(words.rounded, _errors(model, evidence))
        result = words("result_number", error=error, spread=spread)
    elif evidence.counts is not None and not target.decisions:
        right, usual = _right(model, evidence), evidence.counts.sum(0).max() / evidence.rows
        result = words("result_class", right=words.percent(right), usual=words.percent(usual))
    else:
        return
    yield Paragraph(words(f"result_{sample}", rows=evidence.rows, result=result))


def bands(words: Wording) -> str:
    target = words.model.target
    steps = [
        words(
            "band",
            outcome=words.outcome(decision),
            rate=f"{words.exact(float(f'{bound * 100:.15g}'))}%",
        )
        for decision, bound in zip(target.decisions, target.bounds, strict=False)
    ]
    rest = words.outcome(target.decisions[len(steps)])
    return words("bands", event=words.outcome(target.event), bands="; ".join(steps), rest=rest)


def evidence_section(words: Wording, measures: Measures) -> Iterator[Block]:
    model = words.model
    if not measures.has_values:
        return
    yield Heading(words("evidence"))
    yield Paragraph(
        words("evidence_lead" if "holdout" in model.evidence else "evidence_no_holdout")
    )
    if model.rule_count <= MOST_RULES_DRAWN:
        yield from range_pictures(words, measures)
    if measures.is_mean:
        rows = [
            [words(name), words.count(e.rows), *map(words.rounded, _errors(model, e))]
            for name, e in model.evidence.items()
        ]
        yield Grid(["", *map(words, ("cases", "error", "error_without"))], rows, [3, 2, 3, 4], 1)
        return
    if measures.rated is not None:
        yield gains_picture(words, measures)
    for name, evidence in model.evidence.items():
        yield Heading(words("confusion", sample=words(name)), 2)
        yield _confusion(words, evidence)


def _by_outcome(words: Wording, measures: Measures) -> Grid:
    model, sample = words.model, next(iter(measures.by_sample.values()))
    all_hits, rows = sum(m.hits or 0 for m in sample), []
    for outcome in model.outcomes:
        own = [m for rule, m in zip(model.rules, sample, strict=True) if rule.then == outcome]
        size, hits = sum(m.rows for m in own), sum(m.hits or 0 for m in own)
        row = [
            words.outcome(outcome),
            words.count(len(own)),
            words.count(size),
            words.percent(sum(m.share for m in own)),
        ]
        row += [
            words.percent(hits / size if size else None),
            words.percent(hits / all_hits if all_hits else None),
        ]
        rows += [row] * bool(own)
    header = [
        *map(words, ("outcome", "rules", "cases", "share")),
        measures.name,
        words("share_of_events", event=measures.rated_name),
    ]
    width = 4 + measures.has_values * (1 + (measures.rated is not None))
    return Grid(header[:width], [row[:width] for row in rows], [5, 2, 2, 3, 3, 4][:width], 1)


def _crossed(model: RuleSet, evidence: Evidence) -> Any:
    """Classes x outcomes."""
    assert evidence.counts is not None
    matrix = np.zeros((len(model.outcomes), len(model.target.classes)), np.int64)
    np.add.at(matrix, [model.outcomes.index(rule.then) for rule in model.rules], evidence.counts)
    return matrix.T


def _right(model: RuleSet, evidence: Evidence) -> float:
    return float(_crossed(model, evidence).trace() / evidence.rows)


def _confusion(words: Wording, evidence: Evidence) -> Grid:
    model, matrix = words.model, _crossed(words.model, evidence).tolist()
    names = [*map(words.outcome, model.target.classes)]
    if len(model.outcomes) <= _MOST_CLASSES_CROSSED or model.target.decisions:
        header = [
            words("actual"),
            *(words("given_outcome", outcome=words.outcome(o)) for o in model.outcomes),
        ]
        rows = [[name, *map(words.count, row)] for name, row in zip(names, matrix, strict=True)]
        return Grid(header, rows, [1] * len(header), 1)
    rows = [
        [
            name,
            words.count(sum(row)),
            words.count(row[at]),
            words.percent(row[at] / sum(row) if any(row) else None),
        ]
        for at, (name, row) in enumerate(zip(names, matrix, strict=True))
    ]
    return Grid([*map(words, ("actual", "cases", "correct", "share"))], rows, [3, 1, 1, 1], 1)


def _errors(model: RuleSet, evidence: Evidence) -> tuple[float | None, float]:
    """The root mean squared error of the rules, and of giving every case the mean."""
    assert evidence.moments is not None
    used = evidence.covered > 0
    share, (mean, sd) = evidence.covered[used] / evidence.rows, evidence.moments[used].T
    error = math.sqrt(
        share @ (sd**2 + (mean - np.array([rule.then for rule in model.rules], float)[used]) ** 2)
    )
    return None if math.isnan(error) else error, math.sqrt(
        share @ (sd**2 + (mean - share @ mean) ** 2)
    )
