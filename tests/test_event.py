"""Nothing is adverse until the event is stated, and reasons argue for a row's own outcome."""

import json
import re
import sqlite3

import numpy as np
import pandas as pd
import pytest
from conftest import run
from test_documents import as_html, text_of

import treecompile as tc

VERDICTS = {
    "en": ("adverse", "against", "risk", "milder"),
    "vi": ("bất lợi", "rủi ro", "có lợi"),
}
GREEN_AND_RED = ("#2e7d4f", "#b3261e")
CASE = "CASE WHEN score > 80 THEN 'admit' WHEN age < 25 THEN 'wait' ELSE 'reject' END"


@pytest.fixture(scope="module")
def applicants():
    """The welcome class is the rarer one."""
    score = np.arange(400) % 100 + 1
    age = np.random.default_rng(0).integers(18, 40, 400)
    return pd.DataFrame(
        {"score": score, "age": age, "result": np.where(score > 80, "admit", "reject")}
    )


@pytest.fixture(scope="module")
def model(applicants):
    return tc.train(applicants, "result")


def reasons_by_outcome(model, rows):
    explained = model.explain(rows)
    return dict(zip(explained["prediction"], explained["reasons"], strict=True))


def checked(model, tmp_path, *options, code):
    model.save(tmp_path / "rules.json")
    return run("check", tmp_path / "rules.json", *options, code=code).stdout


@pytest.mark.parametrize("lang", VERDICTS)
def test_a_document_takes_no_side_until_the_event_is_stated(model, lang):
    neutral = model.describe(directions={"score": "down"})
    text = text_of(neutral, ".html", lang=lang).lower()
    assert not [word for word in VERDICTS[lang] if word in text]
    assert "“admit”" in text and "--event" in text
    assert not any(colour in as_html(neutral, ".html") for colour in GREEN_AND_RED)
    stated = model.describe(event="reject")
    assert VERDICTS[lang][1] in text_of(stated, ".html", lang=lang)
    assert all(colour in as_html(stated, ".html") for colour in GREEN_AND_RED)


def test_reasons_argue_for_the_own_outcome_until_the_event_is_stated(model, applicants):
    low = ["(score ≤ 80 OR missing)"]
    assert reasons_by_outcome(model, applicants) == {"admit": ["score > 80"], "reject": low}
    stated = model.describe(event="reject")
    assert reasons_by_outcome(stated, applicants) == {"admit": [], "reject": low}
    connection = sqlite3.connect(":memory:")
    applicants.to_sql("t", connection)
    found = connection.execute(model.to_sql("sqlite", "t", outputs=["prediction", "reasons"]))
    assert {row[-2:] for row in found} == {("admit", "score > 80"), ("reject", low[0])}
    connection.close()


def test_with_any_number_of_classes_a_condition_that_lowers_the_rate_is_no_reason():
    groups = [(0, 0, "a", 90), (0, 1, "b", 10), (1, 0, "b", 60), (1, 1, "b", 60), (2, 0, "c", 80)]
    rows = pd.DataFrame(
        [group[:3] for group in groups for _ in range(group[3])], columns=["x", "z", "y"]
    )
    explained = tc.train(rows, "y", prune="none").explain(rows.drop_duplicates())
    columns = [sorted(re.findall("[xz]", " ".join(own))) for own in explained["reasons"]]
    assert columns == [["x", "z"], ["z"], ["x"], ["x"], ["x"]]


@pytest.mark.parametrize("is_measured", [False, True])
def test_decisions_from_sql_have_reasons(applicants, is_measured):
    rows = applicants.assign(paid=np.where(applicants["age"] < 22, "late", "early"))
    measuring = {"data": rows, "target": "paid"} if is_measured else {}
    found = reasons_by_outcome(tc.from_sql(CASE, **measuring), applicants)
    assert (found["admit"], found["wait"][0]) == (["score > 80"], "age < 25")
    assert "(age ≥ 25 OR missing)" in found["reject"]


def test_every_rule_of_a_list_has_reasons_that_hold_for_all_its_rows(applicants):
    listed = tc.from_sql(
        "CASE WHEN score > 90 OR age > 38 THEN 'admit' "
        "WHEN score > 50 AND age < 25 THEN 'wait' ELSE 'reject' END"
    )
    assert reasons_by_outcome(listed, applicants) == {
        "admit": ["score > 90 OR age > 38"],
        "wait": ["score > 50", "age < 25"],
        "reject": [
            "(score ≤ 90 OR missing)",
            "(age ≤ 38 OR missing)",
            "(score ≤ 50 OR missing) OR (age ≥ 25 OR missing)",
        ],
    }


def test_an_adverse_rule_of_a_list_has_its_reasons_before_it_is_measured(applicants):
    listed = tc.from_sql(
        "CASE WHEN score <= 80 AND age < 25 THEN 'reject' "
        "WHEN score > 50 AND age > 30 THEN 'admit' ELSE 'admit' END"
    ).describe(event="reject")
    expected = {"reject": ["score ≤ 80", "age < 25"], "admit": []}
    assert listed.ruleset.body.listed and not listed.ruleset.evidence
    assert reasons_by_outcome(listed, applicants) == expected
    assert reasons_by_outcome(listed.refresh(applicants, "result"), applicants) == expected


def test_an_override_has_its_reasons_though_it_drops_the_statistics(model, applicants):
    edited = model.describe(event="reject").override("age < 20", "reject")
    young = applicants[applicants["age"] < 20]
    assert reasons_by_outcome(edited, young) == {"reject": ["age < 20"]}


def test_check_says_what_it_can_without_an_event(model, applicants, tmp_path):
    neutral = model.describe(directions={"score": "up"})
    found = [(each.kind, each.column, each.rows) for each in neutral.check(applicants)]
    assert found == [("blank", "score", 80), ("unchecked", "score", None)]
    output = checked(neutral, tmp_path, code=1)
    assert "another outcome" in output and "--event" in output and "milder" not in output
    assert [each.kind for each in neutral.describe(event="reject").check()] == ["direction"]


def test_check_gives_a_plain_all_clear_only_when_it_could_judge(model, applicants, tmp_path):
    assert checked(model.describe(event="reject"), tmp_path, code=0) == "No findings.\n"
    output = checked(tc.train(applicants, "result", max_depth=0), tmp_path, code=0)
    assert "No findings" not in output and "--event" in output
    unmeasured = model.describe(event="reject").move_cutoff("score", 80, 70)
    assert "--data" in json.loads(checked(unmeasured, tmp_path, "--json", code=0))["limits"][0]


@pytest.mark.parametrize("words", [{}, {"event": "late"}])
def test_decisions_from_sql_are_checked_though_they_have_no_order(applicants, words, tmp_path):
    rows = applicants.assign(paid=np.where(applicants["age"] < 22, "late", "early"))
    from_case = tc.from_sql(CASE, data=rows, target="paid").describe(**words)
    output = checked(from_case, tmp_path, code=1)
    assert "blank can give another outcome" in output and "no known order" in output
    assert ("event_rate" if words else "rate_of_late") in from_case.rules()
    assert "Rate of" in run("show", tmp_path / "rules.json").stdout
