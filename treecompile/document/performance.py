"""How well a model does, in plain words, tables and charts. Unseen rows come first."""

from collections.abc import Iterator

from treecompile.document.blocks import Block, Grid, Heading, Paragraph
from treecompile.document.measures import Measures
from treecompile.document.pictures import gains_picture, range_pictures
from treecompile.document.wording import Wording
from treecompile.ir.model import Evidence
from treecompile.ir.summaries import Scores
from treecompile.rules.figures import rated_class
from treecompile.rules.performance import MOST_CLASSES_CROSSED, crossed
from treecompile.rules.results import Result, is_as_trained, results

MOST_RULES_DRAWN = 400


def in_words(words: Wording, found: list[Result]) -> Iterator[Paragraph]:
    """The leading result and, beside it, what the development rows would have promised."""
    lead, last = found[0], found[-1]
    sentences = [*_sentences(words, lead.scores)]
    if last is not lead and last.sample == "development":
        if last.scores.error is not None:
            sentences.append(words("promised_error", error=words.estimate(last.scores.error)))
        elif last.scores.auc is not None:
            sentences.append(words("promised_auc", auc=words.fixed(last.scores.auc, 2)))
    if sentences:
        yield Paragraph(" ".join(sentences))


def source_of(words: Wording, result: Result) -> str:
    """Which rows these figures are of, and how far they can be trusted."""
    model, rows = words.model, result.scores.rows
    if result.sample is None:
        text = words("tested_folds", rows=rows, folds=result.scores.folds)
        return text if is_as_trained(model) else f"{text} {words('tested_before_changes')}"
    if result.sample in ("development", "holdout"):
        return words(f"tested_{result.sample}", rows=rows)
    return words("tested_sample", rows=rows, name=words.sample(result.sample))


def _sentences(words: Wording, scores: Scores) -> Iterator[str]:
    target, rated = words.model.target, rated_class(words.model)
    if scores.error is not None:
        error, spread = words.estimate(scores.error), words.estimate(scores.spread)
        yield words("result_number", error=error, spread=spread)
    if scores.accuracy is not None and not target.decisions:
        right, usual = words.percent(scores.accuracy), words.percent(scores.usual)
        yield words("result_class", right=right, usual=usual)
    if scores.auc is None:
        return
    figures = {"often": words.percent(scores.auc, 0), "auc": words.fixed(scores.auc, 2)}
    figures["gini"] = words.fixed(2 * scores.auc - 1, 2)
    if scores.ks is None or rated is None:
        yield words("result_auc_classes", **figures)
        return
    event = words.outcome(target.classes[rated])
    yield words("result_auc", event=event, **figures)
    yield words("result_ks", event=event, gap=round(100 * scores.ks), ks=words.fixed(scores.ks, 2))


def evidence_section(words: Wording, measures: Measures) -> Iterator[Block]:
    model, found = words.model, results(words.model)
    if not found:
        return
    yield Heading(words("evidence"))
    if len(found) > 1:
        yield Paragraph(words("evidence_lead"))
    yield results_grid(words)
    if not measures.has_values:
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
        given = [words("given_outcome", outcome=words.outcome(each)) for each in model.outcomes]
        rows = [[name, *map(words.count, row)] for name, row in zip(names, matrix, strict=True)]
        return Grid([words("actual"), *given], rows, [1] * (1 + len(given)), 1)
    rows = []
    for at, (name, row) in enumerate(zip(names, matrix, strict=True)):
        share = row[at] / sum(row) if any(row) else None
        rows.append([name, words.count(sum(row)), words.count(row[at]), words.percent(share)])
    return Grid([*map(words, ("actual", "cases", "correct", "share"))], rows, [3, 1, 1, 1], 1)


def results_grid(words: Wording) -> Grid:
    """A figure that no sample has is left out."""
    cells = [_cells(words, result) for result in results(words.model)]
    header = [name for name in cells[0] if any(own[name] != "–" for own in cells)]
    rows = [[own[name] for name in header] for own in cells]
    return Grid(header, rows, [2] + [1] * (len(header) - 1), 1)


def _cells(words: Wording, result: Result) -> dict[str, str]:
    scores = result.scores
    return {
        "": words.sample(result.sample),
        words("cases"): words.count(scores.rows),
        words("correct"): words.percent(None if words.model.target.decisions else scores.accuracy),
        "AUC": words.fixed(scores.auc, 2),
        "Gini": words.fixed(None if scores.auc is None else 2 * scores.auc - 1, 2),
        "KS": words.fixed(scores.ks, 2),
        words("error"): words.estimate(scores.error),
        words("error_without"): words.estimate(scores.spread),
    }
