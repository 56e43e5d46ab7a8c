"""What drives a sum of trees."""

import numpy as np

from treecompile.ir.bodies import Ensemble
from treecompile.ir.model import RuleSet
from treecompile.rules.means import counted_weights, node_means


def influence(model: RuleSet, ensemble: Ensemble) -> list[tuple[str, float]]:
    """Each column's share of how far the splits move a row's score, the largest first.

    Leaves weigh as their rows do or, with no figures, all alike.
    """
    means = node_means(model, ensemble, counted_weights(model))
    moved = np.bincount(means.columns, means.weights * np.abs(means.moves).sum(1)).tolist()
    total, parts = sum(moved), zip(model.tested, moved, strict=False)
    shares = [(column.name, part / total) for column, part in parts if part]
    return sorted(shares, key=lambda pair: -pair[1])
