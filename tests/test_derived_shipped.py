"""`verify` and `predict` on a model with derived columns."""

import shutil

import numpy as np
import pandas as pd
import pytest
from conftest import run
from derived_files import random_policy, random_sum, rule_list
from strategies import model_of
from test_shipped import change

import treecompile as tc


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    """Its file has numbers in text, a special code, and a stale column of the derived name."""
    folder, random = tmp_path_factory.mktemp("derived"), np.random.default_rng(0)
    debt, income = random.integers(0, 900, 400), random.choice([0, -999, *range(1, 999, 40)], 400)
    is_bad = (income <= 0) | (debt > 0.7 * income)
    loans = pd.DataFrame({"Debt": [f"${each}" for each in debt], "Income": income, "bad": is_bad})
    loans.to_csv(folder / "old.csv", index=False)
    loans.assign(burden=0).to_csv(folder / "loans.csv", index=False)
    options = {"derive": {"burden": "Debt / Income"}, "special": {"Income": [-999]}}
    model = tc.train(folder / "old.csv", "bad", **options)
    model.export(folder / "out" / "rules.py")
    model.export(folder / "out" / "rules.sql", table="loans", keep=["*"])
    model.save(folder / "out" / "rules.json")
    return folder


def test_what_is_shipped_agrees_on_the_file_as_other_tools_load_it(shipped):
    text = run("verify", shipped / "out", "--data", shipped / "loans.csv").stdout
    assert text.count("agrees on all") == 6
    assert "error" not in text


def test_a_file_is_scored_by_the_formula(shipped):
    run(
        "predict",
        shipped / "out" / "rules.json",
        shipped / "loans.csv",
        "-o",
        shipped / "scored.csv",
    )
    scored = pd.read_csv(shipped / "scored.csv")
    assert scored["prediction"].equals(scored["bad"])


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("rules.py", "debt / ", "debt // "),
        ("rules.py", "debt / ", "debt * 1.000001 / "),
        ("rules.py", "(-999.0, 0.0)", "(0.0,)"),
        ("rules.py", "(-999.0, 0.0)", "(-999.0,)"),
        ("rules.sql", " END / ", " END * 1.000001 / "),
        ("rules.sql", "(-999, 0)", "(0)"),
        ("rules.sql", "burden_ <", "burden <"),
    ],
)
def test_a_wrong_formula_in_a_shipped_file_is_found(shipped, tmp_path, name, old, new):
    out = shutil.copytree(shipped / "out", tmp_path / "out")
    change(out / name, old, new)
    assert not tc.load(out / "rules.json").verify(folder=out).ok


@pytest.mark.parametrize(
    ("dialect", "formula"),
    [("sqlite", "a / NULLIF(b, -999)"), ("duckdb", "a // NULLIF(NULLIF(b, -999), 0)")],
)
def test_integer_division_in_a_shipped_view_is_found(dialect, formula, tmp_path):
    """A view is not read back, so only running it on integers can show this."""
    model, path = model_of(rule_list([{"column": "ratio", "<": 0.7}])), tmp_path / "rules.sql"
    model.export(path, dialect=dialect, table="loans", form="view")
    (line,) = [line for line in path.read_text().splitlines() if line.endswith(" AS ratio_")]
    change(path, line, f"{formula} AS ratio_")
    (check,) = model.verify(folder=tmp_path).checks
    assert check.example.source == "boundary rows as integers"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("random_file", [random_policy, random_sum])
def test_fresh_code_agrees_in_every_form(random_file, seed):
    result = model_of(random_file(seed)).verify()
    assert result.ok, result
