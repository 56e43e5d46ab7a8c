"""What the vendors' manuals ask of the dialects whose engines the tests cannot run."""

import duckdb
import pytest
from sql_forms import StandIn, sent_by_training, standing_in
from sqlglot import exp, parse_one
from strategies import model_of
from test_sql import full_tree
from test_trino import long_list

import treecompile as tc
from treecompile.data.database import Database
from treecompile.data.drivers import Answer
from treecompile.remote import verify
from treecompile.remote.table import RemoteTable


@pytest.mark.parametrize(
    ("dialect", "most"), [("bigquery", 256), ("redshift", 32), ("snowflake", 500), ("trino", 127)]
)
def test_the_most_parameters(dialect, most):
    def function(count):
        model = model_of(long_list(count, [f"c{at}" for at in range(count)]))
        return model.to_sql(dialect, form="function", name="a.b.policy")

    assert f"c{most - 1}_" in function(most)
    with pytest.raises(tc.TreecompileError, match=f"limited to {most} parameters"):
        function(most + 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("depth", "options", "limit"),
    [
        (10, {"form": "function"}, "32,768 for a function"),
        (13, {"form": "view", "table": "t"}, "256,000 for a view"),
    ],
)
def test_bigquery_limits_a_view_and_a_function_more_than_a_query(depth, options, limit):
    model = model_of(full_tree(depth))
    assert model.to_sql("bigquery", "t")
    with pytest.raises(tc.TreecompileError, match=limit):
        model.to_sql("bigquery", **options)


def test_names_that_bigquery_cannot_have():
    model = model_of(long_list(2, ["pay ($)"]))
    with pytest.raises(tc.TreecompileError, match=r"cannot have '\('.* edit --rename"):
        model.to_sql("bigquery")
    assert "pay_ FLOAT64" in model.to_sql("bigquery", form="function")
    assert "`loans_*`" in model.rename({"pay ($)": "pay"}).to_sql("bigquery", "risk.loans_*")


def test_a_label_that_bigquery_cannot_have_in_a_name():
    model = tc.train({"x": [1, 2] * 20, "y": ["n/a", "1.5"] * 20}, "y")
    select = parse_one(model.to_sql("bigquery", "t", outputs=["probability"]), "bigquery")
    assert select.named_selects == ["probability_1_5", "probability_n_a"]
    twins = tc.train({"x": [1, 2] * 20, "y": ["a.b", "a/b"] * 20}, "y")
    with pytest.raises(tc.TreecompileError, match="cannot tell the columns"):
        twins.to_sql("bigquery", "t", outputs=["probability"])


def test_an_output_replaces_the_column_that_bigquery_gave_it_before():
    model = tc.train({"x": [1, 2] * 20, "probability_n_a": [0] * 40, "y": ["n/a", "b"] * 20}, "y")
    assert "* EXCEPT (`probability_n_a`)" in model.to_sql("bigquery", "t", ["*"], ["probability"])


def test_trino_needs_the_whole_name_of_a_function():
    with pytest.raises(tc.TreecompileError, match="needs its catalog and schema"):
        model_of(long_list(2)).to_sql("trino", form="function", name="risk.policy")


@pytest.mark.parametrize("respelled", [str.lower, str.upper])
def test_verify_reads_its_results_by_position(respelled):
    model = tc.train({"Income": [1, 2] * 20, "y": ["Good", "Bad"] * 20}, "y")

    def run(sql):
        cursor = connection.execute(sql)
        return Answer([respelled(column[0]) for column in cursor.description], cursor.fetchall())

    with duckdb.connect() as connection, standing_in(verify, "duckdb", run):
        connection.execute("CREATE TABLE loans AS SELECT range AS Income FROM range(4)")
        checks = verify.verify_there(model.scorer, "any", "loans")
    assert all(check.ok for check in checks) and checks[-1].rows == 4


@pytest.mark.parametrize(
    ("dialect", "given", "sent"),
    [
        ("snowflake", "risk.loans", '"RISK"."LOANS"'),
        ("oracle", 'risk."Loans"', '"RISK"."Loans"'),
        ("postgres", "Loans", '"Loans"'),
    ],
)
def test_a_table_is_named_as_the_engine_would_read_it(dialect, given, sent):
    asked = []
    RemoteTable(
        Database(StandIn(dialect, lambda sql: asked.append(sql) or Answer([], [])), []), given
    )
    assert asked == [f"SELECT * FROM {sent} WHERE 1 = 0"]


@pytest.mark.slow
@pytest.mark.parametrize("dialect", ["bigquery", "databricks", "oracle", "redshift", "snowflake"])
def test_training_sends_only_selects_that_parse(dialect):
    sent = sent_by_training(dialect)
    assert len(sent) > 20
    assert {type(parse_one(sql, dialect=dialect)) for sql in sent} == {exp.Select}
