"""What holds for every dialect without its engine, and the guards around a user's database."""

import shutil
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace

import duckdb
import pytest
import sqlglot
from conftest import CREDIT, run, unavailable
from sqlglot import exp
from strategies import (
    NASTY,
    header,
    model_of,
    random_ensemble,
    random_file,
    random_rows,
    rule_reached,
)
from test_agreement import query

import treecompile as tc
from treecompile.emit.sql import dialects
from treecompile.emit.sql.literals import Literals

NUMBERS = {"x": "number", "on": "boolean", "day": "date"}


def nesting(sql, dialect):
    def depth(case):
        return 1 + (depth(outer) if (outer := case.find_ancestor(exp.Case)) else 0)

    return max(map(depth, sqlglot.parse_one(sql, read=dialect).find_all(exp.Case)))


def full_tree(depth, low=0):
    nodes, pending = [], [(0, None, low, 2**depth)]
    while pending:
        level, when, start, size = pending.pop()
        nodes.append({"depth": level, "when": when} | ({"then": start} if size == 1 else {}))
        if size > 1:
            cut = start + size // 2
            pending.append((level + 1, {"column": "x", ">=": cut, "missing": True}, cut, size // 2))
            pending.append((level + 1, {"column": "x", "<": cut}, start, size // 2))
    return header([], {"x": "number"}) | {"tree": nodes}


@pytest.mark.parametrize("dialect", dialects.DIALECTS)
def test_every_dialect_parses(dialect, credit_model):
    for model in (
        credit_model,
        model_of(random_file(7, NUMBERS)),
        *(model_of(random_ensemble(s, NUMBERS)) for s in range(5)),
    ):
        outputs = ["prediction"] + ["probability"] * bool(model.classes)
        for sql in (model.to_sql(dialect), model.to_sql(dialect, "a.b", ["*"], outputs)):
            (statement,) = sqlglot.parse(sql, read=dialect)
            assert not statement.find(exp.Command)
            tested = {column.name for column in statement.find_all(exp.Column)}
            assert model is not credit_model or {"Records", "Seniority"} <= tested


@pytest.mark.parametrize("dialect", dialects.DIALECTS)
def test_no_literal_holds_what_a_driver_or_template_would_act_on(dialect):
    for text in filter(None, [*NASTY, "$$", "{% x %}", "a :b"]):
        sql = Literals(dialects.DIALECTS[dialect]).text(text)
        assert not any(mark in sql for mark in ("%", "{{", "${", "$$", "\n", " :b", "':x"))
        parts = sqlglot.parse_one(sql, read=dialect).find_all(exp.Literal, exp.National, bfs=False)
        assert (
            "".join(
                p.name if isinstance(p, exp.National) or p.is_string else chr(int(p.name))
                for p in parts
            )
            == text
        )


def test_sql_server_nests_no_deeper_than_it_may():
    assert nesting(model_of(full_tree(11)).to_sql("tsql"), "tsql") == 9


@pytest.mark.parametrize("limit", [1, 2, 3])
def test_flattening_and_split_lists_keep_the_meaning(monkeypatch, limit):
    narrow = replace(dialects.DIALECTS["sqlite"], most_nesting=limit, most_in_list=limit)
    monkeypatch.setitem(dialects.DIALECTS, "sqlite", narrow)
    for seed in range(15):
        file = random_file(seed)
        rows, sql = (
            random_rows(file, seed),
            model_of(file).to_sql("sqlite", "t", outputs=["rule_id"]),
        )
        assert "CASE" not in sql or nesting(sql, "sqlite") <= limit
        assert query("sqlite", file, rows, sql) == [rule_reached(file, row)[:1] for row in rows]


def test_limits_are_refused_by_name():
    with pytest.raises(tc.TreecompileError, match="limit of 262,144"):
        model_of(full_tree(12)).to_sql("clickhouse", "t", layout="flat", keep=["k" * 99_000])
    with pytest.raises(tc.TreecompileError, match="limit of 63 bytes"):
        model_of(random_file(7, {"é" * 32: "number"})).to_sql("postgres")
    with pytest.raises(tc.TreecompileError, match="'' of 't' is NULL"):
        rules = [{"when": [{"column": "t", "in": [""]}], "then": 1}, {"then": 0}]
        model_of(header([], {"t": "text"}) | {"rules": rules}).to_sql("oracle")


def test_a_broken_template_is_caught_in_a_large_model_too(tmp_path):
    (tmp_path / "sql").mkdir()
    (tmp_path / "sql" / "expression.sql.j2").write_text("({{ outputs.values() | first }}")
    with pytest.raises(tc.TreecompileError, match="does not parse"):
        model_of(full_tree(10)).to_sql(templates=tmp_path)


def test_the_flat_layout_has_a_commented_when_for_each_rule(credit_model):
    lines = [line for line in credit_model.to_sql(layout="flat").splitlines() if "WHEN" in line]
    for line, rule in zip(lines, credit_model.rules().itertuples(), strict=True):
        assert line.endswith(
            f"-- {rule.id}, support {rule.support:.1%}, confidence {rule.confidence:.1%}"
        )


def test_verify_leaves_the_database_as_it_was(credit, credit_model, tmp_path):
    with duckdb.connect(tmp_path / "a.duckdb") as connection:
        connection.execute(f"CREATE TABLE loans AS FROM '{CREDIT}'")
    with closing(sqlite3.connect(tmp_path / "a.sqlite")) as connection:
        credit.to_sql("loans", connection)
    for engine in ("duckdb", "sqlite"):
        before = (tmp_path / f"a.{engine}").read_bytes()
        assert credit_model.verify(db=f"{engine}:///{tmp_path}/a.{engine}", table="loans").ok
        assert (tmp_path / f"a.{engine}").read_bytes() == before
        with pytest.raises(tc.TreecompileError, match="Cannot connect"):
            credit_model.verify(db=f"{engine}:///{tmp_path}/absent")
    assert len(list(tmp_path.iterdir())) == 2


def test_verify_finds_an_engine_that_disagrees(credit_model, monkeypatch):
    careless = replace(dialects.DIALECTS["duckdb"], without_nan="{}")
    monkeypatch.setitem(dialects.DIALECTS, "duckdb", careless)
    assert credit_model.verify(db="duckdb://").checks[-1].mismatches


def test_numbers_stored_as_text_are_pointed_out(credit, credit_model):
    with closing(sqlite3.connect(":memory:")) as connection:
        credit.astype(str).to_sql("loans", connection)
        with pytest.raises(tc.TreecompileError, match="holds text"):
            credit_model.verify(db=connection, table="loans")


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://u:s3cret@/d?host={}",
        "mysql://u:s3cret@/d?unix_socket={}/s",
        "postgresql://u@/d?host={}&password=s3cret",
        "nosuch://u:s3cret@/d",
        "u:s3cret@h/d",
        "postgresql://u:s3cret/d?host={}",
    ],
)
def test_a_database_that_is_down_shows_no_password(credit_model, tmp_path, url):
    credit_model.save(tmp_path / "rules.json")
    result = run("verify", tmp_path / "rules.json", "--db", url.format(tmp_path), code=2)
    assert "s3cret" not in result.output
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.slow
def test_a_real_dbt_project(credit, tmp_path):
    dbt = shutil.which("dbt") or unavailable("dbt is not installed")
    table = credit.rename(columns={"Seniority": "{{x}} {% endraw %}"}).replace(
        {"Status": {"bad": "{{ bad }}"}}
    )
    model = tc.train(table, "Status")
    table.to_parquet(tmp_path / "loans.parquet")
    model.export(
        tmp_path / "macros/policy.sql", form="dbt-macro", outputs=["prediction", "rule_id"]
    )
    model.export(
        tmp_path / "models/scored.sql",
        form="dbt-model",
        table="loans",
        outputs=["prediction", "rule_id"],
    )
    (tmp_path / "models/loans.sql").write_text("FROM 'loans.parquet'")
    (tmp_path / "dbt_project.yml").write_text(
        "{name: p, profile: p, flags: {send_anonymous_usage_stats: false}}"
    )
    (tmp_path / "profiles.yml").write_text(
        "p: {target: t, outputs: {t: {type: duckdb, path: p.duckdb}}}"
    )
    subprocess.run([dbt, "run", "--no-version-check"], cwd=tmp_path, check=True)
    with duckdb.connect(tmp_path / "p.duckdb") as connection:
        connection.execute(f"SET file_search_path = '{tmp_path}'")
        scored = connection.execute("FROM scored").df()
    assert list(scored["prediction"]) == list(model.predict(table))
    assert list(scored["rule_id"]) == list(model.rule_ids(table))
