"""Which of the data's labels each of a booster's numbered classes stands for."""

import math
from collections.abc import Sequence
from itertools import combinations
from statistics import NormalDist

import numpy as np
import pandas as pd

from treecompile.data.table import Cells, Table
from treecompile.errors import TreecompileError, log, some
from treecompile.ir.head import Floats
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Label, natural
from treecompile.score.scorer import scorer_for

_RISK = 1e-4  # that chance alone orders any two classes
_MOSTLY = 0.75

# For a class, the model's probabilities on the rows whose label is taken to be that class.
Groups = dict[int, Floats]


def matched_labels(model: RuleSet, table: Table) -> Sequence[Label]:
    """`table` has a target in every row."""
    cells, numbers = table.cells[model.target.name], model.target.classes
    values, shares = np.unique(cells.values), scorer_for(model).probabilities(table)
    labels = [cells.label(value) for value in values]
    groups = [shares[cells.values == value] for value in values]
    bound = -NormalDist().inv_cdf(_RISK / (len(numbers) * (len(numbers) - 1)))

    def unsettled(cause: str) -> TreecompileError:
        return TreecompileError(
            f"The model numbers its {len(numbers)} classes from 0, and {model.target.name!r} has "
            f"{some(labels)}. {cause} Give the label of each class in order, with --classes "
            "(in Python, classes=[...])."
        )

    if set(labels) <= set(numbers):  # False and True are 0 and 1 to every library
        as_numbered = {int(label): own for label, own in zip(labels, groups, strict=True)}
        if _least_lead(as_numbered) < -bound:
            raise unsettled("Its scores show that these labels are not its numbers.")
        # 1 and 2 may be two of 0, 1, 2, or the first two of 1, 2, 3.
        if len(labels) < len(numbers) and not _are_predicted(as_numbered, bound):
            raise unsettled("Its scores do not show that these labels are its numbers.")
        return labels if cells.kind == "boolean" else numbers

    if len(labels) != len(numbers):
        raise unsettled("They cannot be paired.")
    likeliest = np.array([own.mean(0) for own in groups]).argmax(0).tolist()
    matched = {number: groups[place] for number, place in enumerate(likeliest)}
    if len(set(likeliest)) < len(numbers) or _least_lead(matched) < bound:
        raise unsettled("Its scores on these rows do not show which is which.")
    classes = [labels[place] for place in likeliest]
    log.warning("By their scores on the data, the model's classes are %s.", some(classes))
    return classes


def _least_lead(groups: Groups) -> float:
    """Of any two classes, the odds of the first should be higher on its rows than on the other's.

    Odds are compared, and not predictions, so that a class's rarity does not count against it.
    """
    logs = {number: np.log(np.maximum(shares, 1e-300)) for number, shares in groups.items()}
    leads = []
    for first, second in combinations(groups, 2):
        log_odds = [logs[own][:, first] - logs[own][:, second] for own in (first, second)]
        leads.append(_lead(*log_odds))
    return min(leads, default=0.0)


def _lead(first: Floats, second: Floats) -> float:
    """By how many standard errors the first sample outranks the second: Mann and Whitney's z."""
    count = len(first) + len(second)
    ranks = pd.Series(np.concatenate([first, second])).rank().to_numpy() - (count + 1) / 2
    variance = len(first) * len(second) / (count - 1) * np.mean(ranks**2)
    return float(ranks[: len(first)].sum() / np.sqrt(variance)) if variance else 0.0


def _are_predicted(groups: Groups, bound: float) -> bool:
    """Whether each label is the model's own prediction for clearly most of its rows."""
    if len(groups) == 1:  # a weak model predicts its commonest class for any rows
        return False
    for number, shares in groups.items():
        hits, rows = np.count_nonzero(shares.argmax(1) == number), len(shares)
        if hits < _MOSTLY * rows + bound * math.sqrt(_MOSTLY * (1 - _MOSTLY) * rows):
            return False
    return True


def typed_like(cells: Cells, labels: Sequence[Label]) -> list[Label]:
    """A command line gives labels as text, where the target may hold numbers or booleans."""

    def typed(label: Label) -> Label:
        if not isinstance(label, str) or cells.kind not in ("number", "boolean"):
            return label
        try:
            number = float({"false": "0", "true": "1"}.get(label.lower(), label))
        except ValueError:
            raise TreecompileError(
                f"The class {label!r} cannot be a label of the target, which holds "
                f"{cells.label(cells.values[0])!r}."
            ) from None
        return natural(cells.kind, number)

    return [typed(label) for label in labels]
