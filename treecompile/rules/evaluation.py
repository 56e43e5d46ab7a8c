"""How well a model does on a table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from treecompile.data.table import Table
from treecompile.ir.model import Floats, Policy
from treecompile.rules.measure import measure, target_values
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
    rmse: float | None = None
    mae: float | None = None
    sse: float | None = None
    r2: float | None = None

    def scores(self) -> dict[str, float]:
        names = ("accuracy", "auc", "rmse", "mae", "sse", "r2")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def to_dict(self) -> dict[str, Any]:
        result: dict[str, Any] = {"rows": self.rows, **self.scores()}
        if self.confusion is not None:
            result["confusion"] = self.confusion.rename(index=str, columns=str).to_dict("index")
        return result | {"rules": self.rules.to_dict("records")}


def rule_frame(table: list[dict[str, Any]]) -> pd.DataFrame:
    """Records as a DataFrame, in which an absent figure is NaN."""
    frame = pd.DataFrame(table)
    figures = [name for name in frame.columns[3:] if frame[name].dtype == object]
    return frame.astype(dict.fromkeys(figures, float))


def evaluate(scorer: Scorer, table: Table) -> Evaluation:
    """`table` has a target in every row."""
    model, y = scorer.model, target_values(table, scorer.model.target)
    is_policy = isinstance(model.body, Policy)
    rules = rule_frame(records(model, {"development": measure(scorer, table)}) if is_policy else [])
    predicted, classes = scorer.predict(table), list(model.target.classes)
    if not classes:
        errors = predicted - y
        sse, spread = float(errors @ errors), float(y.var()) * len(y)
        rmse, mae = (sse / len(y)) ** 0.5, float(np.abs(errors).mean())
        r2 = 1 - sse / spread if y.min() < y.max() else None
        return Evaluation(len(y), rules, rmse=rmse, mae=mae, sse=sse, r2=r2)
    pairs = y.astype(int) * len(classes) + pd.Index(classes).get_indexer(pd.Index(predicted))
    counts = np.bincount(pairs, minlength=len(classes) ** 2).reshape(len(classes), -1)
    confusion = pd.DataFrame(
        counts, pd.Index(classes, name="actual"), pd.Index(classes, name="predicted")
    )
    shares, present = scorer.probabilities(table), np.flatnonzero(counts.sum(1))
    areas = [_auc(shares[:, label], y == label) for label in present if len(present) > 1]
    auc = float(np.mean(areas[-1:] if len(classes) == 2 else areas)) if areas else None
    return Evaluation(len(y), rules, float(counts.trace() / len(y)), confusion, auc)


def _auc(scores: Floats, is_event: Any) -> float:
    """The chance that an event outscores a non-event, with a tie counting half."""
    events, others = np.sort(scores[is_event]), np.sort(scores[~is_event])
    beaten = np.searchsorted(others, events, "left") + np.searchsorted(others, events, "right")
    return float(beaten.sum() / (2 * len(events) * len(others)))
