"""A tree's reasons in the user's own words and codes."""

import pandas as pd
import pytest
from conftest import run
from reason_files import worded_policy
from strategies import header, model_of
from test_page import opened, tab  # noqa: F401

import treecompile as tc
from treecompile.formats import content
from treecompile.ir.load import holds_edits

LOW, BLANK = "Your income is too low", "Income was not given"


@pytest.fixture(scope="module")
def plain():
    tests = [{"column": name, "<": 10, "missing": True} for name in ["income", *"abcde"]]
    kinds = dict.fromkeys(["income", *"abcde"], "number")
    rules = [{"when": tests, "then": "bad"}, {"then": "good"}]
    return model_of(header(["good", "bad"], kinds) | {"rules": rules})


@pytest.fixture(scope="module")
def worded(plain):
    return plain.describe(
        reasons={"Income": LOW, "a": "Few <b>assets", "b": "Few <b>assets"},
        reason_codes={"Income": "A12", "a": "B1"},
        blank_reasons={"Income": BLANK},
        blank_reason_codes={"Income": "A13"},
    )


CASES = pd.DataFrame({"income": [1, None]} | dict.fromkeys("abcde", 1))


def test_a_blank_has_its_own_words_and_equal_words_come_once(worded):
    found, rest = worded.explain(CASES), ["(c < 10 OR missing)", "(d < 10 OR missing)"]
    assert found.reasons.tolist() == [[first, "Few <b>assets", *rest] for first in (LOW, BLANK)]
    assert found.reason_codes.tolist() == [[first, "B1", "c", "d"] for first in ("A12", "A13")]
    assert found.rule_id.tolist() == ["R1", "R1"]


def test_a_stated_reason_comes_first(worded):
    found = worded.set_outcome("R1", "bad", "Policy").explain(CASES).iloc[1]
    assert (found.reasons, found.reason_codes) == (["Policy"], ["R1"])


def test_words_are_edits_but_not_behaviour(plain, tmp_path):
    path = tmp_path / "rules.json"
    plain.save(path)
    assert not holds_edits(path)
    run("edit", path, "--blank-reason-text", f"income={BLANK}", "--blank-reason-code", "income=A13")
    assert holds_edits(path)
    assert tc.load(path).fingerprint == plain.fingerprint
    assert tc.load(path).explain(CASES).reason_codes[1][0] == "A13"
    run("edit", path, "--blank-reason-text", "income=", "--blank-reason-code", "income=")
    assert not holds_edits(path)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ({"reason_codes": {"b": "B2"}}, "given both 'B1' and 'B2'"),
        ({"blank_reason_codes": {"c": "C1"}}, "needs words for a blank"),
        ({"reasons": {"y": "No"}}, "is the target"),
        ({"reasons": {"incme": "No"}}, "column 'incme'"),
        ({"reasons": "No"}, "as a dict"),
        ({"values": {"b": "No"}}, "values of 'b' as a dict"),
    ],
)
def test_bad_words(worded, words, message):
    with pytest.raises(tc.TreecompileError, match=message):
        worded.describe(**words)


def test_the_document_lists_them(worded, plain):
    assert f"| income | not given | {BLANK} | A13 |" in content(worded.ruleset, "policy.md")
    assert "Wording of reasons" not in content(plain.ruleset, "policy.md")


@pytest.mark.slow
def test_dmn_pmml_and_sql_that_is_read_back(tmp_path):
    _, model = worded_policy(1)
    model = model.override("x > 1 OR x IS NULL", model.classes[0])
    model.export(tmp_path / "rules.dmn")
    model.export(tmp_path / "rules.pmml")
    model.export(tmp_path / "rules.sql", dialect="trino", table="t", outputs=["reason_codes"])
    result = model.verify(folder=tmp_path)
    assert result.ok, str(result)
    assert [check.is_run for check in result.checks] == [True, True, False]


@pytest.mark.slow
@pytest.mark.xdist_group("browser")
def test_the_page_gives_them(worded, opened):  # noqa: F811
    page = opened(worded)
    page.fill("[name=a]", "1")
    assert page.locator("output li").all_inner_texts()[:2] == [
        f"{BLANK} (A13)",
        "Few <b>assets (B1)",
    ]
    page.fill("[name=income]", "1")
    assert page.locator("output li").first.inner_text() == f"{LOW} (A12)"
