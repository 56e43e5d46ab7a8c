"""How much each column matters to a model."""

import numpy as np

from treecompile.ir.bodies import Ensemble, Policy
from treecompile.ir.head import Floats
from treecompile.ir.model import RuleSet
from treecompile.rules.figures import error_sums
from treecompile.rules.means import counted_weights, node_means


def importances(model: RuleSet) -> dict[str, float]:
    """Each column's share, the largest first. They are all 0 only if no split changes anything."""
    body = model.body
    found = _of_policy(model, body) if isinstance(body, Policy) else _of_sum(model, body.pooled())
    total = sum(found.values()) or 1
    shares = {name: found.get(name, 0.0) / total for name in model.columns}
    return dict(sorted(shares.items(), key=lambda pair: -pair[1]))


def strengths(model: RuleSet) -> Floats:
    """For each rule of a policy, the squared error that it saves over one rule for all the rows."""
    sums = _sums(model)
    return _spread(sums, sums.sum(0))


def _of_policy(model: RuleSet, policy: Policy) -> dict[str, float]:
    """The fall in Gini impurity or squared error. A listed rule is split off from the rest."""
    sums, tree, listed = _sums(model), policy.tree, len(policy.listed)
    falls = dict.fromkeys(model.columns, 0.0)
    onwards = sums[::-1].cumsum(0)[::-1]  # of each rule and all later ones
    for rule, boxes in enumerate(policy.listed):
        fall = float(_spread(np.array([sums[rule], onwards[rule + 1]]), onwards[rule]).sum())
        names = {name for box in boxes for name in box}
        for name in names:
            falls[name] += fall / len(names)
    totals = tree.totals(sums[listed:])
    for node, children in tree.children().items():
        falls[tree.edge(children[0]).column] += float(_spread(totals[children], totals[node]).sum())
    return falls


def _sums(model: RuleSet) -> Floats:
    """For each rule: its rows, and its sum of the target or of each class.

    With no labelled sample, what the rules predict stands for the target.
    """
    evidence = model.current_evidence
    if evidence and evidence.has_outcomes:
        return np.delete(error_sums(evidence), 1, axis=1)
    if not model.target.classes:
        values = np.nan_to_num(np.array([[rule.then] for rule in model.rules], float))
    elif all(rule.probabilities for rule in model.rules):
        values = np.array([rule.probabilities for rule in model.rules])
    else:
        values = np.equal.outer(model.outcome_indices, range(len(model.outcomes)))
    rows = counted_weights(model)
    return np.column_stack([rows, rows[:, None] * values])


def _spread(parts: Floats, whole: Floats) -> Floats:
    """Each part's rows, times the squared distance of its mean from the whole's."""
    means = parts[:, 1:] / np.maximum(parts[:, :1], 1)
    return np.asarray(parts[:, 0] * ((means - whole[1:] / max(whole[0], 1)) ** 2).sum(1))


def _of_sum(model: RuleSet, ensemble: Ensemble) -> dict[str, float]:
    """How far the splits move a row's score. Leaves weigh as their rows do, or else all alike."""
    means = node_means(model, ensemble, counted_weights(model))
    moved = np.bincount(means.columns, means.weights * np.abs(means.moves).sum(1)).tolist()
    return {column.name: part for column, part in zip(model.tested, moved, strict=False)}
