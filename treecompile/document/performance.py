"""How well a model does, in plain words and as a table. Rows that it has not seen come first."""

from collections.abc import Iterator

from treecompile.document.blocks import Grid, Paragraph
from treecompile.document.wording import Wording
from treecompile.ir.summaries import Scores
from treecompile.rules.figures import rated_class
from treecompile.rules.results import Result, is_as_trained, results


def in_words(words: Wording, found: list[Result]) -> Iterator[Paragraph]:
    """The leading result and, beside it, what the development rows would have promised."""
    lead, last = found[0], found[-1]
    sentences = [*_sentences(words, lead.scores)]
    if last is not lead and last.sample == "development":
        sentences += _promised(words, last.scores)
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


def _promised(words: Wording, scores: Scores) -> Iterator[str]:
    if scores.error is not None:
        yield words("promised_error", error=words.estimate(scores.error))
    elif scores.auc is not None:
        yield words("promised_auc", auc=words.fixed(scores.auc, 2))


def results_grid(words: Wording) -> Grid:
    found = results(words.model)
    header = ["", *_cells(words, found[0].scores)]
    rows = [[words.sample(each.sample), *_cells(words, each.scores).values()] for each in found]
    shown = [at for at in range(len(header)) if any(row[at] != "–" for row in rows)]
    rows = [[row[at] for at in shown] for row in rows]
    return Grid([header[at] for at in shown], rows, [2] + [1] * (len(shown) - 1), 1)


def _cells(words: Wording, scores: Scores) -> dict[str, str]:
    accuracy = None if words.model.target.decisions else scores.accuracy
    return {
        words("cases"): words.count(scores.rows),
        words("correct"): words.percent(accuracy),
        "AUC": words.fixed(scores.auc, 2),
        "Gini": words.fixed(None if scores.auc is None else 2 * scores.auc - 1, 2),
        "KS": words.fixed(scores.ks, 2),
        words("error"): words.estimate(scores.error),
        words("error_without"): words.estimate(scores.spread),
    }
