"""The appendix: the fields, exact estimates, the terms that were used, and how it was made."""

from collections.abc import Iterator, Mapping, Sequence

from treecompile.document.blocks import Block, Bullets, Grid, Heading, Paragraph
from treecompile.document.measures import Measures
from treecompile.document.wording import Wording
from treecompile.errors import visible
from treecompile.ir.schema import Column
from treecompile.rules.reason_words import ReasonWords, has_reason_words
from treecompile.rules.results import results

Verified = Sequence[tuple[str, int]]  # what was run, and on how many rows


def appendix(words: Wording, measures: Measures, verified: Verified) -> Iterator[Block]:
    yield Heading(words("appendix"))
    yield Heading(words("fields"), 2)
    yield _fields(words)
    yield from _reason_words(words)
    yield from _exact_estimates(words)
    yield Heading(words("definitions"), 2)
    yield Bullets([words(f"define_{term}") for term in _terms(words, measures)])
    if words.model.origin:
        rows = [
            [words.catalogue.get(f"setting_{name}", visible(name)), _setting(words, value)]
            for name, value in words.model.origin.items()
            if name != "digest"
        ]
        yield Heading(words("settings"), 2)
        yield Grid([], rows, [1, 2])
    yield Heading(words("verified"), 2)
    runs = [words("verified_on", name=name, rows=rows) for name, rows in verified]
    yield Bullets(runs or [words("not_verified")])


def _fields(words: Wording) -> Grid:
    rows = []
    for column in words.model.used:
        kind = words(f"type_{column.kind}")
        if column.unit:
            kind += f" ({visible(column.unit)})"
        levels = words("separator").join(_level(words, column, level) for level in column.levels)
        blanks = words.percent(column.blanks)
        source = visible(column.formula or column.name)
        rows.append([words.field(column), source, kind, levels or "–", blanks])
    header = [*map(words, ("field", "column", "type", "known_values", "blank_share"))]
    return Grid(header, rows, [4, 4, 3, 8, 3], 4)


def _level(words: Wording, column: Column, level: str | float) -> str:
    shown = words.value(column, level)
    return f"{shown} ({visible(str(level))})" if str(level) in column.value_names else shown


def _reason_words(words: Wording) -> Iterator[Block]:
    model, rows = words.model, []
    if not has_reason_words(model):
        return
    worded, width = ReasonWords(model.columns.values()), 4 if model.has_reason_codes else 3
    for column in model.tested:
        cases = {"value": False, "blank": True} if column.blank_reason else {"any": False}
        # With no words of its own, a tree gives the rule's condition.
        plain = "–" if model.body.deciding_rules else column.label or column.name
        for case, is_blank in cases.items():
            text, code = map(visible, worded.of(column, is_blank, plain))
            rows.append([words.field(column), words(f"reason_for_{case}"), text, code][:width])
    header = [*map(words, ("field", "reason_for", "reason_text", "reason_code"))]
    yield Heading(words("reason_words"), 2)
    yield Paragraph(words("reason_words_lead"))
    yield Grid(header[:width], rows, [4, 3, 9, 2][:width])


def _exact_estimates(words: Wording) -> Iterator[Block]:
    rules = words.model.body.deciding_rules
    if any(words.short_outcome(rule.then) != words.outcome(rule.then) for rule in rules):
        rows = [[rule.id, words.outcome(rule.then)] for rule in rules]
        yield Heading(words("exact_estimates"), 2)
        yield Paragraph(words("exact_estimates_lead"))
        yield Grid([words("rule"), words("then")], rows, [1, 3], 1)


def _terms(words: Wording, measures: Measures) -> list[str]:
    model, found = words.model, results(words.model)
    has_means = measures.has_values and measures.is_mean
    has_rates = measures.has_values and not measures.is_mean
    is_used = {
        "samples": measures.by_sample,
        "folds": model.cross_validation,
        "support": has_rates and measures.shows_support,
        "confidence": has_rates and not measures.goes_by_rate,
        "support_number": has_means,
        "spread": has_means,
        "error": found and measures.is_mean,
        "expected": measures.expected,
        "times": has_rates,
        "range": measures.has_values,
        "auc": any(result.scores.auc is not None for result in found),
        "ks": any(result.scores.ks is not None for result in found),
        "fingerprint": True,
    }
    return [term for term, used in is_used.items() if used]


def _setting(words: Wording, value: object) -> str:
    if isinstance(value, Mapping):
        return "\n".join(f"{visible(str(k))}: {_setting(words, v)}" for k, v in value.items())
    if isinstance(value, list | tuple):
        return words("separator").join(_setting(words, each) for each in value)
    if isinstance(value, bool):
        return words("true" if value else "false")
    return words.exact(value) if isinstance(value, int | float) else visible(str(value))
