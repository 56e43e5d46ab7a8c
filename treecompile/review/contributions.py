"""An ensemble's score for each row, shared out among the columns along the paths that it takes."""

import numpy as np
import pandas as pd

from treecompile.data.table import Table
from treecompile.errors import TreecompileError
from treecompile.ir.bodies import Ensemble
from treecompile.ir.schema import Label
from treecompile.rules.bearings import score_matrix
from treecompile.rules.edits import find_label
from treecompile.rules.figures import event_of
from treecompile.rules.means import Indices, node_means, training_weights
from treecompile.score.paths import batches, paths_of, totals
from treecompile.score.scorer import Scorer


def contributions(scorer: Scorer, table: Table, of_class: Label | None) -> pd.DataFrame:
    model, ensemble = scorer.model, scorer.model.body
    if not isinstance(ensemble, Ensemble):
        raise TreecompileError(
            "Contributions need a sum of trees. For the reasons of one tree or list, use explain."
        )
    matrix = score_matrix(ensemble)
    means = node_means(model, ensemble, training_weights(model, ensemble)).combined(matrix)
    moves = means.moves
    paths = paths_of(means.leaves, means.parents, means.columns, moves, means.scores)
    bases = np.array(ensemble.base) @ matrix
    for root, first in zip(means.roots, means.scores, strict=True):
        bases[first : first + moves.shape[1]] += means.values[root]

    names, chosen = list(model.columns), _chosen_class(scorer, of_class)
    tested = [names.index(column.name) for column in model.tested]
    shared = np.zeros((len(names) + 1, table.rows))
    for rows, batch in batches(scorer, table):
        scores = _scores(scorer, batch, chosen if len(bases) > 1 else 0)
        shared[tested, rows] = totals(scorer, batch, paths, scores).T
        shared[-1, rows] = bases[scores]
    if chosen == 0 and len(bases) == 1:  # the one score is the second class's
        np.subtract(0, shared, out=shared)
    base = "base"
    while base in names:
        base += "_"
    return pd.DataFrame(shared.T, columns=[*names, base], copy=False)


def _chosen_class(scorer: Scorer, of_class: Label | None) -> int | None:
    classes = scorer.model.target.classes
    if of_class is None:
        return 1 if len(classes) == 2 else event_of(scorer.model)
    if not classes:
        raise TreecompileError("A model that predicts a number has no classes.")
    return classes.index(find_label("class", of_class, classes))


def _scores(scorer: Scorer, table: Table, chosen: int | None) -> Indices:
    """With no class chosen there is no event, so a row's outcome is its class."""
    if chosen is None:
        return np.asarray(scorer.main_outputs(table)[1], np.intp)
    return np.full(table.rows, chosen, np.intp)
