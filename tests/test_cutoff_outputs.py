"""The choice of a cut-off on the command line, in the rules file and in the documents."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from conftest import CREDIT, run
from test_cutoffs import GAINS, booster, policy, reloaded, rows_for
from test_documents import HOSTILE, as_html, text_of

import treecompile as tc
from treecompile.rules.results import results

BY_GAIN = ["--gain", "approve:good=1,bad=-4", "--gain", "decline:good=0,bad=0"]


@pytest.fixture
def rules(credit_model, tmp_path):
    credit_model.save(tmp_path / "rules.json")
    return tmp_path / "rules.json"


@pytest.fixture(scope="module")
def by_share(credit_model, credit):
    return reloaded(credit_model.decide_by_share({"decline": 0.15}, "approve", "bad", data=credit))


def test_the_command_prints_and_draws_the_table(rules, credit_model, credit, tmp_path):
    chart, options = tmp_path / "chart.svg", [*BY_GAIN, "--amount", "Amount", "--json"]
    printed = run("tradeoff", rules, "-", *options, "-o", chart, stdin=CREDIT.read_text()).stdout
    table = credit_model.tradeoff(credit, gains=GAINS, amount="Amount")
    found = pd.DataFrame(json.loads(printed)["cutoffs"]).fillna({"cutoff": np.inf})
    pd.testing.assert_frame_equal(found, table)
    points = ElementTree.parse(chart).findall("{*}polyline")[-1].get("points").split()
    across, down = np.array([point.split(",") for point in points], float).T
    assert np.corrcoef(across, table["share"])[0, 1] > 0.9999
    assert np.corrcoef(down, table["gain"])[0, 1] < -0.9999
    assert "(best)" in run("tradeoff", rules, *BY_GAIN, "--limit", 2).stdout
    assert ".svg or .png" in run("tradeoff", rules, "-o", tmp_path / "x.txt", code=2).stderr


def test_a_share_is_chosen_after_the_other_edits_of_its_command(rules, credit):
    deciding = ["--share", "decline=15%,refer=0.1", "--otherwise", "approve", "--event", "bad"]
    others = ["--override", "Age < 23", "--then", "decline", "--outcome", "R1=approve"]
    printed = run("edit", rules, *deciding, *others, "--data", CREDIT).stdout
    model = tc.load(rules)
    share = (model.predict(credit) == "decline").mean()
    assert (credit["Age"] < 23).mean() < share <= 0.15 and model.ruleset.tradeoff
    assert f"at most 15% decline ({share:.1%} are)" in printed and "keeping O1, R1" in printed


@pytest.mark.parametrize("classes", [(1, 0), (True, False), (">=50K", "<50K")])
def test_classes_are_found_by_their_text(classes, tmp_path):
    model, path = policy([(0.9, 0.1), (0.1, 0.9)], classes), tmp_path / "rules.json"
    model.refresh({"x": [0, 1], model.ruleset.target.name: classes}).save(path)
    bad, good = classes
    run("edit", path, "--gain", f"yes:{good}=1,{bad}=-4", "--gain", f"no:{good}=0,{bad}=0")
    assert tc.load(path).predict({"x": [0, 1]}).tolist() == ["no", "yes"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--share", "decline=15%"], "--share needs --otherwise"),
        (["--amount", "Amount"], "--amount needs --gain"),
        (["--gain", "approve=1"], "needs the form"),
        (["--gain", "approve:good=1,good=2"], "two gains"),
        ([*BY_GAIN, "--share", "a=0.1", "--otherwise", "b"], "both decide"),
    ],
)
def test_bad_options(rules, options, message):
    assert message in run("edit", rules, *options, code=2).stderr


@pytest.mark.parametrize(
    "suffix",
    [".md", ".html", *(pytest.param(s, marks=pytest.mark.slow) for s in (".docx", ".pdf"))],
)
@pytest.mark.parametrize("lang", ["en", "vi"])
def test_the_document_has_the_choice(by_share, credit, suffix, lang):
    share = f"{(by_share.predict(credit) == 'decline').mean():.1%}"
    text = " ".join(text_of(by_share, suffix, lang=lang).split())
    if lang == "en":
        assert f"At most 15% may get “decline”, and {share} do." in text and "(chosen)" in text
    else:
        assert f"thực tế là {share.replace('.', ',')}." in text and "(đã chọn)" in text
    assert suffix != ".html" or lang != "en" or text.count(f"Chosen: {share}") == 2


def test_the_history_keeps_the_gains_after_the_chart_is_dropped(credit_model, credit):
    model = credit_model.decide_by_gain(GAINS, data=credit, amount="Amount")
    gains = credit["Status"].map(GAINS["approve"]) * credit["Amount"]
    total = gains[model.predict(credit) == "approve"].sum()
    edited = reloaded(model.set_outcome("R1", "refer"))
    for each in (model, edited):
        text = text_of(each, ".html")
        assert (
            f"The total is {total:,}, against {gains.sum():,} if every case got “approve”" in text
        )
        assert "“approve” gains -4 if it is “bad” and 1 if it is “good”" in text
        assert ("How the cut-off was chosen" in text) == (each is model)


def test_labels_stay_text():
    model = policy([(0.9, 0.1), (0.1, 0.9)], HOSTILE[:2])
    rows = rows_for(model, np.random.default_rng(0), 2).rename(columns={"sum": HOSTILE[0] * 2})
    gains = {
        f"{HOSTILE[0]} later": dict.fromkeys(HOSTILE[:2], 0),
        HOSTILE[5]: {HOSTILE[0]: -1, "=1+1": 1},
    }
    model = model.decide_by_gain(gains, data=rows, amount=HOSTILE[0] * 2)
    assert HOSTILE[0] not in as_html(model, ".html") and HOSTILE[5] in text_of(model, ".html")


def test_an_ensemble_keeps_a_few_of_its_cutoffs_and_its_figures_by_band():
    chance = np.random.default_rng(0)
    model = booster(np.linspace(0.1, 0.11, 400))
    rows = rows_for(model, chance, 400, 2000)
    model = reloaded(model.refresh(rows).decide_by_share({"A": 0.15}, "B", "bad", data=rows))
    taken, stored = int((model.predict(rows) == "A").sum()), model.ruleset.tradeoff
    assert len(model.tradeoff(rows)) == rows["x"].nunique() + 1 and len(stored.rows) <= 100
    assert stored.rows[stored.cutoffs.index(*stored.chosen)] == taken
    assert (stored.rows[0], stored.rows[-1]) == (0, 2000)
    assert results(model.ruleset)[0].by_outcome[0][0] == taken
    assert re.search(rf"\(chosen\)\s+{taken}\b", text_of(model, ".md"))


def test_the_stored_table_is_checked(by_share, tmp_path):
    path = tmp_path / "rules.json"

    def loaded(change):
        by_share.save(path)
        file = json.loads(path.read_text())
        change(file)
        path.write_text(json.dumps(file))
        return tc.load(path).ruleset

    assert loaded(lambda file: None).tradeoff == by_share.ruleset.tradeoff
    assert loaded(lambda file: file["target"].update(bounds=[0.01])).tradeoff is None
    assert loaded(lambda file: file["tree"][-1].update(id="R99")).tradeoff is None
    for damage in (
        lambda file: file["tradeoff"]["rows"].pop(),
        lambda file: file["tradeoff"].update(chosen=[0.123]),
        lambda file: file["history"][0]["goal"].update(shares={"other": 0.1}),
    ):
        with pytest.raises(tc.TreecompileError, match=r"\$\.(tradeoff|history)"):
            loaded(damage)
