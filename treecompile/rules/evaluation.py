"""How well a model does on a table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from treecompile.data.table import Table
from treecompile.ir.bodies import Policy
from treecompile.ir.head import Floats
from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.summaries import Grouping
from treecompile.rules.groups import group_records
from treecompile.rules.measure import measure, target_values
from treecompile.rules.performance import ranking
from treecompile.rules.table import records
from treecompile.score.scorer import Scorer


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The figures of the other task, and those that cannot be known, are None."""

    rows: int
    rules: pd.DataFrame
    accuracy: float | None = None
    confusion: pd.DataFrame | None = None  # a row for each true class
    auc: float | None = None  # with more than two classes, the mean of each against the rest
    ks: float | None = None  # for two classes
    rmse: float | None = None
    mae: float | None = None
    sse: float | None = None
    r2: float | None = None
    groups: pd.DataFrame | None = None  # with `by`, a row for each group
    grouping: Grouping | None = None  # the counts behind those

    @property
    def gini(self) -> float | None:
        return None if self.auc is None else 2 * self.auc - 1

    def scores(self) -> dict[str, float]:
        names = ("accuracy", "auc", "gini", "ks", "rmse", "mae", "sse", "r2")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def to_dict(self) -> dict[str, Any]:
        result: dict[str, Any] = {"rows": self.rows, **self.scores()}
        if self.confusion is not None:
            result["confusion"] = self.confusion.rename(index=str, columns=str).to_dict("index")
        if self.groups is not None:
            result["groups"] = self.groups.to_dict("records")
        return result | {"rules": self.rules.to_dict("records")}


def rule_frame(table: list[dict[str, Any]]) -> pd.DataFrame:
    """Records as a DataFrame, in which an absent figure is NaN."""
    frame = pd.DataFrame(table)
    others = frame.columns[3:].difference(["covers", "confidence_in"])
    figures = [name for name in others if frame[name].dtype == object]
    return frame.astype(dict.fromkeys(figures, float))


def with_groups(model: RuleSet, evaluation: Evaluation, grouping: Grouping) -> Evaluation:
    table = pd.DataFrame(group_records(model, grouping), dtype=object)
    kinds = dict.fromkeys(table.columns[2:], float) | {"rows": int}
    return replace(evaluation, groups=table.astype(kinds), grouping=grouping)


def evaluate(scorer: Scorer, table: Table) -> Evaluation:
    """`table` has a target in every row."""
    model, y = scorer.model, target_values(table, scorer.model.target)
    evidence = measure(scorer, table) if isinstance(model.body, Policy) else None
    if not model.target.classes:
        errors = scorer.predict(table) - y
        spread = float(y.var()) * len(y) if y.min() < y.max() else 0
        return of_numbers(
            model, evidence, len(y), float(errors @ errors), float(np.abs(errors).sum()), spread
        )
    if evidence and (not model.has_probabilities or model.estimator is model):
        return of_rules(model, evidence)
    predicted = pd.Index(model.outcomes).get_indexer(pd.Index(scorer.predict(table)))
    counts = (y[:, None] == np.arange(len(model.target.classes))).view(np.int8)
    return of_classes(model, evidence, predicted, counts, scorer.probabilities(table))


def of_numbers(
    model: RuleSet, evidence: Evidence | None, rows: int, sse: float, distance: float, spread: float
) -> Evaluation:
    """From the sums of squared and absolute errors, and of squared distances from the mean."""
    rmse, r2 = (sse / rows) ** 0.5, 1 - sse / spread if spread > 0 else None
    return Evaluation(rows, _rules(model, evidence), rmse=rmse, mae=distance / rows, sse=sse, r2=r2)


def of_rules(model: RuleSet, evidence: Evidence) -> Evaluation:
    predicted = np.array([model.outcomes.index(rule.then) for rule in model.rules])
    has_shares = all(rule.probabilities for rule in model.rules)
    shares = np.array([rule.probabilities for rule in model.rules]) if has_shares else None
    return of_classes(model, evidence, predicted, evidence.counts, shares)


def of_classes(
    model: RuleSet, evidence: Evidence | None, predicted: Any, counts: Any, shares: Floats | None
) -> Evaluation:
    """From groups of rows: each group's outcome, its count of each class, and its probabilities."""
    classes, outcomes = model.target.classes, model.outcomes
    matrix = np.array([np.bincount(predicted, own, len(outcomes)) for own in counts.T]).astype(
        np.int64
    )
    confusion = pd.DataFrame(
        matrix, pd.Index(classes, name="actual"), pd.Index(outcomes, name="predicted")
    )
    auc, ks = (None, None) if shares is None else ranking(shares, counts)
    accuracy = (
        float(matrix.trace() / matrix.sum())
        if outcomes[: len(classes)] == classes and not model.target.decisions
        else None
    )
    return Evaluation(int(matrix.sum()), _rules(model, evidence), accuracy, confusion, auc, ks)


def _rules(model: RuleSet, evidence: Evidence | None) -> pd.DataFrame:
    return rule_frame(records(model, {model.current: evidence}) if evidence else [])
