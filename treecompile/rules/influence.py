"""What drives a sum of trees."""

from collections import defaultdict

import numpy as np

from treecompile.ir.bodies import Ensemble
from treecompile.ir.model import RuleSet


def influence(model: RuleSet, ensemble: Ensemble) -> list[tuple[str, float]]:
    """Each column's share of how far the splits move a row's score, the largest first.

    Leaves weigh as their rows do or, with no figures, all alike.
    """
    evidence = model.current_evidence
    rows = iter((evidence.covered if evidence else np.ones(model.rule_count)).tolist())
    moved: dict[str, float] = defaultdict(float)
    for tree, values in zip(ensemble.trees, ensemble.values, strict=True):
        weight = dict(zip(tree.leaves, rows, strict=False))
        mean = dict(zip(tree.leaves, values.tolist(), strict=True))
        for node, children in reversed(tree.children().items()):
            weight[node] = sum(weight[child] for child in children)
            columns = zip(
                *([weight[child] * value for value in mean[child]] for child in children),
                strict=True,
            )
            mean[node] = [sum(column) / (weight[node] or 1) for column in columns]
            moved[tree.edge(children[0]).column] += sum(
                weight[child] * abs(a - b)
                for child in children
                for a, b in zip(mean[child], mean[node], strict=True)
            )
    total = sum(moved.values())
    return sorted(
        ((name, part / total) for name, part in moved.items() if part), key=lambda pair: -pair[1]
    )
