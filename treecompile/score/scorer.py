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
from treecompile.kernels import in_parallel
from treecompile.score.nodes import Nodes, flat_model
from treecompile.score.walk import BLOCK, Batch, walk

_BATCH_CELLS = 2**18  # the columns in use are copied in batches that stay in the cache
_WORTH_MERGING = 2_000  # rows for each rule
_BATCH_LEAVES = 2**24
_NO_FLOATS = np.empty((0, 0))
_NO_INTS = np.empty((0, 0), np.int32)


def scorer_for(model: RuleSet) -> "Scorer":
    body = model.body
    return EnsembleScorer(model, body) if isinstance(body, Ensemble) else PolicyScorer(model)


class Scorer(ABC):
    def __init__(self, model: RuleSet) -> None:
        self.model, self.flat = model, flat_model(model)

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
            some = nodes.of_trees(slice(start, start + size))
            leaves = np.empty((len(some.roots), table.rows), np.int32)
            self._walk(some, table, _NO_FLOATS, _NO_INTS, leaves, _NO_FLOATS)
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

    def _walk(
        self, nodes: Nodes, table: Table, values: Any, spans: Any, leaves: Any, sums: Any
    ) -> None:
        numeric = [table.cells[name].values for name in self.flat.numbers]
        coded = []
        for coder in self.flat.coders:
            own, read = table.cells[coder.column], self.model.readers.get(coder.column)
            coded.append((own.values, coder.encoder(own, read)))
        # The odd size keeps the columns from sharing cache sets.
        size = max(2048, _BATCH_CELLS // (len(numeric) + len(coded) + 1)) // BLOCK * BLOCK + 24

        def task(first: int, last: int) -> None:
            numbers = _aligned(len(numeric) or 1, min(size, last - first), np.float64)
            cells = np.zeros((len(coded) + 1, numbers.shape[1]), np.uint32)
            scratch = _aligned(2, BLOCK, np.uint32)
            for start in range(first, last, size):
                rows = min(size, last - start)
                for row, column in zip(numbers, numeric, strict=False):
                    row[:rows] = column[start : start + rows]
                for row, (column, encode) in zip(cells[1:], coded, strict=True):
                    row[:rows] = encode(column[start : start + rows])
                batch = Batch(start, rows, numbers, cells, scratch)
                walk(nodes, batch, values, spans, leaves, sums)

        in_parallel(task, table.rows, work=table.rows * len(nodes.roots))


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
        scores, outcomes = self._scores(table), self.model.outcomes
        if not outcomes:
            return {"prediction": self.head.linked(scores)[0]}, slice(None)
        return {"prediction": as_array(outcomes)}, self.head.choices(scores, self.model.target)

    def probabilities(self, table: Table) -> Floats:
        self.model.check_probabilities()
        return np.asarray(self.head.probabilities(self._scores(table)).T)

    def _scores(self, table: Table) -> Floats:
        (values, spans), nodes = self._leaf_values, self.flat.nodes
        sums = np.repeat(np.array(self.ensemble.base)[:, None], table.rows, axis=1)
        for group in self.ensemble.groups:
            trees = slice(group.start, group.stop)
            part = np.zeros_like(sums) if group.start else sums
            self._walk(nodes.of_trees(trees), table, values, spans[trees], _NO_INTS, part)
            if group.start:
                sums += part
        return np.asarray(self.head.scores(sums))

    @cached_property
    def _leaf_values(self) -> tuple[Floats, NDArray[np.int32]]:
        """Width x nodes, and for each tree the span of scores that it adds to."""
        ensemble = self.ensemble
        widths = np.array([values.shape[1] for values in ensemble.values])
        spans = np.column_stack([ensemble.first_score, widths + ensemble.first_score])
        return ensemble.padded_values[self.flat.nodes.leaf].T.copy(), spans.astype(np.int32)


def _aligned(rows: int, width: int, dtype: Any) -> Any:
    """Zeros, with each row at the start of a cache line, so that no vector load straddles two."""
    line = 64 // np.dtype(dtype).itemsize
    width += -width % line
    room = np.zeros(rows * width + line, dtype)
    start = -room.ctypes.data % 64 // room.itemsize
    return room[start : start + rows * width].reshape(rows, width)


def as_array(labels: Any) -> NDArray[Any]:
    """Labels in an array that keeps their type. Text is held as Python strings."""
    return np.array(labels, object if any(isinstance(label, str) for label in labels) else None)
