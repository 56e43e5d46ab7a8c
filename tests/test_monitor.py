"""What `monitor` notices, what it lets pass, and that a database gives the same answers."""

import json
import sqlite3
import sys
from dataclasses import replace
from itertools import product

import duckdb
import numpy as np
import pandas as pd
import pytest
from conftest import CREDIT, ROOT, run

import treecompile as tc
from treecompile.data.database import Database
from treecompile.ir.summaries import Scores
from treecompile.monitor.chance import Rate, rate_gap, sigmas

sys.path.append(str(ROOT))  # the benchmarks are not installed

from benchmarks.monitoring import MODELS, World, drifts, fitted, without_profile

LOANS = World("5%", 5)


def kinds(drift):
    return {alert.kind for alert in drift.alerts}


def rows_of(world, size, seed, **changes):
    return world.rows(size, np.random.default_rng(seed), **changes)


@pytest.fixture(scope="module")
def models():
    return {kind: fitted(kind, LOANS, rows_of(LOANS, 6000, 0)) for kind in ("holdout", "boosted")}


@pytest.mark.slow
def test_unchanged_rows_seldom_raise_any_alert():
    alarms = []
    for seed, (target, kind) in enumerate(product(("1%", "30%", "classes", "number"), MODELS)):
        world, random = World(target, 6), np.random.default_rng([0, seed])
        model = fitted(kind, world, world.rows(600, random))
        runs = (model, 500), (model, 20_000), (without_profile(model), 5000)
        if not all(each.monitor(world.rows(size, random)).ok for each, size in runs):
            alarms.append((target, kind))
    assert len(alarms) <= 1  # of 20 models, whose three runs share the luck of one baseline


@pytest.mark.parametrize("rate", [0.002, 0.01, 0.3])
@pytest.mark.parametrize("rows", [(300, 100_000), (100_000, 500), (2000, 2000)])
def test_the_test_of_a_rate_keeps_to_its_risk(rate, rows):
    draws = np.random.default_rng(0).binomial(rows, rate, (2000, 2))
    gaps = np.array([rate_gap(*map(Rate, hits, rows)) for hits in draws])
    assert (gaps > sigmas(0.02)).mean() < 0.025


@pytest.mark.parametrize("kind", ["holdout", "boosted"])
def test_each_drift_raises_an_alert_of_its_kind(models, kind):
    for name, (rows, expected) in drifts(LOANS, 8000, np.random.default_rng(1)).items():
        assert kinds(models[kind].monitor(rows)) & expected, name


@pytest.mark.parametrize(
    ("target", "kind"),
    [("1%", "overall rate"), ("classes", "overall rate"), ("number", "overall mean")],
)
def test_the_outcome_is_watched_for_every_kind_of_target(target, kind):
    world = World(target, 5)
    for name in ("tree", "forest"):
        model = fitted(name, world, rows_of(world, 6000, 0))
        assert kind in kinds(model.monitor(rows_of(world, 10_000, 1, risk=0.7)))


def test_a_small_change_in_many_rows_is_no_alert(models):
    rows = rows_of(LOANS, 200_000, 1, shift=0.05)
    assert all(model.monitor(rows).ok for model in models.values())


def test_messages_give_the_figures(models):
    rows = rows_of(LOANS, 4000, 1)
    rows = rows.assign(
        y=(rows.index < 360).astype(int), x0=rows["x0"].mask(rows.index < 1000, -999)
    )
    alerts = {alert.kind: alert for alert in models["boosted"].monitor(rows).alerts}
    before = rows_of(LOANS, 6000, 0)["y"].mean()
    assert alerts["overall rate"].message.endswith(f"“1” rose from {before:.1%} to 9.0%.")
    assert (alerts["range"].subject, alerts["range"].now) == ("x0", 0.25)


def test_a_code_shows_in_a_column_that_is_mostly_zero(credit):
    model = tc.train(credit[["Debt", "Status"]], "Status", prune="none", max_depth=3)
    coded = credit.assign(Debt=credit["Debt"].mask(credit.index % 20 == 0, -1))
    assert kinds(model.monitor(coded)) == {"range"}


def test_a_long_tail_of_categories_is_not_new_every_time():
    random = np.random.default_rng(0)
    town = pd.Series(random.zipf(1.6, 20_300)).map("town {}".format)
    rows = pd.DataFrame({"town": town, "y": town == "town 1"})
    model = tc.train(rows[:300], "y")
    assert (~town[300:].isin(town[:300])).mean() > 0.03
    assert model.monitor(rows[300:]).ok
    assert "new categories" in kinds(model.monitor(rows.replace("town 2", "Town two")))


def test_unseen_figures_reveal_a_fall_in_ranking_that_own_rows_cannot():
    world = World("30%", 5)
    model, later = fitted("boosted", world, rows_of(world, 2000, 0)), rows_of(world, 9000, 1)
    later["y"] = later["y"].mask(later.index % 2 == 0, rows_of(world, 9000, 2)["y"])
    drift = model.monitor(later)
    assert drift.ok and any("severe fall" in limit for limit in drift.limits)
    validated = model.validate(rows_of(world, 4000, 3), name="Q1")
    folded = replace(model.ruleset, cross_validation=Scores(rows=2000, folds=5, auc=0.82))
    for each in (validated, tc.Model(folded)):
        assert kinds(each.monitor(later)) == {"ranking"}


def test_refreshed_rows_become_the_baseline(models):
    later = [rows_of(LOANS, 5000, seed, shift=1) for seed in (1, 2)]
    for model in models.values():
        assert not model.monitor(later[1]).ok
        assert model.refresh(later[0]).monitor(later[1]).ok


@pytest.mark.parametrize("name", ["tree", "forest", "policy"])
def test_a_format_1_file_is_watched_by_its_cuts(name, credit):
    model = tc.load(ROOT / "tests" / "format1" / f"{name}.json")
    same = model.monitor(credit)
    assert same.ok and any("no distributions" in limit for limit in same.limits)
    coded = credit.assign(Income=credit["Income"].mask(credit.index % 4 == 0, -999))
    assert ("distribution", "Income") in {(a.kind, a.subject) for a in model.monitor(coded).alerts}


@pytest.mark.parametrize(
    ("target", "kind"),
    [("5%", "boosted"), ("number", "boosted"), ("classes", "holdout"), ("classes", "forest")],
)
def test_a_database_gives_the_same_alerts_from_counts(target, kind, monkeypatch):
    world, ask, fetched = World(target, 5), Database.ask, []

    def counting(database, sql):
        answer = ask(database, sql)
        fetched.append(len(answer.rows))
        return answer

    monkeypatch.setattr(Database, "ask", counting)
    model = fitted(kind, world, rows_of(world, 2000, 0))
    rows = rows_of(world, 3000, 1, shift=1.5).astype({"x3": object})
    rows = rows.assign(y=rows["y"].mask(rows.index % 7 == 0), x3=rows["x3"].replace("a", "z"))
    with duckdb.connect() as connection:
        connection.from_df(rows).create("later")
        there = model.monitor(db=connection, table="later")
    assert there.alerts and there == model.monitor(rows)
    connection, bare = sqlite3.connect(":memory:"), without_profile(model)
    rows[:600].to_sql("later", connection)
    assert bare.monitor(db=connection, table="later") == bare.monitor(rows[:600])
    connection.close()
    assert max(fetched) < 200


def test_every_engine_counts_an_ensemble_alike(engine, models):
    rows = rows_of(LOANS, 400, 1, shift=1.5)
    types = {**dict.fromkeys(rows, "number"), "x3": "text", "y": "integer"}
    table = engine.load(types, rows.astype(object).where(rows.notna(), None).to_dict("records"))
    there = models["boosted"].monitor(db=engine.db, table=table)
    assert there.alerts and there == models["boosted"].monitor(rows)


def test_dates_and_flags_are_binned_alike_in_a_database():
    random = np.random.default_rng(0)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300, 2000), "D")
    rows = pd.DataFrame({"opened": day, "owner": random.random(2000) < 0.3})
    rows["y"] = (rows["opened"] > "2024-06-01") & rows["owner"]
    later = rows.assign(opened=rows["opened"] + pd.Timedelta(days=90), owner=~rows["owner"])
    model = tc.train(rows, "y")
    drift = model.monitor(later)
    assert {("range", "opened"), ("distribution", "owner")} <= {
        (alert.kind, alert.subject) for alert in drift.alerts
    }
    assert "2024" in drift.to_html()
    with duckdb.connect() as connection:
        connection.from_df(later).create("later")
        assert model.monitor(db=connection, table="later").to_dict() == drift.to_dict()


def test_the_profile_is_saved_alike_every_time_and_checked(models, tmp_path):
    rows, path = rows_of(LOANS, 15_000, 0), tmp_path / "rules.json"
    texts = []
    for _ in range(2):
        tc.train(rows, "y", max_depth=2).save(path)
        texts.append(path.read_text())
    assert texts[0] == texts[1]
    models["boosted"].save(path)
    later = rows_of(LOANS, 2000, 1, shift=1)
    assert tc.load(path).monitor(later).to_dict() == models["boosted"].monitor(later).to_dict()
    for part in ("inputs", "scores"):
        models["boosted"].save(path)
        file = json.loads(path.read_text())
        file["profile"][part][0]["counts"].pop()
        path.write_text(json.dumps(file))
        with pytest.raises(tc.TreecompileError, match=f"profile.{part}"):
            tc.load(path)


def test_no_identifier_is_stored(tmp_path):
    from sklearn.tree import DecisionTreeClassifier

    rows = pd.DataFrame({"account_id": np.arange(500) * 7 + 40_000_003, "y": [0] * 250 + [1] * 250})
    model = tc.from_model(DecisionTreeClassifier().fit(rows[["account_id"]], rows["y"]), rows, "y")
    model.save(tmp_path / "rules.json")
    (stored,) = json.loads((tmp_path / "rules.json").read_text())["profile"]["inputs"]
    assert "cuts" not in stored and "levels" not in stored
    assert any("Identifiers" in limit for limit in model.monitor(rows).limits)


def test_the_page_escapes_text_in_each_language(credit):
    rows = credit.rename(columns={"Income": "<b>pay"}).replace({"bad": "<script>", "yes": "<img>"})
    later = rows.assign(Status=rows["Status"].mask(rows.index % 4 == 0, "<script>"))
    drift = tc.train(rows, "Status", max_rules=6).monitor(later)
    for lang, words in (("en", "rose from 28.2% to"), ("vi", "tăng từ 28,2% thành")):
        page = drift.to_html(lang)
        assert words in page and "&lt;b&gt;pay" in page and "&lt;img&gt;" in page
        assert not any(text in page for text in ("<script", "<img", "<b>pay", "http"))


def test_the_page_replaces_only_its_own_kind_and_never_goes_stale(credit_model, tmp_path):
    rules, page = tmp_path / "rules.json", tmp_path / "drift.html"
    credit_model.save(rules)
    credit_model.export(tmp_path / "policy.html")
    table = tmp_path / "table.html"
    table.write_bytes(CREDIT.read_bytes())
    for output in (rules, table, tmp_path / "policy.html", tmp_path / "new.csv"):
        run("monitor", rules, CREDIT, "-o", output, code=2)
    run("monitor", rules, table, "-o", table, "--force", code=2)
    assert table.read_bytes() == CREDIT.read_bytes()
    for lang in ("en", "vi"):
        run("monitor", rules, CREDIT, "-o", page, "--lang", lang)
    assert "Giám sát" in page.read_text()
    edited = credit_model.set_outcome("R1", "refer")
    edited.save(rules)
    for name in ("policy.html", "rules.py"):
        edited.export(tmp_path / name)
    run("verify", tmp_path)


def test_the_command_exits_with_1_and_gives_json(credit, credit_model, tmp_path):
    credit_model.save(tmp_path / "rules.json")
    credit.assign(Income=-999).drop(columns="Status").to_csv(tmp_path / "new.csv", index=False)
    command = "monitor", tmp_path / "rules.json", tmp_path / "new.csv"
    text = run(*command, code=1).stdout
    assert "outside the baseline’s range" in text and "Not watched: the real outcomes" in text
    result = json.loads(run(*command, "--json", code=1).stdout)
    assert result["ok"] is False and result["has_outcomes"] is False
    assert max(result["inputs"], key=result["inputs"].get) == "Income"
