"""The section with the evidence: every sample side by side, the charts, and what happened."""

from collections.abc import Iterator

from treecompile.document.blocks import Block, Grid, Heading, Paragraph
from treecompile.document.measures import Measures
from treecompile.document.performance import results_grid
from treecompile.document.pictures import gains_picture, range_pictures
from treecompile.document.wording import Wording
from treecompile.ir.bodies import Policy
from treecompile.ir.model import Evidence
from treecompile.rules.performance import MOST_CLASSES_CROSSED, crossed
from treecompile.rules.results import results

MOST_RULES_DRAWN = 400


def evidence_section(words: Wording, measures: Measures) -> Iterator[Block]:
    model, found = words.model, results(words.model)
    if not found:
        return
    yield Heading(words("evidence"))
    if len(found) > 1:
        yield Paragraph(words("evidence_lead"))
    yield results_grid(words)
    if not isinstance(model.body, Policy) or not measures.has_values:
        return
    if not model.unseen:
        yield Paragraph(words("evidence_no_holdout"))
    if model.rule_count <= MOST_RULES_DRAWN:
        yield from range_pictures(words, measures)
    if measures.is_mean:
        return
    if measures.rated is not None:
        yield gains_picture(words, measures)
    for name in (result.sample for result in found if result.sample):
        yield Heading(words("confusion", sample=words.sample(name)), 2)
        yield _confusion(words, model.evidence[name])


def _confusion(words: Wording, evidence: Evidence) -> Grid:
    model, matrix = words.model, crossed(words.model, evidence).T.tolist()
    names = [*map(words.outcome, model.target.classes)]
    if len(model.outcomes) <= MOST_CLASSES_CROSSED or model.target.decisions:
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
