"""The tree that is grown on a teacher's scores."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import treecompile as tc
from treecompile.errors import TreecompileError
from treecompile.learn.guided import pupil, rows
from treecompile.learn.guided.teacher import boosted
from treecompile.learn.in_memory import MemoryGrower
from treecompile.learn.options import Options
from treecompile.learn.sample import prepare

TARGETS = ("two", "many", "number")


@pytest.fixture(autouse=True)
def short_lessons(request, monkeypatch):
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr(rows, "_MADE_UP", 1_000)
        monkeypatch.setattr("treecompile.learn.guided.teacher._ROUNDS", 4)


def loans(count, target="two", seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "income": random.normal(size=count).round(2),
            "debt": random.normal(size=count).round(2),
            "age": random.integers(18, 80, count),
            "home": random.choice(["own", "rent", "other"], count),
            "grade": random.choice(list("abcd"), count),
            "opened": pd.Timestamp("2020") + pd.to_timedelta(random.integers(900, size=count), "D"),
        }
    )
    risk = table.debt - table.income + (table.home == "rent") + table.grade.isin(["a", "c"])
    risk += table.opened.dt.year - 2022 + random.normal(size=count)
    table["y"] = {
        "two": np.where(risk > 0.5, "bad", "good"),
        "many": pd.cut(risk, [-99, -1, 0, 1, 99], labels=list("pqrs")).astype(str),
        "number": risk,
    }[target]
    for name in ("income", "home", "opened"):
        table[name] = table[name].mask(random.random(count) < 0.1)
    return table


def guided(table, **options):
    return tc.train(table, "y", algorithm="guided", **options)


def sample_of(table, **options):
    return prepare(table, "y", Options.checked(options))[0]


def truth(model, table):
    y = table.y.to_numpy()[:, None]
    return (y == np.array(model.classes, object)).astype(float) if model.classes else y


def scores(model, table):
    return model.predict_proba(table) if model.classes else model.predict(table)[:, None]


def error(model, table):
    return ((scores(model, table) - truth(model, table)) ** 2).mean()


def cuts(model, column):
    """Every number that the rules compare the column with."""
    tests = model.rules().when.str.split(" AND ").explode()
    numbers = tests[tests.str.contains(column)].str.findall(r"-?\d+\.?\d*").explode().dropna()
    return sorted(set(map(float, numbers)))


def assert_from_real_rows(model, table, weights, least):
    rules, said, real = model.rule_ids(table), scores(model, table), truth(model, table)
    assert set(rules) == set(model.rules().id)
    for rule in set(rules):
        own = rules == rule
        assert own.sum() >= least
        assert said[own][0] == pytest.approx(np.average(real[own], 0, weights[own]), abs=1e-9)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("is_thinned", [False, True])
def test_each_rule_says_what_its_real_rows_do(target, is_thinned, monkeypatch):
    if is_thinned:
        monkeypatch.setattr(rows, "_MOST_ROWS", 200)
    table, weights = loans(500, target), np.random.default_rng(1).uniform(0.5, 9, 500)
    model = guided(table, weights=weights, min_leaf=25)
    assert len(model.rules()) > 4
    assert_from_real_rows(model, table, weights, least=25)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("count", [3, 12])
def test_a_tiny_table(target, count):
    table = loans(count, target, seed=3)
    assert_from_real_rows(guided(table, cross_validate=True), table, np.ones(count), least=1)


def test_a_clean_rule_on_one_column_is_found_and_nothing_is_added():
    table = pd.DataFrame({"x": [*np.arange(6) * 1.013, *(20 + np.arange(6) * 1.013)]})
    model = guided(table.assign(y=np.where(table.x > 10, "high", "low")))
    assert len(model.rules()) == 2
    assert cuts(model, "x") == [10]


@pytest.mark.parametrize("target", TARGETS)
def test_noise_gets_a_single_rule(target):
    table = loans(400, target).assign(y=loans(400, target, seed=1).y)
    assert len(guided(table).rules()) == 1


@pytest.mark.parametrize(("target", "event"), [("two", "bad"), ("many", "s"), ("number", None)])
def test_directions_and_special_codes_hold(target, event):
    table = loans(500, target)
    is_worst = table.y > 1.5 if event is None else table.y == event
    table.loc[is_worst & (table.age < 50), "debt"] = -999
    options = {"directions": {"debt": "up", "income": "down"}, "special": {"debt": [-999]}}
    model = guided(table, event=event, **options)
    assert_from_real_rows(model, table, np.ones(500), least=3)
    place = list(model.classes).index(event) if event else 0
    risks = [scores(model, table.assign(debt=debt))[:, place] for debt in (-3, -1, 0, 1, 3, -999)]
    assert (np.diff(risks[:-1], axis=0) >= 0).all()
    assert risks[-1].mean() > risks[2].mean()


def test_the_limits_on_size():
    table = loans(500, "number")
    assert len(guided(table, max_rules=5).rules()) == 5
    assert len(guided(table, max_depth=2).rules()) == 4
    assert len(guided(table, min_split=500).rules()) == 2
    assert len(guided(table, min_leaf=501).rules()) == 1
    assert len(guided(table, max_rules=1).rules()) == 1


def test_a_budget_beyond_reach_is_cut_with_a_note(monkeypatch, caplog):
    monkeypatch.setattr(pupil, "MOST_RULES", 6)
    assert len(guided(loans(300, "number"), max_rules=10**6).rules()) == 6
    assert "at most 6 rules" in caplog.text


def test_ordinal_levels_stay_with_their_neighbours():
    table = loans(600, "number")[["grade", "y"]]
    levels = pd.DataFrame({"grade": list("abcd")})
    free = guided(table, max_rules=2).predict(levels)
    ordered = guided(table, max_rules=2, ordinal={"grade": list("abcd")}).predict(levels)
    assert np.count_nonzero(np.diff(free)) == 3
    assert np.count_nonzero(np.diff(ordered)) == 1


@pytest.mark.parametrize("binning", ["width", "frequency"])
def test_cuts_are_edges_of_the_real_rows_bins(binning):
    table = loans(400, "number")[["income", "debt", "y"]]
    every = tc.train(table, "y", bins=5, binning=binning, prune="none")
    model = guided(table, bins=5, binning=binning)
    for column in ("income", "debt"):
        assert set() < set(cuts(model, column)) <= set(cuts(every, column))


@pytest.mark.parametrize(
    "option",
    [
        {"criterion": "sdr"},
        {"branching": "multiway"},
        {"prune": "none"},
        {"min_gain": 0.1},
        {"min_cv": 0.1},
        {"rebin": True, "bins": 4},
    ],
)
def test_an_option_that_it_cannot_obey_is_refused_by_name(option):
    with pytest.raises(TreecompileError, match=f"guided does not take {next(iter(option))}"):
        guided(loans(30, "number"), **option)


def test_no_teacher_sees_the_rows_that_test_it(monkeypatch):
    taught = []

    def watched(sample, random):
        taught.append(set(sample.y))
        return boosted(sample, random)

    monkeypatch.setattr("treecompile.learn.guided.boosted", watched)
    table = loans(100, "number")
    guided(table, cross_validate=True, max_rules=2)
    left_out = [set(table.y) - seen for seen in taught]
    assert [len(each) for each in left_out] == [0, 34, 33, 33]
    assert set().union(*left_out) == set(table.y)
    guided(table, holdout=0.3, max_rules=2)
    assert len(taught[-1]) == 70


def test_made_up_cells_are_real_ones_and_only_ranks_choose_them():
    def made_up(table):
        sample, random = sample_of(table), np.random.default_rng(0)
        return sample, rows.with_made_up_rows(sample, np.ones(6), np.zeros(6, bool), random)

    table = loans(100)
    real, lesson = made_up(table)
    for old, new in zip(real.features, lesson.features, strict=True):
        assert (new.column, new.scale) == (old.column, old.scale)
        assert np.array_equal(np.unique(new.values), np.unique(old.values), equal_nan=True)
    assert len(pd.DataFrame([f.values for f in lesson.features]).T.drop_duplicates()) > 800
    stretched = made_up(table.assign(debt=np.exp(50 * table.debt)))[1]
    assert np.array_equal(stretched.features[2].values, lesson.features[2].values)


def test_a_column_of_names_does_not_pass_for_the_score():
    table = loans(300, "number")
    table["shop"] = [f"s{n}" for n in np.random.default_rng(0).integers(100, size=300)]
    assert not guided(table, categorical=["shop"]).rules().when.str.contains("shop").any()


def test_thinning_keeps_a_rare_class_and_its_share(monkeypatch):
    monkeypatch.setattr(rows, "_MOST_ROWS", 1_000)
    table = loans(10_000).assign(y=np.arange(10_000) % 200 == 0)
    kept = rows.thinned(MemoryGrower(sample_of(table)), np.random.default_rng(0))
    assert len(kept.y) < 1_000
    assert kept.y.sum() == 50
    assert np.average(kept.y, weights=kept.weights) == pytest.approx(0.005, rel=0.15)


@pytest.mark.parametrize(("event", "sign"), [("bad", 1), ("good", -1)])
def test_the_pupils_target_rises_with_the_event(event, sign):
    sample, random = sample_of(loans(300), event=event), np.random.default_rng(0)
    labelled = pupil._labelled(sample, boosted(sample, random).scores(sample), random)
    assert sign * np.corrcoef(labelled.y, sample.features[1].values)[0, 1] > 0.3


@pytest.mark.parametrize(
    ("count", "options", "is_clean", "is_told"),
    [
        (1_000, {}, False, True),
        (1_000, {"max_rules": 8}, False, True),
        (5_000, {"max_rules": 8}, False, False),
        (100, {}, False, False),
        (20_000, {}, False, False),
        (1_000, {}, True, False),
        (1_000, {"max_depth": 0}, False, False),
        (1_000, {"criterion": "entropy"}, False, False),
        (1_000, {"algorithm": "guided"}, False, False),
    ],
)
def test_when_cart_points_to_it(count, options, is_clean, is_told, caplog):
    table = loans(count)
    tc.train(
        table.assign(y=table.age > 40) if is_clean else table, "y", **{"max_depth": 3} | options
    )
    assert ("algorithm guided" in caplog.text) == is_told


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_it_predicts_better_than_cart(target):
    fresh, shares = loans(10_000, target, seed=99), []
    for seed in range(3):
        table = loans(500, target, seed)
        model = guided(table)
        assert len(model.rules()) <= 32
        shares.append(error(model, fresh) / error(tc.train(table, "y"), fresh))
    assert np.mean(shares) < 0.98


@pytest.mark.slow
def test_the_rules_file_is_the_same_on_any_number_of_threads(tmp_path):
    loans(3_000, "many").to_csv(table := tmp_path / "loans.csv", index=False)
    command = [sys.executable, "-m", "treecompile", "train", table, "--target", "y"]
    for threads in "13":
        options = ["--algorithm", "guided", "--holdout", "0.2", "-o", tmp_path / f"{threads}.json"]
        subprocess.run(
            command + options, env=os.environ | {"NUMBA_NUM_THREADS": threads}, check=True
        )
    assert (tmp_path / "1.json").read_bytes() == (tmp_path / "3.json").read_bytes()
