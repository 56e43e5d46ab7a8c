"""The reasons of each row of a table, from a policy or from an ensemble."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treecompile.data.table import Table
from treecompile.ir.bodies import Ensemble
from treecompile.ir.head import Floats
from treecompile.ir.model import RuleSet
from treecompile.rules.pushes import Pushes, pushes_of
from treecompile.rules.reason_words import MOST_REASONS, Reason, joined, listed, reason_outputs
from treecompile.rules.variants import by_variant, variants
from treecompile.score.derived import with_derived
from treecompile.score.paths import Paths, batches, paths_of, totals
from treecompile.score.scorer import Scorer, scorer_for


class RowReasons(NamedTuple):
    lists: Sequence[Sequence[Reason]]  # those that rows have
    places: NDArray[Any]  # each row's among them

    def listed(self, output: str) -> NDArray[Any]:
        return self._by_row([listed(own, output) for own in self.lists])

    def joined(self, output: str) -> NDArray[Any]:
        return self._by_row([joined(own, output) for own in self.lists])

    def _by_row(self, values: list[Any]) -> NDArray[Any]:
        return np.fromiter(values, object, len(values)).take(self.places)


def reason_finder(scorer: Scorer) -> Callable[[Table], RowReasons]:
    model = scorer.model
    if isinstance(model.body, Ensemble):
        pushes = pushes_of(model, model.body)
        means = pushes.means
        paths = paths_of(means.leaves, means.parents, means.columns, means.moves, means.scores)
        return partial(_of_ensemble, scorer, pushes, paths)
    found = variants(model)
    finer, lists = by_variant(model, found), [each.reasons for each in found]
    own = scorer if finer is model else scorer_for(finer)
    return lambda table: RowReasons(lists, own.rule_indices(table))


def reason_texts(scorer: Scorer) -> Callable[[Table], dict[str, NDArray[Any]]]:
    """It gives the reasons as SQL does: one text or None for each row, and any codes apart."""
    find, outputs = reason_finder(scorer), reason_outputs(scorer.model)

    def texts(table: Table) -> dict[str, NDArray[Any]]:
        found = find(table)
        return {output: found.joined(output) for output in outputs}

    return texts


def _of_ensemble(scorer: Scorer, pushes: Pushes, paths: Paths, table: Table) -> RowReasons:
    model, aims = scorer.model, np.array(pushes.aims, np.intp)
    ranked = np.full((table.rows, MOST_REASONS), -1, np.int32)
    for rows, batch in batches(scorer, table) if pushes.reasons else ():
        outcomes = scorer.main_outputs(batch)[1] if model.outcomes else np.zeros(batch.rows, int)
        scores, signs = aims[outcomes].T.copy()
        by_column = totals(scorer, batch, paths, scores) * signs[:, None]
        ranked[rows] = _strongest(_strengths(model, pushes, batch, by_column))
    places = np.zeros(table.rows, np.int64)
    for column in ranked.T:
        places = pd.factorize(places * (len(pushes.reasons) + 1) + column + 1)[0]
    distinct = np.empty((places.max(initial=-1) + 1, MOST_REASONS), np.int32)
    distinct[places] = ranked
    lists = [[pushes.reasons[at] for at in own if at >= 0] for own in distinct.tolist()]
    return RowReasons(lists, places)


def _strengths(model: RuleSet, pushes: Pushes, table: Table, by_column: Floats) -> Floats:
    """Rows x reasons."""
    if pushes.of_values == pushes.of_blanks == list(range(len(model.tested))):
        return by_column
    strengths = np.zeros((table.rows, len(pushes.reasons)))
    table, rows = with_derived(table, model.formulas), np.arange(table.rows)
    for at, column in enumerate(model.tested):
        is_blank = _is_blank(model, table, column.name)
        reasons = np.where(is_blank, pushes.of_blanks[at], pushes.of_values[at])
        strengths[rows, reasons] += by_column[:, at]
    return strengths


def _is_blank(model: RuleSet, table: Table, name: str) -> NDArray[Any]:
    cells = table.cells[name]
    if name not in model.readers:
        return cells.missing
    by_code = [model.readers[name](level) is None for level in cells.levels]
    return np.asarray(np.array([*by_code, True])[cells.values])


def _strongest(strengths: Floats) -> NDArray[Any]:
    """Rows x ranks: the place of each reason, or -1. It uses up the strengths."""
    rows, ranks = np.arange(len(strengths)), []
    for _ in range(MOST_REASONS):
        best = strengths.argmax(1)
        ranks.append(np.where(strengths[rows, best] > 0, best, -1))
        strengths[rows, best] = 0
    return np.column_stack(ranks)
