"""Special codes: each is routed by itself, and one that was not declared is pointed out."""

import itertools

import numpy as np
import pandas as pd
import pytest

import treecompile as tc
from treecompile.rules.stray_codes import stray_codes

CODES = [-9, 4, 99]
STUMP = {"max_depth": 1, "prune": "none", "special": {"x": CODES}}


def least_error(x, y, min_leaf):
    """Of every cut, with every way to share out the codes and the blanks."""
    loose = [x == code for code in CODES] + [np.isnan(x)]
    is_number = ~np.any(loose, axis=0)
    errors = [y.var() * len(y)]
    for cut in [-np.inf, *np.unique(x[is_number])]:
        for sides in itertools.product([False, True], repeat=len(loose)):
            left = is_number & (x <= cut) | np.any(np.array(loose)[list(sides)], axis=0)
            if min(left.sum(), (~left).sum()) >= min_leaf:
                errors.append(sum(y[side].var() * side.sum() for side in (left, ~left)))
    return min(errors)


@pytest.mark.parametrize("seed", range(12))
def test_a_split_is_the_best_of_all_cuts_and_all_routes_for_the_codes(seed):
    random = np.random.default_rng(seed)
    pool = [*CODES, np.nan, *(range(8) if seed % 4 else ())]
    picks = random.integers(len(pool), size=80)
    x, rates = np.take(pool, picks), random.random(len(pool))[picks]
    task = "regression" if seed % 2 else "classification"
    y = rates + random.normal(0, 0.2, 80) if seed % 2 else 1.0 * (random.random(80) < rates)
    model = tc.train({"x": x, "y": y}, "y", task=task, **STUMP)
    found = model.predict({"x": x}) if seed % 2 else model.predict_proba({"x": x})[:, 1]
    assert ((found - y) ** 2).sum() == pytest.approx(least_error(x, y, 1))


@pytest.fixture(scope="module")
def ages():
    random = np.random.default_rng(0)
    age = random.choice([*range(18, 70), *[-999, -998, 999] * 4], 1500)
    return pd.DataFrame({"Age": age, "bad": np.isin(age, [*range(18, 30), -998, 999])})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"criterion": "entropy", "weights": np.arange(1500) % 3 + 1},
        {"bins": 52, "branching": "multiway"},
        {"directions": {"Age": "down"}, "event": True},
        pytest.param({"algorithm": "c45"}, marks=pytest.mark.slow),
    ],
)
def test_codes_are_named_in_the_rules_and_a_new_number_is_not_taken_for_one(ages, options):
    model = tc.train(ages, "bad", special={"age": [-999, -998, 999]}, **options)
    assert model.rules()["when"].tolist() == [
        "(Age ≤ 29 except -999 OR Age = -998 OR Age = 999)",
        "(Age > 29 except 999 OR Age = -999 OR missing)",
    ]
    rows = {"Age": [-1000, -999, -998.5, -998, 29, 30, 998, 999, 1000]}
    assert model.predict(rows).tolist() == [1, 0, 1, 1, 1, 0, 0, 1, 0]
    assert model.verify(ages).ok


def test_a_cut_off_moves_past_a_code_and_leaves_it_on_its_route(ages):
    model = tc.train(ages, "bad", special={"Age": [-999, -998, 999]})
    moved = model.move_cutoff("Age", 29, -5000)
    assert moved.predict({"Age": [-6000, -999, -998, 20, 999]}).tolist() == [1, 0, 1, 0, 1]
    with pytest.raises(tc.TreecompileError, match="no threshold at 999"):
        model.move_cutoff("Age", 999, 998)


def test_the_document_names_each_code_and_says_that_no_bound_applies(ages, tmp_path):
    model = tc.train(ages, "bad", special={"Age": [-999, -998, 999]})
    model.describe(values={"Age": {999: "refused"}}).export(tmp_path / "policy.md")
    text = (tmp_path / "policy.md").read_text().replace("\\", "")
    assert "Age is code -998, “refused” (code 999) or 29 or less except code -999" in text
    assert "These values are not quantities: code -999, code -998 and “refused”" in text


def test_a_code_that_a_split_never_met_goes_with_the_most_rows(ages):
    model = tc.train(ages[ages["Age"] > 0], "bad", special={"Age": [-999, 999]})
    assert model.predict({"Age": [-999, -998]}).tolist() == [False, True]


@pytest.mark.parametrize(
    ("special", "message"),
    [
        ({"Age": ["n/a"]}, "1 to 16 numbers"),
        ({"Age": range(17)}, "1 to 16 numbers"),
        ({"job": [1]}, "for a column of numbers"),
        ({"Ago": [1]}, "Did you mean 'Age'"),
    ],
)
def test_what_is_no_code_is_refused(ages, special, message):
    with pytest.raises(tc.TreecompileError, match=message):
        tc.train(ages.assign(job="clerk"), "bad", special=special)


@pytest.mark.parametrize(
    ("others", "added", "is_code"),
    [
        (range(18, 70), [-999, -998, 999], True),
        (range(100, 5000, 7), [-999], True),
        (range(100), [-9, -8, -7], True),
        (range(-40, 40), [-9999], True),
        (range(900), [12345678], True),
        (range(900), [2500], False),
        (range(98), [99], False),
        (range(30), [-2, -1], False),
        (range(100, 5000, 7), [0], False),
        (range(1, 5), [99], False),
    ],
)
def test_which_values_look_like_codes(others, added, is_code):
    values = np.array([*others, *added * 5, np.nan])
    assert stray_codes(values) == (added if is_code else [])
    assert not stray_codes(np.array([*others, *added], float)), "one row is only an outlier"


def test_an_undeclared_code_is_pointed_out(ages, caplog):
    model = tc.train(ages, "bad", special={"Age": [999]})
    assert "--special Age=-999,-998,999" in caplog.text
    assert [(f.column, f.codes) for f in model.check(ages) if f.kind == "code"] == [
        ("Age", (-999, -998))
    ]
    caplog.clear()
    model = tc.train(ages, "bad", special={"Age": [-999, -998, 999]})
    assert "special" not in caplog.text
    assert not [finding for finding in model.check(ages) if finding.kind == "code"]
