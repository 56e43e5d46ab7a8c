"""The kernels against a slow, obvious search that tries every split at every node."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import treecompile as tc
from treecompile.learn.counts.memory import MemoryCounter
from treecompile.learn.counts.ranks import presort
from treecompile.learn.features import EncodedFeature
from treecompile.learn.in_memory import MemoryGrower
from treecompile.learn.options import Options
from treecompile.learn.sample import prepare
from treecompile.learn.search.counting import CASE_MASK, RANK_SHIFT

CLASS_CRITERIA = ["gini", "goodness", "entropy", "gain_ratio"]
LEVELS = list("abcdef")


def entropy(weights):
    shares = weights[weights > 0] / weights.sum()
    return -(shares * np.log2(shares)).sum()


def score(criterion, y, w, sides):
    sizes = np.array([w[side].sum() for side in sides])
    everyone = np.ones(len(y), bool)

    def shares(rows):
        return np.bincount(y[rows].astype(int), w[rows], 9) / w[rows].sum()

    def variance(rows):
        return np.average((y[rows] - np.average(y[rows], weights=w[rows])) ** 2, weights=w[rows])

    if criterion == "goodness":
        return 2 * (sizes / w.sum()).prod() * np.abs(shares(sides[0]) - shares(sides[1])).sum()
    impurity = {
        "gini": lambda rows: 1 - (shares(rows) ** 2).sum(),
        "sse": variance,
        "sdr": lambda rows: variance(rows) ** 0.5,
    }.get(criterion, lambda rows: entropy(shares(rows)))
    gain = impurity(everyone) - np.average([impurity(side) for side in sides], weights=sizes)
    return gain / entropy(sizes) if criterion == "gain_ratio" else gain


def binary_splits(table):
    for name, column in table.items():
        blank = column.isna().to_numpy()
        if name == "nominal":
            values = column.fillna("blank")
            for size in range(1, values.nunique()):
                yield from (
                    values.isin(side).to_numpy() for side in combinations(values.unique(), size)
                )
        else:
            for value in column.dropna().unique():
                yield from ((column <= value).to_numpy() | extra for extra in (False, blank))


def random_table(seed, criterion, classes):
    random = np.random.default_rng(seed)
    rows = 90
    table = pd.DataFrame(
        {
            "real": random.normal(size=rows),
            "tied": random.integers(0, 6, rows).astype(float),
            "nominal": random.choice(LEVELS[:5], rows),
            "ordinal": pd.Categorical(random.choice(LEVELS, rows), LEVELS[::-1], ordered=True),
        }
    )
    signal = table["real"] + (table["nominal"] < "c") + table["tied"] % 2 + random.normal(size=rows)
    y = pd.qcut(signal, classes, labels=False) if criterion in CLASS_CRITERIA else signal
    weights = random.uniform(0.1, 3, rows) if seed % 2 else np.ones(rows)
    return table.mask(random.random(table.shape) < 0.1 * (seed % 3)), y.to_numpy(), weights


def nodes_with_rows(model, table):
    """For each split, the rows of each of its branches."""
    tree, ids = model.ruleset.body.tree, model.rule_ids(table)
    rows = {leaf: ids == f"R{number}" for number, leaf in enumerate(tree.leaves, 1)}
    for node, children in reversed(tree.children().items()):
        rows[node] = np.any([rows[child] for child in children], axis=0)
        yield rows[node], [rows[child][rows[node]] for child in children]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("criterion", "classes"),
    [(c, k) for c in CLASS_CRITERIA for k in (2, 4)] + [("sse", 0), ("sdr", 0)],
)
def test_every_split_is_the_best_there_is(criterion, classes, seed):
    table, y, w = random_table(seed, criterion, classes)
    min_leaf = [1, 1, 4, 9, 2, 6][seed]
    options = {"criterion": criterion, "prune": "none", "max_depth": 3, "min_leaf": min_leaf}
    model = tc.train(table.assign(y=y), "y", weights=w, **options)
    assert len(model.rules()) > 3
    assert model.rules()["covered"].min() >= min_leaf
    for rows, sides in nodes_with_rows(model, table):
        best = max(
            score(criterion, y[rows], w[rows], [left, ~left])
            for left in binary_splits(table[rows])
            if min_leaf <= left.sum() <= rows.sum() - min_leaf
        )
        assert score(criterion, y[rows], w[rows], sides) == pytest.approx(best, abs=1e-7)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "gain_ratio", "sse", "sdr"])
def test_every_multiway_split_is_the_best_there_is(criterion):
    table, y, w = random_table(1, criterion, 3)
    table = table[["nominal", "ordinal"]].assign(other=table["tied"].astype("category"))
    model = tc.train(
        table.assign(y=y), "y", weights=w, criterion=criterion, branching="multiway", prune="none"
    )
    for rows, sides in nodes_with_rows(model, table):
        codes = [
            pd.factorize(column, use_na_sentinel=False)[0] for _, column in table[rows].items()
        ]
        best = max(
            score(criterion, y[rows], w[rows], [c == v for v in set(c)]) for c in codes if c.any()
        )
        assert score(criterion, y[rows], w[rows], sides) == pytest.approx(best, abs=1e-7)


@pytest.mark.parametrize("criterion", [*CLASS_CRITERIA, "sse", "sdr"])
def test_the_table_of_splits_has_the_obvious_scores(criterion):
    table, y, w = random_table(1, criterion, 3)
    listed = tc.splits(table.assign(y=y), "y", criterion=criterion, weights=w)["score"].to_numpy()
    scores = np.array(
        [score(criterion, y, w, [s, ~s]) for s in binary_splits(table) if 0 < s.sum() < len(y)]
    )
    if criterion == "gini":
        scores = 1 - ((np.bincount(y, w) / w.sum()) ** 2).sum() - scores
    distance = np.abs(listed[:, None] - scores * (w.sum() if criterion == "sse" else 1))
    assert max(distance.min(0).max(), distance.min(1).max()) < 1e-6


@pytest.mark.parametrize("branching", ["binary", "multiway"])
@pytest.mark.parametrize("criterion", ["gini", "entropy", "gain_ratio"])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("column", ["tied", "nominal", "ordinal"])
@pytest.mark.parametrize("min_leaf", [1, 12])
def test_grouped_counts_give_the_split_that_rows_give(
    column, classes, criterion, branching, min_leaf
):
    table, y, w = random_table(1, criterion, classes)
    options = {"criterion": criterion, "branching": branching, "prune": "none", "weights": w}
    options["min_leaf"] = min_leaf
    grower = MemoryGrower(prepare(table[[column]].assign(y=y), "y", Options.checked(options))[0])
    by_row = MemoryCounter(grower.ranks, None).counts(np.array([True]))

    entries = by_row.entries[0]
    keys, group = np.unique(entries & ~CASE_MASK, return_inverse=True)  # by value and class
    cases = np.zeros((len(keys), 2))
    cases[group] = by_row.cases[entries & CASE_MASK]
    cases[:, 0] = np.bincount(group, by_row.cases[entries & CASE_MASK, 0])
    numbered = keys | np.arange(len(keys), dtype=np.uint64)
    grouped = by_row._replace(entries=numbered[None], starts=np.array([0, len(keys)]), cases=cases)
    grouped = grouped._replace(case_rows=np.bincount(group))

    expected, found = grower.splitter.splits(by_row, 0), grower.splitter.splits(grouped, 0)
    assert expected.records["branches"][0] > 1
    assert found.records[0].tolist() == pytest.approx(expected.records[0].tolist())
    assert found.rank.tolist() == expected.rank.tolist()
    assert found.branch.tolist() == expected.branch.tolist()


@pytest.mark.parametrize("crowd", [3, 3000])
def test_doubles_one_ulp_apart_keep_their_order(crowd):
    random = np.random.default_rng(0)
    values = random.permutation(
        [*(1 + np.arange(crowd) * 2.0**-52), -0.0, 0.0, np.nan, -1e300, 5e-324]
    )
    entries = presort([EncodedFeature(None, "numeric", values)], np.zeros(len(values), np.uint16))[
        0
    ]
    np.testing.assert_array_equal(values[entries & CASE_MASK], np.sort(values))
    assert len(set(entries >> RANK_SHIFT)) == len(np.unique(values))
