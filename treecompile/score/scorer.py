"""Scoring a table: which rule each row reaches, and what follows from that."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treecompile.data.table import Table
from treecompile.ir.bodies import Ensemble
from treecompile.ir.head import Floats
from treecompile.ir.model import RuleSet
from treecompile.ir.simplify import by_outcome
from treecompile.score.nodes import flat_model
from treecompile.score.running import KernelRunner
from treecompile.score.walk import Results

_WORTH_MERGING = 2_000  # rows for each rule
_BATCH_LEAVES = 2**24


def scorer_for(model: RuleSet) -> "Scorer":
    body = model.body
    return EnsembleScorer(model, body) if isinstance(body, Ensemble) else PolicyScorer(model)


class Scorer(ABC):
    def __init__(self, model: RuleSet) -> None:
        self.model, self.flat = model, flat_model(model)
        self.runner = KernelRunner(model, self.flat)

    def predict(self, table: Table) -> NDArray[Any]:
        values, places = self.main_outputs(table)
        return np.asarray(values["prediction"][places])

    @abstractmethod
    def main_outputs(self, table: Table) -> tuple[dict[str, NDArray[Any]], Any]:
        """The values that each can have, and an index of every row's among them."""

    @abstractmethod
    def probabilities(self, table: Table) -> Floats:
        """Rows x classes."""

    def leaves_by_tree(self, table: Table) -> Iterator[NDArray[np.int32]]:
        """For each tree, the leaf that each row reaches, as an index into the model's rules."""
        nodes, size = self.flat.nodes, max(1, _BATCH_LEAVES // max(1, table.rows))
        for start in range(0, len(nodes.roots), size):
            trees = slice(start, start + size)
            leaves = np.empty((len(nodes.roots[trees]), table.rows), np.int32)
            self.runner.run(table, trees, Results(nodes.leaf, leaves))
            yield from leaves

    def rule_indices(self, table: Table) -> NDArray[np.int32]:
        self.model.policy("A rule for each row")
        return next(self.leaves_by_tree(table))

    @cached_property
    def outcomes(self) -> NDArray[Any]:
        outcomes = [rule.then for rule in self.model.rules]
        return as_array(outcomes) if self.model.target.classes else np.array(outcomes, np.float64)

    @cached_property
    def ids(self) -> NDArray[Any]:
        return as_array([rule.id for rule in self.model.rules])


class PolicyScorer(Scorer):
    def predict(self, table: Table) -> NDArray[Any]:
        merged = self._merged if table.rows > _WORTH_MERGING * self.model.rule_count else self
        return merged.outcomes.take(merged.rule_indices(table))

    def main_outputs(self, table: Table) -> tuple[dict[str, NDArray[Any]], Any]:
        return {"prediction": self.outcomes, "rule_id": self.ids}, self.rule_indices(table)

    def probabilities(self, table: Table) -> Floats:
        own = self if self.model.estimator is self.model else self._estimator
        return np.array([rule.probabilities for rule in own.model.rules])[own.rule_indices(table)]

    @cached_property
    def _merged(self) -> Scorer:
        return PolicyScorer(by_outcome(self.model))

    @cached_property
    def _estimator(self) -> Scorer:
        return PolicyScorer(self.model.estimator)


class EnsembleScorer(Scorer):
    def __init__(self, model: RuleSet, ensemble: Ensemble) -> None:
        super().__init__(model)
        self.ensemble, self.head = ensemble, ensemble.head

    def main_outputs(self, table: Table) -> tuple[dict[str, NDArray[Any]], Any]:
        scores, outcomes = self.scores(table), self.model.outcomes
        if not outcomes:
            return {"prediction": self.head.linked(scores)[0]}, slice(None)
        return {"prediction": as_array(outcomes)}, self.head.choices(scores, self.model.target)

    def probabilities(self, table: Table) -> Floats:
        self.model.check_probabilities()
        return np.asarray(self.head.probabilities(self.scores(table)).T)

    def scores(self, table: Table) -> Floats:
        (values, spans), base = self._leaf_values, np.array(self.ensemble.base, np.float64)
        sums = np.zeros((len(base), table.rows))
        results = Results(self.flat.nodes.leaf, values=values, spans=spans, base=base, sums=sums)
        self.runner.run(table, slice(None), results)
        return np.asarray(self.head.scores(sums))

    @cached_property
    def _leaf_values(self) -> tuple[Floats, NDArray[np.int32]]:
        """Width x nodes, and for each tree the span of scores that it adds to."""
        ensemble = self.ensemble
        widths = np.array([values.shape[1] for values in ensemble.values])
        spans = np.column_stack([ensemble.first_score, widths + ensemble.first_score])
        return ensemble.padded_values[self.flat.nodes.leaf].T.copy(), spans.astype(np.int32)


def as_array(labels: Any) -> NDArray[Any]:
    """Labels in an array that keeps their type. Text is held as Python strings."""
    return np.array(labels, object if any(isinstance(label, str) for label in labels) else None)
