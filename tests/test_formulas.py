"""Formulas: how they are read and written, and what they come to."""

import numpy as np
import pandas as pd
import pytest
from conftest import run

import treecompile as tc
from treecompile.ir.formulas import Term, parse, spelled, with_quotes
from treecompile.score.derived import with_derived
from treecompile.score.probes import probe_table

NAMES = ["a", "b", "Loan amount", "Loan", "debt-to-income", 'say "x"', "2024", "thu nhập"]
TERMS = {name: Term(name) for name in NAMES}


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("a/b", "a / b"),
        ("A + (b + a)", "a + (b + a)"),
        ("(a + b) + a", "a + b + a"),
        ("(a - b) * -2.5 / (a * b)", "(a - b) * -2.5 / (a * b)"),
        ("-a / 1e3", "(0 - a) / 1000"),
        ("loan amount/Loan", '"Loan amount" / Loan'),
        ("debt-to-income-a", '"debt-to-income" - a'),
        ('"2024" - 2024', '"2024" - 2024'),
        ('"say ""x""" * thu nhập', '"say ""x""" * "thu nhập"'),
    ],
)
def test_a_typed_formula_is_stored_in_one_spelling_that_reads_back(typed, stored):
    formula = parse(with_quotes(typed, NAMES), TERMS)
    assert spelled(formula) == stored
    assert parse(stored, TERMS) == formula


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *((text, "cannot be read") for text in ("", "a /", "a ** b", "a % b", "a(b)", "a b", "a;")),
        ("a * 1e999", "cannot be read"),
        ("(" * 500 + "a" + ")" * 500, "cannot be read"),
        ("log(a)", "No column 'log'"),
        ("a", "needs a column, and one of"),
        ("1 + 2", "needs a column"),
        ("+".join("a" * 41), "40 columns and numbers"),
    ],
)
def test_what_is_no_formula_is_refused(text, message):
    with pytest.raises(tc.TreecompileError, match=message):
        parse(text, TERMS)


@pytest.fixture(scope="module")
def loans():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"Debt": random.integers(0, 9, 600), "Income": random.integers(1, 9, 600)})
    table["bad"] = table["Debt"] / table["Income"] > 0.7
    table.loc[:39, ["Income", "bad"]] = 0, True
    return table.assign(job="clerk")


def test_a_row_gives_only_the_columns_that_a_formula_uses(loans, tmp_path):
    options = {"derive": {"burden": "debt / income"}, "exclude": ["Debt", "Income"]}
    tc.train(loans, "bad", special={"Income": [99]}, **options).save(tmp_path / "rules.json")
    model = tc.load(tmp_path / "rules.json")
    rows = pd.DataFrame({"Debt": [1, 3, 0, None, 1], "Income": [2, 4, 0, 5, 99]})
    assert len(model.rules()) == 2
    assert model.predict(rows).tolist() == [False, True, True, True, True]
    assert model.predict(rows.assign(burden=0)).tolist() == [False, True, True, True, True]


def test_the_formula_is_part_of_the_fingerprint(loans, tmp_path):
    path, model = tmp_path / "rules.json", tc.train(loans, "bad", derive={"r": "Debt / Income"})
    model.save(path)
    path.write_text(path.read_text().replace("Debt / Income", "Income / Debt"))
    assert tc.load(path).fingerprint != model.fingerprint


@pytest.mark.parametrize(
    ("derive", "message"),
    [
        ({"debt": "Debt / 2"}, "There is a column 'debt' already"),
        ({"x": "Debt / bad"}, "derived from the target"),
        ({"x": "Debt / job"}, "'job' is not a column of numbers"),
        ({"x": "Debt / Incme"}, "Did you mean 'Income'"),
        ({"x": "Debt / Income", "y": "(debt)/income"}, "'x' and 'y' have the same formula"),
        ("Debt / Income", "must be a dict"),
    ],
)
def test_training_refuses_a_formula_that_does_not_suit_the_table(loans, derive, message):
    with pytest.raises(tc.TreecompileError, match=message):
        tc.train(loans, "bad", derive=derive)


def test_boundary_rows_land_on_the_cuts_of_derived_columns():
    derive = {"free": "Income - Expenses", "cover": "Amount / Price", "load": "Amount / free"}
    model = tc.train("examples/credit/applications.csv", "Status", derive=derive)
    rules, probes = model.ruleset, probe_table(model.ruleset)
    derived = with_derived(probes, rules.formulas).cells
    tests = [test for test in rules.conditions() if test.column in derive]
    assert tests
    assert all((derived[test.column].values == test.cuts[0]).any() for test in tests)
    assert len(set(model.scorer.rule_indices(probes))) == rules.rule_count


def test_show_gives_the_formulas_that_the_rules_test(loans, tmp_path):
    rules = tmp_path / "rules.json"
    tc.train(loans, "bad", derive={"burden": "Debt / Income"}).save(rules)
    assert run("show", rules).stdout.endswith("\nburden = Debt / Income\n")


def test_explain_shows_what_a_formula_came_to_and_takes_no_value_for_it(loans, tmp_path):
    rules = tmp_path / "rules.json"
    tc.train(loans, "bad", derive={"burden": "Debt / Income"}).save(rules)
    printed = run("explain", rules, "--set", "Debt=3", "--set", "Income=4").stdout
    assert "burden = Debt / Income, which is 0.75" in printed
    assert "is worked out as" in run("explain", rules, "--set", "burden=2", code=2).output
