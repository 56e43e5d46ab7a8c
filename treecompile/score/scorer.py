"""Scoring a table: which rule each row reaches, and what follows from that."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treecompile.data.table import Table
from treecompile.ir.model import EXP_LIMIT, Ensemble, Floats, Link, RuleSet
from treecompile.ir.simplify import by_outcome
from treecompile.kernels import in_parallel
from treecompile.score.program import Nodes, compile_program
from treecompile.score.walk import BLOCK, Batch, walk

_BATCH_CELLS = 2**18  # the columns in use are copied in batches that stay in the cache
_WORTH_MERGING = 2_000  # rows for each rule
_BATCH_LEAVES = 2**24
_NO_FLOATS = np.empty((0, 0))
_NO_INTS = np.empty((0, 0), np.int32)


class Scorer:
    def __init__(self, model: RuleSet) -> None:
        self.model = model
        self.program = compile_program(model)

    def leaves_by_tree(self, table: Table) -> Iterator[NDArray[np.int32]]:
        """For each tree, the leaf that each row reaches, as an index into the model's rules."""
        nodes, size = self.program.nodes, max(1, _BATCH_LEAVES // max(1, table.rows))
        for start in range(0, len(nodes.roots), size):
            some = nodes.of_trees(slice(start, start + size))
            leaves = np.empty((len(some.roots), table.rows), np.int32)
            self._walk(some, table, _NO_FLOATS, _NO_INTS, leaves, _NO_FLOATS)
            yield from leaves

    def rule_indices(self, table: Table) -> NDArray[np.int32]:
        self.model.policy("A rule for each row")
        return next(self.leaves_by_tree(table))

    def predict(self, table: Table) -> NDArray[Any]:
        body, classes = self.model.body, self.model.target.classes
        if not isinstance(body, Ensemble):
            merged = self._merged if table.rows > _WORTH_MERGING * len(body.rules) else self
            return merged.outcomes.take(merged.rule_indices(table))
        if (target := self.model.target).bounds:
            rate = self.probabilities(table)[:, classes.index(target.event)]
            return np.asarray(as_array(target.decisions)[(rate[:, None] < target.bounds).sum(1)])
        scores = self._scores(body, table)
        if not classes:
            return _linked(body.link, scores)[0]  # type: ignore[no-any-return]
        winners = (scores[0] > body.cut) * 1 if len(scores) == 1 else scores.argmax(0)
        return np.asarray(as_array(classes)[winners])

    def probabilities(self, table: Table) -> Floats:
        body = self.model.body
        if self.model.estimator is not self.model:
            return self._estimator.probabilities(table)
        if not isinstance(body, Ensemble):
            return np.array([rule.probabilities for rule in body.rules])[self.rule_indices(table)]
        shares = _linked(body.link, self._scores(body, table))
        return np.column_stack([1 - shares[0], shares[0]]) if len(shares) == 1 else shares.T

    @cached_property
    def _merged(self) -> "Scorer":
        return Scorer(by_outcome(self.model))

    @cached_property
    def _estimator(self) -> "Scorer":
        return Scorer(self.model.estimator)

    @cached_property
    def outcomes(self) -> NDArray[Any]:
        outcomes = [rule.then for rule in self.model.rules]
        return as_array(outcomes) if self.model.target.classes else np.array(outcomes, np.float64)

    @cached_property
    def ids(self) -> NDArray[Any]:
        return as_array([rule.id for rule in self.model.rules])

    def _scores(self, ensemble: Ensemble, table: Table) -> Floats:
        (values, spans), nodes = self._leaf_values, self.program.nodes
        sums = np.repeat(np.array(ensemble.base)[:, None], table.rows, axis=1)
        for group in ensemble.groups:
            trees = slice(group.start, group.stop)
            part = np.zeros_like(sums) if group.start else sums
            self._walk(nodes.of_trees(trees), table, values, spans[trees], _NO_INTS, part)
            if group.start:
                sums += part
        sums *= ensemble.scale
        sums /= ensemble.divisor
        return sums

    @cached_property
    def _leaf_values(self) -> tuple[Floats, NDArray[np.int32]]:
        """Width x nodes, and for each tree the span of scores that it adds to."""
        ensemble = self.model.body
        assert isinstance(ensemble, Ensemble)
        widths = np.array([values.shape[1] for values in ensemble.values])
        spans = np.column_stack([ensemble.first_score, widths + ensemble.first_score])
        return ensemble.padded_values[self.program.nodes.leaf].T.copy(), spans.astype(np.int32)

    def _walk(
        self, nodes: Nodes, table: Table, values: Any, spans: Any, leaves: Any, sums: Any
    ) -> None:
        numeric = [table.cells[name].values for name in self.program.numbers]
        coded = []
        for coder in self.program.coders:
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


def _linked(link: Link, scores: Floats) -> Any:
    def exp(powers: Floats) -> Any:
        return np.exp(np.clip(powers, -EXP_LIMIT, EXP_LIMIT))

    if link == "logistic":
        return 1 / (1 + exp(-scores))
    if link == "softmax":
        odds = exp(scores - scores.max(0))
        return odds / odds.sum(0)
    if link == "square":
        return scores * np.abs(scores)
    return exp(scores) if link == "exp" else scores
