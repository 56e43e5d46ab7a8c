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
    covered = evidence.covered if evidence else np.ones(model.rule_count)
    moved: dict[str, float] = defaultdict(float)
    for tree, values, span in zip(ensemble.trees, ensemble.values, model.tree_spans, strict=True):
        rows = tree.totals(covered[span, None])
        means = tree.totals(covered[span, None] * values) / np.maximum(rows, 1)
        means[tree.leaves] = values
        for node, children in reversed(tree.children().items()):
            moves = rows[children] * np.abs(means[children] - means[node])
            moved[tree.edge(children[0]).column] += float(moves.sum())
    total = sum(moved.values())
    shares = [(name, part / total) for name, part in moved.items() if part]
    return sorted(shares, key=lambda pair: -pair[1])
