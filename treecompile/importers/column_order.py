"""Whether the data contradicts the order in which a model's unnamed columns are bound."""

import math
from itertools import combinations

import numpy as np
import pandas as pd

from treecompile.data.table import Table
from treecompile.errors import some
from treecompile.importers.binding import unsettled_columns
from treecompile.importers.foreign import Foreign
from treecompile.importers.traces import Observed, Traces, is_of_another_kind, traces_in
from treecompile.ir.head import Floats
from treecompile.ir.model import RuleSet
from treecompile.score.scorer import Scorer, scorer_for

_MOST_COLUMNS = 120  # that are compared each with each
_MOST_ROWS = 2_000
_MOST_WALKS = 20_000_000  # rows x trees x swaps
_MOST_SWAPS = 500
_DRIFT = 0.2  # misfit that each column of later data may have, beside that of sampling
_EXACTNESS = 0.5  # its weight beside misfit
_STRANGE = 0.5  # misfit that is too much for most of the columns to have
_SIGNIFICANT = 4.5  # standard errors
_LEAST_GAIN = 0.2  # in skill. A small model may gain a little from any column.


def check_kinds(model: RuleSet, table: Table) -> None:
    for column in model.inputs:
        cells = table.cells.get(column.name)
        if cells and is_of_another_kind(cells, column.kind == "text"):
            needed = "text" if column.kind == "text" else "numbers"
            raise unsettled_columns(f"The one in the place of {column.name!r} needs {needed}.")


def check_order(model: RuleSet, foreign: Foreign, table: Table, target: str | None) -> None:
    """Refuse to take the table's columns in order if its values or its target contradict that."""
    traces = traces_in(foreign)
    names = [name for name in model.columns if name in table.cells]
    if not table.rows or not names:
        return
    observed = {name: Observed(table.cells[name]) for name in names}
    own = {name: traces[name].misfit(observed[name]) for name in names}
    names = sorted(names, key=lambda name: -own[name])[:_MOST_COLUMNS]
    costs = _costs([traces[name] for name in names], [observed[name] for name in names])
    allowance = _DRIFT + 1 / math.sqrt(table.rows)
    if _has_cheaper_order(costs + allowance):
        worst, better = np.unravel_index(costs.argmin(), costs.shape)
        raise unsettled_columns(
            f"The one in the place of {names[worst]!r} fits {names[better]!r} far better."
        )
    tested = [name for name in own if traces[name].is_tested]
    strangers = [name for name in tested if own[name] > _STRANGE + allowance]
    if 2 * len(strangers) > len(tested):
        raise unsettled_columns(f"Their splits do not fit the values of {some(strangers, 4)}.")
    if target and (pair := _better_swapped(model, table, target, names, costs)):
        raise unsettled_columns(
            f"It predicts {target!r} far better with {pair[0]!r} and {pair[1]!r} swapped."
        )


def _costs(traces: list[Traces], columns: list[Observed]) -> Floats:
    """How much worse each of the model's columns fits each of the table's than it fits its own."""
    costs = np.array([[own.misfit(each) for each in columns] for own in traces])
    costs -= _EXACTNESS * np.array([[own.exactness(each) for each in columns] for own in traces])
    costs -= costs.diagonal().copy()[:, None]
    return costs


def _has_cheaper_order(costs: Floats) -> bool:
    """Whether some columns gain by changing places in a ring: Floyd and Warshall's search.

    A column that has drifted may look like another, but that other seldom looks like it.
    """
    for via in range(len(costs)):
        costs = np.minimum(costs, costs[:, [via]] + costs[[via]])
        if (costs.diagonal() < 0).any():
            return True
    return False


def _better_swapped(
    model: RuleSet, table: Table, target: str, names: list[str], costs: Floats
) -> tuple[str, str] | None:
    """Columns of like values can be told apart only by how well the model then predicts."""
    table = table.take(~table.cells[target].missing)
    table = table.take(slice(None, None, table.rows // _MOST_ROWS + 1))
    if not table.rows:
        return None
    tested, cells = {column.name for column in model.inputs}, table.cells
    swap_costs = costs + costs.T
    pairs = [
        (names[a], names[b])
        for a, b in sorted(combinations(range(len(names)), 2), key=lambda pair: swap_costs[pair])
        if cells[names[a]].kind == cells[names[b]].kind and tested & {names[a], names[b]}
    ]
    scorer = scorer_for(model)
    skill = _skill(scorer, table, target)
    budget = min(_MOST_SWAPS, _MOST_WALKS // (table.rows * len(model.body.trees)) + 1)
    for first, second in pairs[:budget]:
        swapped = table.with_cells({first: cells[second], second: cells[first]})
        gain = _skill(scorer, swapped, target) - skill
        if gain > max(_SIGNIFICANT * math.sqrt(2 / table.rows), _LEAST_GAIN):
            return first, second
    return None


def _skill(scorer: Scorer, table: Table, target: str) -> float:
    """Fisher's z of the rank correlation of scores with the target. It needs no class labels."""
    truth = table.cells[target].values
    spread = table.rows**3 / 12  # of ranks with no ties, so that ties earn nothing
    middle = (table.rows + 1) / 2
    if scorer.model.target.classes:
        scores = pd.DataFrame(scorer.probabilities(table)).rank().to_numpy() - middle
        _, labels, counts = np.unique(truth, return_inverse=True, return_counts=True)
        between = sum((np.bincount(labels, own) ** 2 / counts).sum() for own in scores.T)
        correlation = math.sqrt(between / (spread * scores.shape[1]))
    else:
        ours, theirs = (pd.Series(each).rank() - middle for each in (scorer.predict(table), truth))
        correlation = float(ours @ theirs) / spread
    return math.atanh(min(max(correlation, 0), 0.99))
