"""Edits, differences, checks, reasons and drift."""

import itertools
import math
import random

import numpy as np
import pandas as pd
import pytest
from conftest import CREDIT, run
from strategies import (
    frame_of,
    header,
    model_of,
    random_ensemble,
    random_file,
    random_rows,
    rule_reached,
)

import treecompile as tc
from treecompile.ir.conditions import Ranges, spell_cut
from treecompile.rules.merging import merged

BANDS = {"decline": 0.5, "refer": 0.3}


@pytest.fixture(scope="module")
def policy(credit_model):
    return credit_model.decide(BANDS, otherwise="approve", event="bad")


def test_decisions_follow_the_rate_and_keep_the_figures(policy, credit_model, credit):
    rate = credit_model.predict_proba(credit)[:, 0]
    assert list(policy.predict(credit)) == list(
        np.select([rate >= 0.5, rate >= 0.3], list(BANDS), "approve")
    )
    assert policy.rules()[["id", "covered", "confidence"]].equals(
        credit_model.rules()[["id", "covered", "confidence"]]
    )
    on_the_line = credit_model.decide({"decline": rate[0]}, "approve", "bad")
    assert on_the_line.predict(credit)[0] == "decline"
    assert policy.evaluate(credit).confusion.shape == (2, 3)
    assert policy.verify(credit).ok


@pytest.mark.parametrize("seed", [5, 7, 9, 11])
def test_an_ensemble_decides_too(seed, tmp_path):
    file = random_ensemble(seed)
    model, rows = model_of(file), frame_of(random_rows(file, 0))
    if model.classes:
        model.decide(BANDS, "approve", model.classes[1]).save(tmp_path / "rules.json")
        decided, rate = tc.load(tmp_path / "rules.json"), model.predict_proba(rows)[:, 1]
        assert list(decided.predict(rows)) == list(
            np.select([rate >= 0.5, rate >= 0.3], list(BANDS), "approve")
        )
        assert decided.verify(rows).ok
        assert tc.diff(model, decided).equivalent is False
    assert tc.diff(model, model).equivalent


def test_an_override_comes_first_and_reports_its_effect(policy, credit):
    edited = policy.override(
        "Records = 'yes' AND Amount > 1500", then="decline", reason="Adverse", data=credit
    )
    hit, before = (credit["Records"] == "yes") & (credit["Amount"] > 1500), policy.predict(credit)
    assert list(edited.predict(credit)) == list(np.where(hit, "decline", before))
    assert list(edited.rule_ids(credit)) == list(np.where(hit, "O1", policy.rule_ids(credit)))
    assert (edited.predict_proba(credit) == policy.predict_proba(credit)).all()
    change = edited.ruleset.history[-1]
    assert (change.reached, change.changed) == (hit.sum(), (hit & (before != "decline")).sum())
    assert (
        edited.rules()[["covered", "holdout_covered"]]
        .sum()
        .equals(policy.rules()[["covered", "holdout_covered"]].sum())
    )
    assert "holdout_covered" not in policy.override("Age < 19", "refer", data=credit[:900]).rules()
    assert edited.explain(credit[hit])["reasons"][0] == ["Adverse"]
    assert edited.override("Age < 19", "refer").rules()["id"][0] == "O2"
    assert edited.verify(credit).ok


def test_a_cutoff_moves_in_every_rule_and_leaves_no_stale_figure(policy, credit):
    cut = next(test.cuts[0] for test in policy.ruleset.conditions() if test.column == "Seniority")
    moved = policy.move_cutoff("seniority", cut, cut + 0.5)
    probe = credit.assign(Seniority=cut + 0.25)
    assert list(moved.rule_ids(probe)) == list(policy.rule_ids(probe.assign(Seniority=cut)))
    assert moved.rules()["covered"].isna().all()
    assert moved.refresh(credit).fingerprint == moved.fingerprint
    with pytest.raises(tc.TreecompileError, match="no threshold at 99"):
        policy.move_cutoff("Seniority", 99, 3)


@pytest.mark.parametrize("seed", range(25))
def test_any_edits_agree_in_every_output_and_survive_saving(seed, tmp_path):
    chance, file = random.Random(seed), random_file(seed)
    model, rows = model_of(file), frame_of(random_rows(file, seed))
    if model.classes and seed % 2:
        model = model.decide(BANDS, "approve", model.classes[0], data=rows)
    outcomes = model.ruleset.outcomes or [1.5]
    model = model.override(
        "NOT (x > 0 OR \"select\" IN ('a', 'it''s')) OR \"day\" IS NULL", chance.choice(outcomes)
    )
    model = model.set_outcome(chance.choice(model.ruleset.rules).id, chance.choice(outcomes))
    model = model.override('"thu nhập" >= 77.25 AND "on"', chance.choice(outcomes), data=rows)
    model = model.move_cutoff("thu nhập", 77.25, 1, data=rows)
    model.save(tmp_path / "rules.json")
    loaded = tc.load(tmp_path / "rules.json")
    assert (loaded.fingerprint, loaded.ruleset.history) == (
        model.fingerprint,
        model.ruleset.history,
    )
    result = loaded.verify(rows, dialect="postgres")
    assert result.ok, str(result)


def small_file(seed):
    file = random_file(seed, {"select": "text", "on": "boolean", "x": "number"})
    file["target"]["classes"] = ["a", "b"]
    for rule in [*file.get("rules", []), *file.get("tree", [])]:
        if "then" in rule:
            rule.pop("probabilities", None)
            rule["then"] = "ab"[random.Random(str(rule)).random() < 0.15]
    return file


def every_kind_of_row(*models):
    tests = [test for model in models for test in model.ruleset.conditions()]
    cuts = {
        spell_cut(cut)[0]
        for test in tests
        if isinstance(test, Ranges) and test.column == "x"
        for cut in test.cuts
    }
    numbers = [
        None,
        0.0,
        *(math.nextafter(cut, to) for cut in cuts for to in (-math.inf, cut, math.inf)),
    ]
    texts = [
        None,
        "new",
        *{level for test in tests if test.column == "select" for level in test.levels},
    ]
    return [
        {"x": x, "select": t, "on": b}
        for x, t, b in itertools.product(numbers, texts, (None, False, True))
    ]


@pytest.mark.parametrize("seed", range(40))
def test_diff_and_check_against_brute_force(seed):
    file = small_file(seed)
    old = model_of(file)
    flipped = random.Random(seed).choice(old.ruleset.rules)
    for new in (
        model_of(small_file(seed + 100)),
        old.set_outcome(flipped.id, "ab"[flipped.then == "a"]),
    ):
        rows = frame_of(every_kind_of_row(old, new))
        result, moved = tc.diff(old, new, rows), old.predict(rows) != new.predict(rows)
        assert (result.equivalent, list(result.changed.index)) == (
            not moved.any(),
            list(np.flatnonzero(moved)),
        )
        if moved.any():
            row = frame_of([dict.fromkeys(rows) | result.example])
            assert (old.predict(row)[0], new.predict(row)[0]) == result.outcomes
            assert result.swaps["rows"].sum() == moved.sum()
    reached = {rule_reached(file, row)[0] for row in every_kind_of_row(old)}
    unreachable = [
        name for finding in old.check() if finding.kind == "unreachable" for name in finding.rules
    ]
    assert set(unreachable) == set(old.rules()["id"]) - reached

    short = merged(old.ruleset)
    for row in every_kind_of_row(old):
        first = next(
            rule
            for rule in short
            if any(all(row[n] in test for n, test in box.items()) for box in rule.when)
        )
        name, rule = rule_reached(file, row)
        assert first.then == rule["then"]
        assert any(name in each.covers for each in short)


def test_loopholes_are_found_and_counted(policy, credit):
    order, found = {"approve": 0, "refer": 1, "decline": 2}, policy.check(credit)
    before = pd.Series(policy.predict(credit)).map(order)
    for column in policy.ruleset.inputs:
        milder = pd.Series(policy.predict(credit.assign(**{column.name: None}))).map(order) < before
        assert (
            sum(f.rows for f in found if (f.kind, f.column) == ("blank", column.name))
            == milder.sum()
        )


def banded(*rules):
    return model_of(header(["bad", "good"], {"x": "number"}) | {"rules": list(rules)}).describe(
        event="bad"
    )


def test_gaps_and_directions():
    low, high = (
        {"when": [{"column": "x", sign: 5}], "then": then}
        for sign, then in (("<", "bad"), (">", "good"))
    )
    (gap,) = [f for f in banded(low, high).check() if f.kind == "gap"]
    assert gap.example["x"] in (5, None)
    assert banded(low, high).predict({"x": [5]})[0] is None
    assert banded(low, high).verify().ok
    for direction, is_against in (("up", True), ("down", False)):
        kinds = [
            f.kind
            for f in banded(low, {"then": "good"}).describe(directions={"x": direction}).check()
        ]
        assert ("direction" in kinds) == is_against


def test_thin_rules_and_rules_that_fail_on_fresh_rows(credit):
    model = tc.train(credit, "Status", prune="none", max_depth=1)
    assert not {"thin", "holdout"} & {f.kind for f in model.check(credit)}
    flipped = credit.assign(Status=credit["Status"].map({"good": "bad", "bad": "good"}))
    found = {f.kind: f.rules for f in model.check(flipped, min_rows=1000)}
    assert (found["holdout"], found["thin"]) == (["R1", "R2"], ["R2"])


def test_a_table_does_not_hide_what_the_holdout_found(credit):
    model = tc.train(credit, "Status", max_rules=6, holdout=0.3).decide(BANDS, "approve", "bad")
    alone, with_table = (
        {rule for f in found if f.kind == "holdout" for rule in f.rules}
        for found in (model.check(), model.check(credit))
    )
    assert alone and alone <= with_table


def test_reasons_are_the_conditions_that_raised_the_rate(policy, credit):
    explained = policy.explain(credit)
    declined = explained[explained["prediction"] == "decline"]
    assert declined["reasons"].map(len).between(1, 4).all()
    assert declined["rule"].str.contains("Records = 'no'").any()
    assert not declined["reasons"].map(" ".join).str.contains("Records = 'no'").any()
    assert not explained[explained["prediction"] == "approve"]["reasons"].map(len).any()


def test_drift_alerts_only_on_a_real_change(policy, credit):
    assert all(
        policy.monitor(credit.sample(rows, random_state=rows)).ok for rows in (30, 300, 4000)
    )
    changes = {
        "shares": credit.assign(Seniority=0),
        "blanks": credit.assign(Seniority=credit["Seniority"].mask(credit.index % 4 == 0)),
        "new categories": credit.assign(Records=credit["Records"].mask(credit.index % 9 == 0, "?")),
        "event rate": credit.assign(Status=credit["Status"].mask(credit.index % 2 == 0, "bad")),
    }
    import duckdb

    for kind, table in changes.items():
        drift = policy.monitor(table)
        assert kind in {alert.kind for alert in drift.alerts}
        with duckdb.connect() as connection:
            connection.from_df(table).create("loans")
            assert policy.monitor(db=connection, table="loans") == drift
    assert policy.monitor(credit.drop(columns="Status")).has_outcomes is False
    prices = tc.train(credit, "Price", max_depth=2)
    assert prices.monitor(credit).ok
    assert prices.monitor(credit.assign(Price=credit["Price"] * 1.3)).alerts[0].kind == "mean"


def test_edits_are_not_written_over(tmp_path):
    train = ["train", CREDIT, "-t", "Status", "--max-depth", 2, "-o", tmp_path / "rules.json"]
    run(*train)
    run(*train)
    run("edit", tmp_path / "rules.json", "--outcome", "R1=refer", "--note", "Committee")
    before = (tmp_path / "rules.json").read_bytes()
    assert "--force" in run(*train, code=2).stderr
    run("build", CREDIT, "-t", "Status", "-o", tmp_path, code=2)
    run("edit", tmp_path / "rules.json", "--override", "Amout > 5", "--then", "bad", code=2)
    assert (tmp_path / "rules.json").read_bytes() == before
    run(*train, "--force")
