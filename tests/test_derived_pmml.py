"""Two PMML engines work out derived columns as a plain reading of their formulas does."""

import pandas as pd
import pytest
import test_pmml
from formula_files import (
    CODED_ROWS,
    coded_tree,
    rule_ids,
    some_rows,
    telling_policy,
    telling_sum,
    with_derived,
)
from pmml_engines import with_java
from strategies import ensemble_result, model_of

import treecompile as tc

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("pmml")]

ROWS = some_rows(80)

score = test_pmml.score


@pytest.mark.parametrize(("file", "rows"), [telling_policy(ROWS), (coded_tree(), CODED_ROWS)])
def test_a_policy(score, file, rows):
    assert [found["rule_id"] for found in score(model_of(file), rows)] == rule_ids(file, rows)


def test_a_derived_column_that_a_row_holds_is_ignored(score):
    file, rows = coded_tree(), [row | {"ratio": 0.0} for row in CODED_ROWS]
    assert [found["rule_id"] for found in score(model_of(file), rows)] == rule_ids(file, rows)


def test_an_ensemble(score):
    file = telling_sum(ROWS)
    expected = [ensemble_result(file, with_derived(row))[0] for row in ROWS]
    assert [found["prediction"] for found in score(model_of(file), ROWS)] == expected


def test_verify_reads_the_sources_and_sees_a_changed_formula(tmp_path):
    with_java("pypmml")
    rows = [(f"${debt:,}", pay, debt / pay > 300) for debt in range(0, 4000, 70) for pay in (3, 9)]
    data, folder = tmp_path / "loans.csv", tmp_path / "shipped"
    folder.mkdir()
    pd.DataFrame(rows, columns=["debt", "pay", "bad"]).to_csv(data, index=False)
    model = tc.train(data, "bad", derive={"burden": "debt / pay"})
    path = folder / "model.pmml"
    model.export(path)
    assert model.verify(data, folder=folder).ok
    path.write_text(path.read_text().replace('function="/"', 'function="*"'))
    assert not model.verify(folder=folder).ok
