"""The one figure that a reader follows for each rule: a class's rate, a confidence or a mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from treecompile.document.wording import Wording
from treecompile.ir.model import Evidence
from treecompile.ir.schema import Label
from treecompile.rules.figures import RuleFigures, figures, rated_class, severities, wilson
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
    def __init__(
        self, words: Wording, samples: Mapping[str, Evidence], expected: Sequence[float | None] = ()
    ) -> None:
        self.words, model = words, words.model
        self.rated, self.is_mean = rated_class(model), not model.target.classes
        self.by_sample = {name: self._of(evidence) for name, evidence in samples.items()}
        self.has_values = any(m.value is not None for own in self.by_sample.values() for m in own)
        self.goes_by_rate = goes_by_rate(model)
        self.shows_support = not model.target.decisions and not self.goes_by_rate
        self.expected = expected  # the rates that made the decisions, if not the counted ones
        if self.rated is None:
            self.rated_name, kind, hits = "", "mean" if self.is_mean else "confidence", "correct"
        else:
            self.rated_name = words.outcome(model.target.classes[self.rated])
            kind, hits = "rate", "events"
        self.name = words(kind, event=self.rated_name)
        self.hits_name = words(hits, event=self.rated_name)
        self.expected_name = words("expected_rate", event=self.rated_name)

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
        has_no_order = self.is_mean or (len(model.outcomes) > 2 and not model.target.bounds)
        levels = None if has_no_order else severities(model)
        if levels is None or None in levels:
            places = {outcome: at for at, outcome in enumerate(model.outcomes)}
            return [_PALETTE[places.get(rule.then, 0) % len(_PALETTE)] for rule in model.rules]
        worst = len(model.target.bounds) or 1
        beside_bands = model.target.decisions[worst + 1 :] if model.target.bounds else ()

        def colour(then: Label | None, level: float | None) -> str:
            if then in beside_bands:
                return _UNRANKED
            if level == worst:
                return _ADVERSE
            return _MIDDLING if level else _MILD

        return [colour(rule.then, level) for rule, level in zip(model.rules, levels, strict=True)]

    def _of(self, evidence: Evidence) -> list[Measure]:
        rows, counts, rated = evidence.rows, evidence.counts, self.rated
        average = 0 if counts is None or rated is None else counts[:, rated].sum() / rows

        def measure(rule: int, each: RuleFigures) -> Measure:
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


def rule_measures(words: Wording) -> Measures:
    """Of a policy, in each of its samples."""
    model = words.model
    are_apart = model.target.bounds and not is_as_counted(model)
    return Measures(words, model.evidence, expected_rates(model) if are_apart else ())
