"""Steering: candidates at a rule, split, grow and join."""

import json

import numpy as np
import pandas as pd
import pytest
from conftest import run

import treecompile as tc

PATH = "examples/credit/applications.csv"
CREDIT = pd.read_csv(PATH)
IS_BAD = CREDIT["Status"] == "bad"
SMALL = {"event": "bad", "max_depth": 2, "prune": "none"}


@pytest.fixture(scope="module")
def model():
    return tc.train(CREDIT, "Status", **SMALL)


def by_id(model, figure):
    return model.rules().set_index("id")[figure].to_dict()


def assert_only_changed(old, new, gone):
    """The other rules keep their ids and rows, and every rule has its rows' own rate."""
    before, after = old.rule_ids(CREDIT), new.rule_ids(CREDIT)
    moved, change = np.isin(before, gone), new.ruleset.history[-1]
    assert (before[~moved] == after[~moved]).all()
    assert set(after[moved]) == set(change.rules) and not set(change.rules) & set(before)
    assert list(change.replaced) == gone
    assert by_id(new, "event_rate") == pytest.approx(dict(IS_BAD.groupby(after).mean()))
    assert by_id(new, "covered") == dict(pd.Series(after).value_counts())


def test_a_rules_candidates_are_those_of_its_rows_and_split_takes_the_best(model):
    table, rows = model.splits("R1", CREDIT), CREDIT[model.rule_ids(CREDIT) == "R1"]
    numeric = table["threshold"].notna()
    expected = tc.splits(rows, "Status").dropna(subset="threshold")
    assert table["score"][numeric].tolist() == expected["score"].tolist()
    split, best = model.split("R1", CREDIT), table[table["best"]].iloc[0]
    assert_only_changed(model, split, ["R1"])
    assert split.ruleset.history[-1].what == best["column"]
    assert sorted(by_id(split, "covered")[name] for name in ("R5", "R6")) == sorted(best["rows"])


@pytest.mark.parametrize(
    ("column", "at", "first_side"),
    [
        ("age", 30, "Age <= 30"),
        ("Age", "30.5", "Age <= 30.5"),
        ("Marital", "single", "Marital == 'single'"),
        ("Home", ["rent", "other", None], "Home.isin(['rent', 'other']) or Home.isna()"),
        ("Income", [None], "Income.isna()"),
    ],
)
def test_a_stated_split_is_made_as_stated(model, column, at, first_side):
    split = model.split("R1", CREDIT, column, at)
    assert_only_changed(model, split, ["R1"])
    expected = (model.rule_ids(CREDIT) == "R1") & CREDIT.eval(first_side, engine="python")
    assert ((split.rule_ids(CREDIT) == "R5") == expected).all()


def test_blanks_and_codes_go_to_the_side_that_they_are_like():
    x = np.tile([1, 2, 3, 7, 8, 9, 9, -9, 99, np.nan], 10)
    table = pd.DataFrame({"x": x, "y": np.where(np.isin(x, [7, 8, 9, -9]), 1.5, 0.0)})
    root = tc.train(table, "y", max_depth=0, special={"x": [-9, 99, 98]})
    rows = {"x": [5, 6, -9, 99, np.nan, 98]}
    assert root.split("R1", table, "x", 5).predict(rows).tolist() == [0, 1.5, 1.5, 0, 0, 1.5]
    assert root.split("R1", table, "x", -9).rules()["when"][0].startswith("x = -9")
    assert {"x = -9", "x = 99"} <= set(root.splits("R1", table)["split"])


def test_dates_ordinal_text_and_booleans_can_be_split_at_a_value():
    days = pd.date_range("2024-01-01", periods=12)
    sizes, y = ["low", "mid", "high"], np.arange(12) / 2
    table = pd.DataFrame({"day": days, "size": sizes * 4, "flag": y > 1, "y": y})
    root = tc.train(table, "y", max_depth=0, ordinal={"size": sizes})
    for column, at, rows in (("day", "2024-01-05", 4), ("size", "mid", 8), ("flag", "true", 9)):
        assert by_id(root.split("R1", table, column, at), "covered")["R2"] == rows


def test_grow_adds_what_cross_validation_bears_out(model):
    grown = model.grow("R1", CREDIT, min_leaf=40)
    assert_only_changed(model, grown, ["R1"])
    assert min(by_id(grown, "covered").values()) >= 40 and len(grown.rules()) > 5
    noise = CREDIT.assign(Status=CREDIT["Status"].sample(frac=1, random_state=0).values)
    with pytest.raises(tc.TreecompileError, match="holds up in cross-validation"):
        model.grow("R1", noise)


@pytest.mark.parametrize("data", [CREDIT, None])
def test_join_undoes_a_split_and_never_reuses_an_id(model, data):
    joined = model.split("R1", CREDIT).join("R5", "R6", data=data)
    assert_only_changed(model.split("R1", CREDIT), joined, ["R5", "R6"])
    assert joined.predict_proba(CREDIT) == pytest.approx(model.predict_proba(CREDIT))
    assert list(by_id(joined.split("R7", CREDIT), "then"))[:2] == ["R8", "R9"]


def test_some_sides_of_a_wide_split_can_be_joined_and_every_sample_is_kept():
    table = CREDIT[["Home", "Price"]]
    wide = tc.train(table[:3000], "Price", branching="multiway", prune="none")
    joined = wide.validate(table[3000:], name="later").join("R2", "R4")
    assert len(joined.rules()) == len(wide.rules()) - 1
    for name, rows in (("development", table[:3000]), ("later", table[3000:])):
        groups = rows["Price"].groupby(joined.rule_ids(rows))
        expected = pd.concat([groups.mean(), groups.std(ddof=0)], axis=1)
        expected = expected.reindex(joined.rules()["id"])
        assert joined.ruleset.evidence[name].moments == pytest.approx(expected.values, nan_ok=True)


def test_the_holdout_takes_no_part_in_a_split_and_is_measured_again():
    model = tc.train(CREDIT, "Status", holdout=0.3, **SMALL)
    split = model.split("R1", CREDIT)
    assert sum(model.splits("R1", CREDIT)["rows"][0]) == by_id(model, "covered")["R1"]
    assert [each.rows for each in split.ruleset.evidence.values()] == [3118, 1336]


def test_new_rules_follow_the_bands_unless_a_person_chose_the_outcome(model):
    banded = model.decide({"decline": 0.4}, "approve").override("Age < 20", "decline")
    split = banded.split("R1", CREDIT)
    rates, outcomes = by_id(split, "event_rate"), by_id(split, "then")
    assert {outcomes[name] for name in ("R5", "R6")} == {"approve", "decline"}
    assert all((outcomes[name] == "decline") == (rates[name] >= 0.4) for name in ("R5", "R6"))
    chosen = banded.set_outcome("R1", "approve", "Board's wish").split("R1", CREDIT)
    again = chosen.decide({"decline": 0.01}, "approve")
    assert [by_id(again, "then")[name] for name in ("R5", "R6")] == ["approve", "approve"]
    with pytest.raises(tc.TreecompileError, match="set by hand"):
        chosen.set_outcome("R5", "decline").join("R5", "R6", data=CREDIT)


def test_steering_keeps_the_directions():
    model = tc.train(CREDIT, "Status", directions={"Seniority": "down", "Age": "up"}, **SMALL)
    with pytest.raises(tc.TreecompileError, match="against the direction of 'Age'"):
        model.split("R1", CREDIT, "Age", 25)
    forced = model.split("R1", CREDIT, "Age", 25, keep_directions=False)
    assert [finding.column for finding in forced.check() if finding.kind == "direction"] == ["Age"]
    table = model.splits("R1", CREDIT)
    steered = model.split("R1", CREDIT)
    assert table["column"][table["best"]].tolist() == [steered.ruleset.history[-1].what]
    steered = steered.grow("R2", CREDIT)
    assert not [finding for finding in steered.check() if finding.kind == "direction"]


def test_a_new_column_brings_its_reading_and_an_excluded_one_must_be_named(tmp_path):
    path = tmp_path / "typed.csv"
    typed = np.where(IS_BAD, [" Late", "late"] * 2227, "never")
    CREDIT.assign(paid=typed).to_csv(path, index=False)
    model = tc.train(path, "Status", exclude="paid", **SMALL)
    assert "paid" not in set(model.splits("R1", path)["column"])
    split = model.split("R1", path, "paid", "LATE")
    assert by_id(split, "event_rate")["R5"] == 1
    assert split.verify(path).ok


def test_rules_from_sql_can_be_steered():
    sql = "CASE WHEN Records = 'yes' AND Age < 40 THEN 'bad' ELSE 'good' END"
    model = tc.from_sql(sql, data=CREDIT, target="Status")
    first, last = model.rules()["id"]
    assert len(model.splits(first, CREDIT))
    split = model.split(last, CREDIT, "Job", "partime")
    assert split.rules()["then"].tolist() == ["bad", "bad", "good"]
    with pytest.raises(tc.TreecompileError, match="is a listed rule"):
        model.split(first, CREDIT)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m: m.split("R9", CREDIT), "No rule 'R9'"),
        (lambda m: m.split("R1", CREDIT, at=3), "Name the column"),
        (lambda m: m.split("R1", CREDIT, "Status"), "No column 'Status'"),
        (lambda m: m.split("R1", CREDIT, "Age", "old"), "cut at a number"),
        (lambda m: m.split("R1", CREDIT, "Age", 5), "No row of that rule has Age ≤ 5"),
        (lambda m: m.split("R1", CREDIT, "Job", "fixd"), "Did you mean 'fixed'"),
        (lambda m: m.split("R1", CREDIT, "Records"), "has no split on 'Records'"),
        (lambda m: m.split("R1", CREDIT.drop(columns="Status")), "needs the column 'Status'"),
        (lambda m: m.split("R1", CREDIT[CREDIT["Records"] == "yes"]), "reaches R1"),
        (lambda m: m.join("R1", "R3"), "The other side of R1 has R2"),
        (lambda m: m.join("R1", "R1"), "two or more different"),
    ],
)
def test_what_cannot_be_done_is_refused(model, edit, message):
    with pytest.raises(tc.TreecompileError, match=message):
        edit(model)


def test_the_commands_do_as_the_library_does(tmp_path):
    rules, model = tmp_path / "rules.json", tc.train(PATH, "Status", **SMALL)
    model.save(rules)
    listed = json.loads(run("splits", PATH, "--rules", rules, "--rule", "R1", "--json").stdout)
    assert len(listed) == len(model.splits("R1", PATH))
    run("split", rules, "R1", "--data", PATH, "--column", "Home", "--values", "rent", "--blanks")
    run("join", rules, "R3", "R4", "--note", "Too alike")
    printed = run("grow", rules, "R6", "--data", PATH, "--min-leaf", 200).stdout
    expected = model.split("R1", PATH, "Home", ["rent", None]).join("R3", "R4")
    assert tc.load(rules).fingerprint == expected.grow("R6", PATH, min_leaf=200).fingerprint
    assert "In place of R6" in printed and "get another outcome" in printed
    run("build", rules, "--data", PATH, "-o", tmp_path / "out")
