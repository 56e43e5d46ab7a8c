"""An ensemble in SQL: its scores as sums of CASE expressions, with no more added than is needed."""

from typing import NamedTuple

from treecompile.emit.folding import estimate
from treecompile.emit.layout import tree_steps
from treecompile.emit.sql.cases import SLACK, Cases
from treecompile.emit.sql.links import output_formulas
from treecompile.ir.bodies import Ensemble
from treecompile.ir.model import RuleSet

Columns = dict[str, str]  # name to SQL

_MARGIN = "    "
_PLUS = f"\n{_MARGIN}+ "
_LONG_SUM = 16
_FIRST_COUNT = 0.75  # the share of a forest's trees after which most votes are settled


class _Halfway(NamedTuple):
    """Two scores add up to nearly the same in every row, so the second mostly settles it alone."""

    low: float  # below this, its sum has lost
    high: float  # above this, its sum has won


class Sums:
    """In a SELECT with subqueries, a value that is used twice is kept in one of `stages`."""

    def __init__(self, model: RuleSet, cases: Cases) -> None:
        assert isinstance(model.body, Ensemble)
        self.model, self.ensemble = model, model.body
        self.cases, self.terms, self.dialect = cases, cases.terms, cases.terms.dialect
        self.is_staged = self.terms.helpers is not None
        self.stages: dict[str, Columns] = {}

    def columns(self, outputs: list[str]) -> Columns:
        model, ensemble = self.model, self.ensemble
        if outputs == ["prediction"] and not model.target.bounds:
            if len(ensemble.base) == 2 and (self.is_staged or _are_votes(ensemble)):
                return {"prediction": self._by_second_score()}
            if self.dialect.takes_shortcuts and (quick := estimate(model)):
                return {"prediction": self._by_estimate(quick)}
        count, sums = len(ensemble.base), []
        for first in range(0, count, self._width):
            own = range(first, min(first + self._width, count))
            total = self._kept("scores_", f"sum__{first + 1}", self._sum(ensemble, own))
            sums += [total + f"[{at}]" * (len(own) > 1) for at in range(len(own))]
        return output_formulas(model, ensemble, outputs, self.terms, [*map(self._scaled, sums)])

    @property
    def _width(self) -> int:
        """How many scores one sum carries."""
        return (
            2 if self.is_staged and self.dialect.pair and self.ensemble.adds_to_every_score else 1
        )

    def _by_estimate(self, quick: Ensemble) -> str:
        ensemble, one = self.ensemble, range(1)
        score = self._scaled(self._kept("scores_", "estimate__", self._sum(quick, one)))
        exact = self.terms.exceeds(self._scaled(self._sum(ensemble, one)), ensemble.head.cut)
        low, high = ensemble.head.cut - ensemble.margin, ensemble.head.cut + ensemble.margin
        return self._choice(score, low, high, exact)

    def _by_second_score(self) -> str:
        """The first class wins a tie. Only near one is its own score needed."""
        ensemble, first, second = self.ensemble, range(1), range(1, 2)
        totals = [values.sum(1) for values in ensemble.values]
        low, high = (
            (sum(ensemble.base) + sum(float(end(each)) for each in totals)) / 2
            for end in (min, max)
        )
        margin = ensemble.margin * ensemble.head.divisor / ensemble.head.scale
        halfway = _Halfway(low - margin, high + margin)
        if _are_votes(ensemble):
            return self._choice(self._count(second, halfway), None, high)
        if self._width == 2:
            both = self._count(range(2), halfway)
            against, total = f"{both}[0]", f"{both}[1]"
        else:
            total, against = self._count(second, halfway), self._sum(ensemble, first)
        return self._choice(total, *halfway, f"{self._scaled(against)} < {self._scaled(total)}")

    def _count(self, scores: range, halfway: _Halfway) -> str:
        """The second class's sum. Once the vote is settled, a constant stands for the rest."""
        ensemble, double = self.ensemble, self.terms.double
        trees = range(len(ensemble.trees))
        if not (self.is_staged and self.dialect.takes_shortcuts and _can_stop_early(ensemble)):
            return self._kept("scores_", "sum__2", self._sum(ensemble, scores))
        stop = round(_FIRST_COUNT * len(trees))
        start = self._literal([ensemble.base[score] for score in scores])
        early = self._whole([start, *self._addends(ensemble, trees[:stop], scores)])
        early = self._kept("first_count_", "early__2", early)
        least, most = (
            sum(float(end(values[:, 1])) for values in ensemble.values[stop:]) for end in (min, max)
        )
        doubt = halfway.high - halfway.low  # covers the rounding of these bounds
        low, high = double(halfway.low - most - doubt), double(halfway.high - least + doubt)
        late = self._whole([early, *self._addends(ensemble, trees[stop:], scores)])
        return self._kept(
            "scores_",
            "sum__2",
            f"CASE WHEN {early}{'[1]' * (len(scores) > 1)} BETWEEN {low} AND {high} THEN {late} "
            f"ELSE {early} + {self._literal([least] * len(scores))} END",
        )

    def _choice(self, score: str, low: float | None, high: float, between: str = "") -> str:
        first, second = map(self.terms.value, self.model.target.classes)
        arms = f"WHEN {score} > {self.terms.double(high)} THEN {second}"
        if low is not None:
            arms += f" WHEN {score} < {self.terms.double(low)} THEN {first}"
            arms += f" WHEN {between} THEN {second}"
        return f"CASE {arms} ELSE {first} END"

    def _kept(self, stage: str, name: str, sql: str) -> str:
        if not self.is_staged:
            return sql
        self.stages.setdefault(stage, {})[name] = sql
        return name

    def _scaled(self, total: str) -> str:
        ensemble, double = self.ensemble, self.terms.double
        scale = f"{double(ensemble.head.scale)} * " if ensemble.head.scale != 1 else ""
        divisor = f" / {double(ensemble.head.divisor)}" if ensemble.head.divisor != 1 else ""
        return f"({scale}{total}{divisor})" if scale or divisor else total

    def _sum(self, ensemble: Ensemble, scores: range) -> str:
        """The sum for one score or, as a pair, for two."""
        groups = [self._addends(ensemble, group, scores) for group in ensemble.groups]
        groups[0].insert(0, self._literal([ensemble.base[score] for score in scores]))
        sums = [self._whole(group) for group in groups if group]
        return sums[0] if len(sums) == 1 else f"({' + '.join(sums)})"

    def _addends(self, ensemble: Ensemble, trees: range, scores: range) -> list[str]:
        addends = []
        for index in trees:
            first, values = ensemble.first_score[index], ensemble.values[index]
            own = values[:, [at - first for at in scores if 0 <= at - first < values.shape[1]]]
            if own.any():
                results = [*map(self._literal, own.tolist())]
                steps = tree_steps(ensemble.trees[index], results, SLACK)
                addends.append(self.cases.write(steps, _MARGIN))
        return addends

    def _whole(self, addends: list[str]) -> str:
        pattern = self.dialect.long_sum if len(addends) > _LONG_SUM else "({})"
        return pattern.format(f"\n{_MARGIN}{_PLUS.join(addends)}\n{_MARGIN}")

    def _literal(self, values: list[float]) -> str:
        return self.dialect.pair.format(*values) if values[1:] else self.terms.double(*values)


def _can_stop_early(ensemble: Ensemble) -> bool:
    """Whether it is a forest. Later groups are summed apart, so there must be just one."""
    is_averaged = ensemble.head.divisor == len(ensemble.trees) >= 8
    return is_averaged and ensemble.adds_to_every_score and len(ensemble.groups) == 1


def _are_votes(ensemble: Ensemble) -> bool:
    """Whether two scores always have the same total, with no rounding."""
    return not any(ensemble.base) and all(
        v.shape[1] == 2 and ((v >= 0) & (v * 1024 % 1 == 0)).all() and (v.sum(1) == 1).all()
        for v in ensemble.values
    )
