"""The one figure that a reader follows for each rule: a class's rate, a confidence or a mean."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from treecompile.document.wording import Wording
from treecompile.ir.bodies import Policy
from treecompile.ir.model import Evidence
from treecompile.rules.figures import Figures, figures, rated_class, severities, wilson
from treecompile.rules.rates import expected_rates, goes_by_rate, is_as_counted

# No green, amber or red, which a reader would take for a verdict.
_PALETTE = ("#1f6f8b", "#5b4b8a", "#555f66", "#2f5fc4", "#8e3f9e", "#17324d", "#6b5d52", "#6a6fb5")
_MILD, _MIDDLING, _ADVERSE, _UNRANKED = "#2e7d4f", "#a86a00", "#b3261e", "#555f66"


@dataclass(frozen=True)
class Measure:
    rows: int
    share: float
    hits: int | None = None
    value: float | None = None
    low: float | None = None
    high: float | None = None
    extra: float | None = None  # times the average or, for a mean, the SD


class Measures:
    def __init__(self, words: Wording) -> None:
        self.words, model = words, words.model
        self.rated, self.is_mean = rated_class(model), not model.target.classes
        samples = model.evidence if isinstance(model.body, Policy) else {}
        self.by_sample = {name: self._of(evidence) for name, evidence in samples.items()}
        self.has_values = any(
            m.value is not None for sample in self.by_sample.values() for m in sample
        )
        name = "" if self.rated is None else words.outcome(model.target.classes[self.rated])
        self.rated_name = name
        kind = "mean" if self.is_mean else "confidence" if self.rated is None else "rate"
        self.name = words(kind, event=name)
        self.hits_name = words("correct" if self.rated is None else "events", event=name)
        self.goes_by_rate = goes_by_rate(model)
        # The rates that made the decisions, where those are not the counted ones.
        is_banded = model.target.bounds and isinstance(model.body, Policy)
        self.expected = expected_rates(model) if is_banded and not is_as_counted(model) else []
        self.expected_name = words("expected_rate", event=name)

    def format(self, value: float | None, decimals: int = 1) -> str:
        return self.words.rounded(value) if self.is_mean else self.words.rate(value, decimals)

    def with_range(self, measure: Measure) -> str:
        if measure.low is None:
            return self.format(measure.value)
        low, high = self.format(measure.low, 0), self.format(measure.high, 0)
        return self.words("with_range", value=self.format(measure.value), low=low, high=high)

    def colours(self) -> list[str]:
        """For each rule: green to red where it is known which outcome is adverse."""
        model = self.words.model
        levels = (
            None
            if self.is_mean or (len(model.outcomes) > 2 and not model.target.bounds)
            else severities(model)
        )
        if levels is None or None in levels:
            places = {outcome: at for at, outcome in enumerate(model.outcomes)}
            return [_PALETTE[places.get(rule.then, 0) % len(_PALETTE)] for rule in model.rules]
        worst = len(model.target.bounds) or 1
        beside_bands = model.target.decisions[worst + 1 :] if model.target.bounds else ()
        colours = [_ADVERSE if at == worst else _MIDDLING if at else _MILD for at in levels]
        return [
            _UNRANKED if rule.then in beside_bands else colour
            for rule, colour in zip(model.rules, colours, strict=True)
        ]

    def _of(self, evidence: Evidence) -> list[Measure]:
        rows, counts, rated = evidence.rows, evidence.counts, self.rated
        average = 0 if counts is None or rated is None else counts[:, rated].sum() / rows

        def measure(rule: int, each: Figures) -> Measure:
            size = each.covered or 0
            of_rule = partial(Measure, size, size / rows)
            if self.is_mean:
                return of_rule(None, each.mean, each.low, each.high, each.sd)
            if counts is None or rated is None or not size:
                return of_rule(each.correct, each.confidence, each.low, each.high, each.lift)
            hits = int(counts[rule, rated])
            lift = float(hits / size / average) if average else None
            return of_rule(hits, hits / size, *wilson(hits, size), lift)

        return [measure(*each) for each in enumerate(figures(self.words.model, evidence))]


def sheet_columns(words: Wording) -> Iterator[tuple[str, tuple[list[Any], str]]]:
    """The figures beside the decision table of a workbook: each heading, its values and style."""
    model, measures = words.model, Measures(words)
    if measures.expected:
        yield measures.expected_name, (measures.expected, "share")
    for name, sample in measures.by_sample.items():
        columns: dict[str, tuple[list[Any], str]] = {}
        own = figures(model, model.evidence[name])
        columns[words("cases")] = [measure.rows for measure in sample], "count"
        if model.evidence[name].has_outcomes:
            if not model.target.decisions and not measures.goes_by_rate:
                columns[words("support")] = [each.support for each in own], "share"
                if not measures.is_mean:
                    columns[words("confidence")] = [each.confidence for each in own], "share"
            style = "number" if measures.is_mean else "share"
            columns[measures.name] = [measure.value for measure in sample], style
        for heading, column in columns.items():
            yield words("in_sample", figure=heading, sample=words.sample(name)), column
