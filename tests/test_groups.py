"""Outcomes and errors by group, against pandas, in memory and in each engine."""

import numpy as np
import pandas as pd
import pytest
from conftest import run
from sklearn.ensemble import GradientBoostingClassifier
from test_samples import INPUTS, loans, reopened

import treecompile as tc


@pytest.fixture(scope="module")
def rows():
    table = loans(600, 1)
    table["region"] = np.where(
        table["debt"] > 0.5, "north", np.resize(["south", "east", None], 600)
    )
    return table


@pytest.fixture(scope="module")
def models():
    old = loans(2000, 0)
    tree = tc.train(old, "y", max_rules=6)
    boosted = GradientBoostingClassifier(n_estimators=5, max_depth=2).fit(old[INPUTS], old["y"])
    bands = {"bands": {"decline": 0.3, "refer": 0.15}, "otherwise": "approve", "event": "bad"}
    return {
        "classes": tree,
        "decisions": tree.decide(**bands),
        "ensemble": tc.from_model(boosted, old, "y").decide(**bands),
        "number": tc.train(old.drop(columns="y").assign(age=old["debt"] + 9), "age", max_rules=4),
    }


def by_region(values, rows):
    return pd.Series(values).groupby(rows["region"], dropna=False).mean().tolist()


@pytest.mark.parametrize("kind", ["decisions", "ensemble"])
def test_each_groups_outcomes_error_and_ratio(kind, models, rows):
    groups, given = models[kind].evaluate(rows, by="Region").groups, models[kind].predict(rows)
    approved = by_region(given == "approve", rows)
    assert groups["group"].tolist() == ["east", "north", "south", None]
    assert groups["rows"].sum() == len(rows)
    assert groups["share_refer"].tolist() == pytest.approx(by_region(given == "refer", rows))
    assert groups["ratio"].tolist() == pytest.approx(np.array(approved) / max(approved))
    wrong = (given == "approve") == (rows["y"] == "bad")
    assert groups["error"].tolist() == pytest.approx(by_region(wrong, rows))


def test_with_no_event_no_group_is_called_the_best_treated(models, rows):
    groups, given = (
        models["classes"].evaluate(rows, by="region").groups,
        models["classes"].predict(rows),
    )
    assert groups["error"].tolist() == pytest.approx(by_region(given != rows["y"], rows))
    assert "ratio" not in groups
    assert groups["ratio_good"].max() == 1


def test_the_groups_of_a_number(models, rows):
    groups, given = (
        models["number"].evaluate(rows, by="region").groups,
        models["number"].predict(rows),
    )
    assert groups["estimate"].tolist() == pytest.approx(by_region(given, rows))
    squares = by_region((given - rows["age"]) ** 2, rows)
    assert groups["error"].tolist() == pytest.approx(np.sqrt(squares))


def test_a_retyped_file_has_the_same_groups(models, rows, tmp_path):
    typed = rows.assign(y=rows["y"].mask(rows.index < 9))
    expected = models["decisions"].evaluate(typed[9:], by="region").groups
    typed.loc[::5, "region"] = " " + typed["region"].str.upper()
    typed.to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False)
    assert models["decisions"].evaluate(tmp_path / "t.csv", by="region").groups.equals(expected)


@pytest.mark.parametrize("kind", ["decisions", "ensemble", "number"])
def test_an_engine_finds_the_same_groups(engine, kind, models, rows):
    rows = rows.assign(band=(rows["noise"] > 0) * 10.0)
    kinds = dict.fromkeys([*INPUTS, "band"], "number") | {"y": "text", "region": "text"}
    table = engine.load(kinds, rows.astype(object).where(rows.notna(), None).to_dict("records"))
    for column in ("region", "band"):
        there = models[kind].evaluate(db=engine.db, table=table, by=column).groups
        pd.testing.assert_frame_equal(there, models[kind].evaluate(rows, by=column).groups)


def test_groups_go_into_the_document_until_the_outcomes_change(models, rows, tmp_path):
    rules, page = tmp_path / "rules.json", tmp_path / "policy.md"
    rows.to_csv(tmp_path / "t.csv", index=False)
    models["decisions"].save(rules)
    said = run("evaluate", rules, tmp_path / "t.csv", "--by", "region", "--save").stdout
    run("export", rules, "-o", page)
    ratio = models["decisions"].evaluate(rows, by="region").groups["ratio"][1]
    for text in (said, page.read_text()):
        assert f"{ratio:.2f}" in next(line for line in text.splitlines() if "north" in line)
        assert "no test of compliance" in text
    assert "groups by 'region' no longer hold" in run("edit", rules, "--outcome", "R1=refer").stderr
    assert not tc.load(rules).ruleset.groupings
    kept = reopened(models["number"].with_groups(rows, by="region").describe(title="T"), tmp_path)
    assert [grouping.column for grouping in kept.ruleset.groupings] == ["region"]


def test_too_many_groups_and_identifiers_are_refused(models, rows):
    with pytest.raises(tc.TreecompileError, match="limit for groups"):
        models["classes"].evaluate(loans(1500, 1).assign(n=range(1500)), by="n")
    emails = rows.assign(contact=[f"p{n % 20}@example.org" for n in range(len(rows))])
    with pytest.raises(tc.TreecompileError, match="no identifiers"):
        models["classes"].with_groups(emails, by="contact")
