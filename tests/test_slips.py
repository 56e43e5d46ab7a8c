"""A mistyped outcome is refused, and a really new one is not."""

import pytest
from conftest import run
from strategies import header, model_of

import treecompile as tc


def deciding(outcome):
    rules = [{"when": [{"column": "x", "<": 5}], "then": "bad"}, {"then": "good"}]
    model = model_of(header(["bad", "good"], {"x": "number"}) | {"rules": rules})
    return model.decide({"stop": 0.5}, outcome, "bad")


def edits_naming(model, name, **options):
    return [
        lambda: model.set_outcome("R1", name, **options),
        lambda: model.override("x > 9", name, **options),
        lambda: model.decide({name: 0.5}, "proceed", **options),
        lambda: model.decide({"stop": 0.5}, name, **options),
    ]


@pytest.mark.parametrize(
    ("known", "typed"),
    [
        *(("approve", t) for t in ("aprove", "aprov", "apporve", "Approve", "approved", "appr0ve")),
        ("approve", "approve "),
        ("refer", "reffer"),
        ("yes", "yse"),
        ("manual review", "manual_review"),
        ("từ chối", "tu choi"),
        ("tier1", "teir2"),
        ("tier1", "Tier 1"),
        ("A", "a"),
        ("approve", "godo"),
    ],
)
def test_a_slip_is_refused_unless_it_is_meant(known, typed):
    for edit in edits_naming(deciding(known), typed):
        with pytest.raises(tc.TreecompileError, match=r"Did you mean .*--new-decision"):
            edit()
    for edit in edits_naming(deciding(known), typed, new_decision=True):
        assert typed in edit().ruleset.outcomes


@pytest.mark.parametrize(
    ("known", "typed"),
    [
        ("approve", "refer"),
        ("approve", "disapprove"),
        ("tier1", "tier2"),
        ("tier1", "tier10"),
        ("A", "B"),
        ("AA", "AAA"),
        ("BBB", "BBB+"),
        ("grade_a", "grade_b"),
        ("planA", "planB"),
        ("Tier I", "Tier II"),
        ("increase", "decrease"),
        ("eligible", "ineligible"),
        ("go", "no"),
    ],
)
def test_a_new_decision_needs_no_option(known, typed):
    for edit in edits_naming(deciding(known), typed):
        assert typed in edit().ruleset.outcomes


def test_the_first_decisions_may_be_the_verbs_of_the_classes():
    rules = [{"when": [{"column": "x", "<": 5}], "then": "Rejected"}, {"then": "Approved"}]
    model = model_of(header(["Approved", "Rejected"], {"x": "number"}) | {"rules": rules})
    assert model.decide({"reject": 0.5}, "approve", "Rejected").predict({"x": 1})[0] == "reject"


def test_on_the_command_line(tmp_path):
    deciding("approve").save(path := tmp_path / "rules.json")
    assert "'approve'" in run("edit", path, "--outcome", "R1=aprove", code=2).stderr
    assert "needs a name" in run("edit", path, "--outcome", "R1=", code=2).stderr
    run("edit", path, "--outcome", "R1=aprove", "--new-decision")
    assert tc.load(path).predict({"x": 1})[0] == "aprove"
