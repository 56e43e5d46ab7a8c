"""Recording how a sample's inputs and scores are spread, which `monitor` later compares with."""

import numpy as np
from msgspec.structs import replace as changed

from treecompile.data.table import Table
from treecompile.ir.head import Floats
from treecompile.ir.model import Counts, RuleSet
from treecompile.ir.profile import Histogram, ScoreProfile
from treecompile.rules.figures import rated_class
from treecompile.rules.histograms import LARGEST, histogram, inner_cuts
from treecompile.score.scorer import Scorer

MOST_CLASSES_FOLLOWED = 10
_MOST_ROWS = 10_000  # these give any share to within a point
_MOST_MIXED = 4_000
_DIGITS = 8


def input_profiles(model: RuleSet, as_read: Table) -> tuple[Histogram, ...]:
    """`as_read` is the model's current sample, in the rules' own spellings."""
    rows = _some_rows(as_read, np.random.default_rng(0))
    return tuple(histogram(model, c, as_read.cells[c.name].take(rows)) for c in model.inputs)


def score_profiles(model: RuleSet, scorer: Scorer, table: Table) -> tuple[ScoreProfile, ...]:
    random = np.random.default_rng(0)
    rows = _some_rows(table, random)

    def scores_at(picks: list[Counts], size: int) -> Floats:
        pairs = zip(model.inputs, picks, strict=True)
        cells = {column.name: table.cells[column.name].take(own) for column, own in pairs}
        return scores_of(scorer, Table(table.name, size, cells)).clip(-LARGEST, LARGEST)

    real, mixed = scores_at([rows] * len(model.inputs), len(rows)), None
    if model.current == "development":
        # A model is surer of the rows that it was fitted on than it will be of new ones.
        # Rows that take half of their cells from other rows show how much so.
        own = random.choice(rows, _MOST_MIXED)
        swaps = [random.random(len(own)) < 0.5 for _ in model.inputs]
        picks = [np.where(swap, random.choice(rows, len(own)), own) for swap in swaps]
        mixed = scores_at(picks, len(own))
    return tuple(_score_profile(at, real, mixed) for at in followed(model))


def _some_rows(table: Table, random: np.random.Generator) -> Counts:
    if table.rows <= _MOST_ROWS:
        return np.arange(table.rows)
    return random.choice(table.rows, _MOST_ROWS, replace=False)


def followed(model: RuleSet) -> list[int | None]:
    """The classes whose probabilities are watched, or None for an estimate."""
    classes = len(model.target.classes)
    if classes == 2:  # one tells all
        rated = rated_class(model)
        return [1 if rated is None else rated]
    return [*range(min(classes, MOST_CLASSES_FOLLOWED))] if classes else [None]


def scores_of(scorer: Scorer, table: Table) -> Floats:
    """Rows x classes, or one column of estimates."""
    if scorer.model.target.classes:
        return scorer.probabilities(table)
    return scorer.predict(table)[:, None]


def _score_profile(of_class: int | None, real: Floats, mixed: Floats | None) -> ScoreProfile:
    scores = real[:, of_class or 0]
    cuts, mean, sd = inner_cuts(scores), _short(scores.mean()), _short(scores.std())

    def counts(values: Floats) -> tuple[int, ...]:
        places = np.searchsorted(cuts, values, "right")
        return tuple(np.bincount(places, minlength=len(cuts) + 1).tolist())

    profile = ScoreProfile(of_class=of_class, mean=mean, sd=sd, cuts=cuts, counts=counts(scores))
    if mixed is None:
        return profile
    others = mixed[:, of_class or 0]
    return changed(profile, mixed_mean=_short(others.mean()), mixed_counts=counts(others))


def _short(number: float) -> float:
    """The last digits of an exponential differ from one machine to the next."""
    return float(f"{number:.{_DIGITS}g}")
