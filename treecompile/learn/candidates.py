"""Every split that the root could take, with its score, as a textbook would tabulate them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from treecompile.errors import TreecompileError
from treecompile.ir.conditions import Condition, Ranges, with_missing
from treecompile.ir.special import together
from treecompile.ir.spelling import one_of
from treecompile.kernels import kernel
from treecompile.learn.arrays import Floats, Mask, Stats, recentred, weights_of
from treecompile.learn.features import STAND_INS
from treecompile.learn.freeze import conditions_of, with_final_cuts
from treecompile.learn.grow import Grower
from treecompile.learn.in_memory import MemoryGrower
from treecompile.learn.options import Options
from treecompile.learn.outline import Outline
from treecompile.learn.sample import prepare
from treecompile.learn.search import criteria
from treecompile.learn.thresholds import date_cut, midpoint
from treecompile.rules.notation import clause

_MOST_LEVELS_IN_FULL = 10

Subject = TypeVar("Subject", bound=Outline)


class Candidates(NamedTuple):
    """Splits of one column, all with the same number of branches."""

    texts: list[str]
    stats: Stats  # splits x branches x stats
    thresholds: Floats | float = np.nan
    boundary: Mask | bool = False


def splits(data: Any, target: str, given: Mapping[str, Any]) -> pd.DataFrame:
    return candidate_table(prepare(data, target, options_of_search(given))[0], MemoryGrower)


def options_of_search(given: Mapping[str, Any]) -> Options:
    return Options.checked({**given, "prune": "none"})


def candidate_table(sample: Subject, grower_for: Callable[[Subject], Grower]) -> pd.DataFrame:
    frames = []
    for feature in sample.features:
        grower = grower_for(replace(sample, features=[feature]))
        frames += [_scored(grower, found) for found in _candidates(grower) if found.texts]
    if not frames:
        raise TreecompileError("No column can be split: each has a single value.")
    table = pd.concat(frames).drop_duplicates(["column", "split"], ignore_index=True)
    table.attrs["lowest_is_best"] = sample.options.criterion == "gini"
    table.insert(5, "best", best_of(table))
    return table


def best_of(table: pd.DataFrame) -> Mask:
    scores = table["score"]
    best = scores.min() if table.attrs["lowest_is_best"] else scores.max()
    return np.isclose(scores, best, rtol=1e-9, atol=0)


def _candidates(grower: Grower) -> Iterator[Candidates]:
    feature, options = grower.sample.features[0], grower.options
    is_binned = grower.sample.bins(feature) > 0
    if feature.column.special:
        yield from _with_codes(grower)
    elif options.branching == "multiway" and (feature.scale != "numeric" or is_binned):
        yield from _growers_choice(grower)
    elif feature.scale != "nominal":
        yield from _cuts(grower)
    else:
        yield from _subsets(grower)
        if len(feature.levels) > _MOST_LEVELS_IN_FULL:
            yield from _growers_choice(grower)


def _with_codes(grower: Grower) -> Iterator[Candidates]:
    """Each code by itself, and each cut with the codes where the best split has them."""
    sample, grown = grower.sample, grower.split_of(grower.rows)
    if not grown.children(0):
        return
    feature, first = sample.features[0], conditions_of(grown, 0, sample)[0]
    column, (values, stats) = feature.column, grower.rows.by_value(feature)
    on_left = [code for code in column.special if code in first]
    yield from _cuts(grower, on_left)
    for code, stand_in in zip(column.special, STAND_INS, strict=False):
        for own in stats[values == stand_in]:
            text = clause(Ranges.points(column.name, [code]), column)
            yield Candidates([text], np.array([[own, stats.sum(0) - own]]))
    yield from _growers_choice(grower)


def _cuts(grower: Grower, codes_on_left: Sequence[float] = ()) -> Iterator[Candidates]:
    (feature,), edges = grower.sample.features, grower.edges.get(0)
    (values, stats), column = grower.rows.by_value(feature), feature.column
    total, blanks = stats.sum(0), stats[np.isnan(values)]
    stand_ins = [STAND_INS[column.special.index(code)] for code in codes_on_left]
    of_codes, is_number = stats[np.isin(values, stand_ins)].sum(0), values < STAND_INS[0]
    known, stats = values[is_number], stats[is_number]
    places, cuts = np.arange(len(known) - 1), midpoint(known[:-1], known[1:])
    if edges is not None:
        cuts = np.append(edges, np.inf)[np.searchsorted(edges, known[:-1])]  # each value's next
        places, cuts = places[cuts < known[1:]], cuts[cuts < known[1:]]
    elif column.kind == "date":
        cuts = np.array([*map(date_cut, known[:-1], known[1:])])
    left = stats.cumsum(0)[places] + of_codes
    classes_beside = np.count_nonzero(stats[places] + stats[places + 1], axis=1)
    boundary = classes_beside > 1 if grower.sample.classes else False
    thresholds = cuts if feature.scale == "numeric" and column.kind == "number" else np.nan

    def lower(cut: float) -> Condition:
        if feature.scale == "numeric":
            return together(Ranges.span(column.name, None, cut), codes_on_left, column)
        return one_of(column, list(feature.levels[: int(cut) + 1]))

    for missing in (False, True) if len(blanks) else (False,):
        texts = [clause(with_missing(lower(cut), missing), column) for cut in cuts.tolist()]
        side = left + blanks[0] if missing else left
        yield Candidates(texts, np.stack([side, total - side], 1), thresholds, boundary)
    if len(blanks) and len(known):
        yield Candidates([f"{column.name} is missing"], np.array([[blanks[0], total - blanks[0]]]))


def _subsets(grower: Grower) -> Iterator[Candidates]:
    """Every subset or, where there are too many, each category against the rest."""
    (feature,) = grower.sample.features
    values, stats = grower.rows.by_value(feature)
    count = len(values)
    sizes = range(1, count // 2 + 1 if len(feature.levels) <= _MOST_LEVELS_IN_FULL else 2)
    sides = [
        list(side)
        for size in sizes
        for side in combinations(range(count), size)
        if 2 * size < count or (2 * size == count and side[0] == 0)
    ]
    if feature.has_rest:  # which no condition can name
        sides = [side for side in sides if len(feature.levels) - 1 not in values[side]]

    def text(side: list[int]) -> str:
        codes = values[side]
        levels = [feature.levels[int(code)] for code in codes[~np.isnan(codes)]]
        return clause(one_of(feature.column, levels, len(levels) < len(side)), feature.column)

    left = np.array([stats[side].sum(0) for side in sides]).reshape(len(sides), stats.shape[1])
    yield Candidates([*map(text, sides)], np.stack([left, stats.sum(0) - left], 1))


def _growers_choice(grower: Grower) -> Iterator[Candidates]:
    sample, grown = grower.sample, with_final_cuts(grower.split_of(grower.rows), grower)
    if not (children := grown.children(0)):
        return
    stats = grown.stats[children]
    if not sample.classes:  # from each branch's own mean to the root's
        stats = recentred(stats, grower.rows.summary.mean - grown.mean[children])
    column = sample.features[0].column
    texts = [clause(test, column, brief=True) for test in conditions_of(grown, 0, sample)]
    yield Candidates([" | ".join(texts)], stats[None])


def _scored(grower: Grower, found: Candidates) -> pd.DataFrame:
    sample, scores = grower.sample, np.empty(len(found.texts))
    _score(grower.splitter.judge, np.ascontiguousarray(found.stats), found.stats[0].sum(0), scores)
    weight = weights_of(found.stats, sample.classes > 0)
    by_branch = {"rows": weight.astype(int) if sample.options.weights is None else weight}
    if not sample.classes:
        shift = found.stats[..., 1] / weight
        mean = grower.rows.summary.mean + shift
        sd = np.sqrt(np.maximum(found.stats[..., 2] / weight - shift**2, 0))
        by_branch |= {"mean": mean, "sd": sd, "cv": sd / np.where(mean, np.abs(mean), np.nan)}
    return pd.DataFrame(
        {
            "column": sample.features[0].column.name,
            "split": found.texts,
            "threshold": found.thresholds,
            "score": scores,
            "boundary": found.boundary,
            **{name: [*map(tuple, figures.tolist())] for name, figures in by_branch.items()},
        }
    )


@kernel
def _score(judge: criteria.Judge, stats: Stats, total: Stats, out: Floats) -> None:
    before, weight = criteria.impurity(judge, total), criteria.weight_of(judge, total)
    for index in range(len(out)):
        gain = criteria.gain_of(judge, stats[index], total, before)
        figure = before - gain if judge.criterion == criteria.GINI else gain
        out[index] = max(figure, 0.0) / (1 if judge.criterion == criteria.SSE else weight)
