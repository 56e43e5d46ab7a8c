"""The rate beside a decision is the one that made it, and figures that mislead are findings."""

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest
from conftest import run
from strategies import run_module
from test_samples import loans

import treecompile as tc


@pytest.fixture(scope="module")
def weighted():
    table = loans(3000, 0, base=-3.5)
    model = tc.train(table, "y", max_rules=6, weights=np.where(table["y"] == "bad", 4, 1))
    return model.decide({"decline": 0.10}, otherwise="approve", event="bad"), table


def test_every_output_gives_the_rate_that_decided(weighted, tmp_path):
    model, table = weighted
    rules, rates = model.rules().set_index("id"), model.predict_proba(table)[:, 0]
    assert ((rules["event_rate"] >= 0.10) == (rules["then"] == "decline")).all()
    assert rules.query("then == 'decline'")["counted_rate"].min() < 0.10
    explain, sql = run_module(model.to_python())["explain"], model.to_sql(outputs="event_rate")
    assert rules["event_rate"][model.rule_ids(table)].tolist() == rates.tolist()
    assert model.explain(table)["event_rate"].tolist() == rates.tolist()
    assert [explain(row)["event_rate"] for row in table.to_dict("records")] == rates.tolist()
    assert duckdb.from_df(table).select(sql).fetchall() == [(rate,) for rate in rates]
    assert model.verify().ok

    for name in ("rules.json", "policy.md", "policy.xlsx"):
        (model.save if name == "rules.json" else model.export)(tmp_path / name)
    sheet = [*openpyxl.load_workbook(tmp_path / "policy.xlsx").worksheets[0].values]
    place = next(row for row in sheet if "Then" in row).index("Expected rate of “bad”")
    shown = run("show", tmp_path / "rules.json").stdout.splitlines()
    page, flat = (tmp_path / "policy.md").read_text(), model.to_sql(layout="flat")
    for name, rule in rules.iterrows():
        rate = f"{rule.event_rate:.1%}"
        assert next(row for row in sheet if row[0] == name)[place] == pytest.approx(rule.event_rate)
        assert rate in next(line for line in shown if line.startswith(f"{name} "))
        assert f"| {rule.then} | {rate} |" in page
        assert f"-- {name}, event rate {rate}" in flat


def test_a_confidence_names_its_class(weighted, tmp_path):
    model, table = weighted
    model.save(tmp_path / "rules.json")
    case = table[(model.predict(table) == "decline") & (model.predict_proba(table)[:, 0] < 0.5)][:1]
    (found,) = model.explain(case).to_dict("records")
    assert found["confidence_in"] == "good"
    assert run_module(model.to_python())["explain"](case.iloc[0])["confidence_in"] == "good"
    assert f"confidence {found['confidence']:.1%} in good" in model.to_sql(outputs="confidence")
    case.to_csv(tmp_path / "case.csv", index=False)
    said = run("explain", tmp_path / "rules.json", tmp_path / "case.csv").stdout
    assert f"Rate of 'bad' {found['event_rate']:.1%}" in said
    assert "confidence" not in said.lower()


def test_a_rate_is_never_rounded_across_a_bound(tmp_path):
    table = pd.DataFrame(
        {"x": [0] * 2501 + [1] * 10, "y": ["bad"] * 250 + ["ok"] * 2251 + ["bad"] * 10}
    )
    model = tc.train(table, "y", prune="none").decide({"decline": 0.1}, "approve", "bad")
    model.export(tmp_path / "policy.md")
    assert "| approve | 2,501 | 9.996% |" in (tmp_path / "policy.md").read_text()


def test_a_rare_event_shows_its_rate_and_what_to_do(tmp_path):
    table = pd.DataFrame({"x": [0] * 19_800 + [1] * 200, "y": "No"})
    table.loc[[*range(53), *range(19_953, 20_000)], "y"] = "Yes"
    tc.train(table, "y").save(tmp_path / "rules.json")
    assert run("show", tmp_path / "rules.json").stdout.split()[-2:] == ["23.5%", "47.00"]
    said = run("check", tmp_path / "rules.json", code=1).stdout
    assert "23.5% under R2, which is 47.0 times the average" in said
    assert "--decide" in said


def test_a_column_that_gives_the_outcome_away_is_a_finding():
    table = loans(1000, 0, base=-0.5)
    assert "leak" not in [finding.kind for finding in tc.train(table, "y").check()]
    table["collector"] = np.where(table["y"] == "bad", "agency", None)
    table.loc[:15, "collector"] = "agency"
    found = [finding for finding in tc.train(table, "y").check() if finding.kind == "leak"]
    assert [finding.column for finding in found] == ["collector"]


def test_the_titanics_boats_are_a_leak(reference):
    model = tc.train(reference / "raw" / "titanic3.xlsx", "survived")
    assert [finding.column for finding in model.check() if finding.kind == "leak"] == ["boat"]


def test_check_says_what_it_counted(weighted, tmp_path):
    model, table = weighted
    model.save(tmp_path / "rules.json")
    table.to_csv(tmp_path / "t.csv", index=False)
    freed = (model.predict(table) == "decline") & (
        model.predict(table.assign(debt=None)) == "approve"
    )
    said = run("check", tmp_path / "rules.json", "--data", tmp_path / "t.csv", code=1).stdout
    assert f"if the field were cleared: {freed.sum():,}." in said
