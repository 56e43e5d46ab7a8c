"""Named samples and cross-validation: rows that a model has not seen are kept, and come first."""

import json
import logging

import numpy as np
import pandas as pd
import pytest
from conftest import run
from scipy.stats import ks_2samp
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import roc_auc_score

import treecompile as tc

INPUTS = ["debt", "age", "noise"]


def loans(rows, seed, strength=1.0, base=-2.0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 3)).round(2), columns=INPUTS)
    risk = base + strength * (table["debt"] - table["age"] / 2)
    table["y"] = np.where(random.random(rows) < 1 / (1 + np.exp(-risk)), "bad", "good")
    return table


def reopened(model, tmp_path):
    model.save(tmp_path / "rules.json")
    return tc.load(tmp_path / "rules.json")


@pytest.fixture(scope="module")
def policy():
    model = tc.train(loans(3000, 0), "y", max_rules=8, holdout=0.3)
    return model.decide({"decline": 0.3, "refer": 0.12}, otherwise="approve", event="bad")


def test_any_number_of_samples_are_kept(policy, tmp_path):
    quarters = {f"2026 Q{n}": loans(500, n) for n in (1, 2, 3)}
    model = policy
    for name, rows in quarters.items():
        model = model.validate(rows, name=name)
    table = reopened(model, tmp_path).rules().set_index("id")
    assert model.fingerprint == policy.fingerprint
    assert table["covered"].equals(policy.rules().set_index("id")["covered"])
    for name, rows in quarters.items():
        rates = (rows["y"] == "bad").groupby(model.rule_ids(rows)).mean()
        assert table.loc[rates.index, f"{name}_event_rate"].tolist() == pytest.approx(
            rates.tolist()
        )


def test_rows_that_the_model_knows_are_no_new_sample(policy):
    with pytest.raises(tc.TreecompileError, match="'development', 'holdout'"):
        policy.validate(loans(3000, 0).sample(frac=1, random_state=0))
    once = policy.validate(loans(500, 1), name="Q1")
    with pytest.raises(tc.TreecompileError, match="already, as 'Q1'"):
        once.validate(loans(500, 1), name="Q2")
    for name in ("q1", "Holdout", "development"):
        with pytest.raises(tc.TreecompileError, match="is taken"):
            once.validate(loans(500, 2), name=name)
    dropped = once.drop_sample("Q1").ruleset
    assert (list(dropped.unseen), dropped.history[-1].what) == (["holdout"], "Q1")


def test_a_refresh_adds_evidence_and_loses_no_finding(policy, tmp_path):
    failing = policy.validate(loans(2000, 1, strength=-1), name="Q1")
    later = loans(800, 2)
    refreshed = reopened(failing.refresh(later, name="Q2"), tmp_path)
    assert list(refreshed.ruleset.evidence) == ["development", "holdout", "Q1", "Q2"]
    table = refreshed.rules()
    assert (table["covered"].sum(), table["development_covered"].sum()) == (800, 2100)
    orders = [finding for finding in failing.check() if finding.kind == "order"]
    assert {finding.sample for finding in orders} == {"Q1"}
    assert all(finding in refreshed.check() for finding in orders)
    assert list(policy.refresh(loans(3000, 0)).ruleset.evidence) == ["development", "holdout"]


def test_an_edit_names_the_samples_that_it_costs(policy, caplog):
    model = policy.validate(loans(500, 1), name="Q1")
    with caplog.at_level(logging.WARNING, "treecompile"):
        edited = model.override("noise > 2", "refer", data=loans(3000, 0))
    assert list(edited.ruleset.evidence) == ["development", "holdout"]
    assert "statistics of 'Q1' no longer hold" in caplog.text
    on_later_rows = model.override("noise > 2", "refer", data=loans(500, 1))
    assert list(on_later_rows.ruleset.evidence) == ["Q1"]


def test_a_samples_name_stays_text_and_its_findings_are_json(tmp_path):
    old, new = (t.assign(y=t["y"] == "bad") for t in (loans(999, 0, 2, 0), loans(500, 1, -2, 0)))
    model = reopened(tc.train(old, "y", event=True).validate(new, name="=1+1"), tmp_path)
    model.export(tmp_path / "rules.csv")
    assert ",'=1+1_covered," in (tmp_path / "rules.csv").read_text()
    found = json.loads(run("check", tmp_path / "rules.json", "--json", code=1).stdout)["findings"]
    (order,) = [finding for finding in found if finding["kind"] == "order"]
    assert [outcome for outcome, _ in order["rates"]] == [True, False]


def test_rules_that_lost_their_figures_still_know_their_rows(policy):
    bare = policy.override("noise > 2", "refer")
    with pytest.raises(tc.TreecompileError, match="built on these rows"):
        bare.validate(loans(3000, 0))
    at_once = policy.override("noise > 2", "refer", data=loans(3000, 0))
    assert bare.refresh(loans(3000, 0)).rules().equals(at_once.rules())


def test_the_command_adds_a_sample_that_build_will_not_write_over(tmp_path):
    loans(1000, 0).to_csv(tmp_path / "old.csv", index=False)
    loans(400, 1).to_csv(tmp_path / "march.csv", index=False)
    run("train", tmp_path / "old.csv", "-t", "y", "-o", tmp_path / "rules.json")
    found = json.loads(
        run("validate", tmp_path / "rules.json", tmp_path / "march.csv", "--json").stdout
    )
    assert list(found["samples"]) == ["march", "cross-validation", "development"]
    run("build", tmp_path / "old.csv", "-t", "y", "-o", tmp_path, code=2)


@pytest.mark.parametrize("kind", ["tree", "override", "forest"])
def test_auc_gini_and_ks_are_those_of_other_libraries(kind, policy, tmp_path):
    old, new = loans(1000, 0), loans(1500, 1)
    forest = RandomForestClassifier(5, max_depth=4, random_state=0).fit(old[INPUTS], old["y"])
    model = {"tree": policy, "override": policy.override("noise > 1", "decline")}.get(kind)
    model = model or tc.from_model(forest)
    scores, is_bad = model.predict_proba(new)[:, 0], new["y"] == "bad"
    auc, ks = roc_auc_score(is_bad, scores), ks_2samp(scores[is_bad], scores[~is_bad]).statistic
    model = reopened(model.validate(new, name="new", target="y"), tmp_path)
    result = model.evaluate(new)
    assert (result.auc, result.gini, result.ks) == pytest.approx((auc, 2 * auc - 1, ks))
    model.export(tmp_path / "policy.md")
    text = (tmp_path / "policy.md").read_text()
    assert f"(AUC {auc:.2f}, Gini {2 * auc - 1:.2f})" in text
    assert f"(KS {ks:.2f})" in text


def test_an_ensembles_error_is_kept(tmp_path):
    old, new = loans(500, 0), loans(500, 1)
    forest = RandomForestRegressor(3, max_depth=3, random_state=0).fit(old[["age"]], old["debt"])
    model = reopened(tc.from_model(forest, old, "debt").validate(new, name="new"), tmp_path)
    error = np.sqrt(np.mean((forest.predict(new[["age"]]) - new["debt"]) ** 2))
    assert model.ruleset.evidence["new"].scores.error == pytest.approx(error)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_rules": 20},
        {"max_rules": 6, "weights": np.resize([1, 5], 2000)},
        {"prune": "none", "cross_validate": True},
        {"algorithm": "c45", "cross_validate": True},
    ],
    ids=str,
)
def test_cross_validation_foretells_new_rows(options, tmp_path):
    model = reopened(tc.train(loans(2000, 0, base=-1), "y", **options), tmp_path)
    scores, fresh = model.ruleset.cross_validation, model.evaluate(loans(20_000, 1, base=-1))
    assert scores.rows == sum(rows for _, rows, _ in scores.by_rate) == 2000
    assert (scores.auc, scores.accuracy) == pytest.approx((fresh.auc, fresh.accuracy), abs=0.035)


def test_cross_validation_of_a_number_is_not_its_training_error():
    table = loans(1000, 0)[INPUTS]
    model = tc.train(table, "noise", prune="none", cross_validate=True)
    assert model.evaluate(table).rmse < 0.1
    assert model.ruleset.cross_validation.error == pytest.approx(2**0.5, rel=0.1)


def test_a_sample_is_added_in_the_database(engine, policy):
    rows = loans(300, 1)
    table = engine.load(dict.fromkeys(INPUTS, "number") | {"y": "text"}, rows.to_dict("records"))
    there = policy.validate(db=engine.db, table=table, name="Q1")
    assert there.rules().equals(policy.validate(rows, name="Q1").rules())


def test_a_rule_that_gives_zero_keeps_its_statistics_in_the_file(tmp_path):
    rows = pd.DataFrame({"x": range(30), "y": np.arange(30) * 0.7})
    model = tc.from_sql("CASE WHEN x > 5 THEN 10 ELSE 0 END").refresh(rows, target="y")
    model.save(tmp_path / "rules.json")
    loaded = tc.load(tmp_path / "rules.json")
    assert loaded.fingerprint == model.fingerprint
    assert loaded.rules()["covered"].tolist() == [24, 6]
