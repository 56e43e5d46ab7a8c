"""A model whose columns get the warehouse's names is the same model in every other way."""

import duckdb
import pandas as pd
import pytest
from conftest import CREDIT, run

import treecompile as tc

NAMES = {"Income": "net income", "Job": "job_cd", "Amount": "Price", "Price": "Amount"}
NAMES |= {"Status": "outcome", "load": "dti"}


@pytest.fixture(scope="module")
def model():
    options = {"derive": {"load": "Amount / Income"}, "directions": {"Income": "down"}}
    trained = tc.train(CREDIT, "Status", event="bad", holdout=0.3, max_depth=4, **options)
    edited = trained.override("Job = 'partime' AND Price > 2000", "bad", data=CREDIT)
    return (
        edited.with_groups(CREDIT, by="Job")
        .decide_by_gain({"bad": {"bad": 0, "good": 0}, "good": {"bad": -3, "good": 1}})
        .with_groups(CREDIT, by="Job")
    )


def test_every_output_reads_the_new_names_and_the_figures_stay(model, credit, tmp_path):
    model.rename(NAMES).save(tmp_path / "rules.json")
    renamed, loans = tc.load(tmp_path / "rules.json"), credit.rename(columns=NAMES)
    expected = model.predict(credit).tolist()
    assert renamed.predict(loans).tolist() == expected
    with duckdb.connect() as connection:
        connection.register("loans", loans)
        assert [
            row[-1] for row in connection.sql(renamed.to_sql(table="loans")).fetchall()
        ] == expected
    assert renamed.verify(loans).ok
    figures = [each.rules().drop(columns="when") for each in (model, renamed)]
    pd.testing.assert_frame_equal(*figures)
    assert renamed.ruleset.tradeoff == model.ruleset.tradeoff
    assert [grouping.column for grouping in renamed.ruleset.groupings] == ["job_cd"]
    assert not renamed.monitor(loans).alerts


def test_readers_still_see_the_old_names(model, tmp_path):
    model.save(tmp_path / "rules.json")
    run("edit", tmp_path / "rules.json", "--rename", "job=job_cd", "--rename", "Income=inc")
    tc.load(tmp_path / "rules.json").export(tmp_path / "policy.md")
    text = (tmp_path / "policy.md").read_text().replace("\\", "")
    assert "Job is “partime”" in text and "load = Amount / Income" in text
    assert "Job → job_cd, Income → inc" in text


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({"Income": "age"}, "Two columns would be called 'age'"),
        ({"Income": "status"}, "Two columns would be called"),
        ({"Incme": "x"}, "Did you mean 'Income'"),
        ({"Income": " "}, "needs one new name"),
        ({"Income": "a", "income": "b"}, "needs one new name"),
        (["Income"], "Give each column its new name"),
    ],
)
def test_a_name_that_cannot_be_had_is_refused(model, names, message):
    with pytest.raises(tc.TreecompileError, match=message):
        model.rename(names)
