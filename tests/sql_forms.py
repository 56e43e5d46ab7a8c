"""Whole statements of every form, for a dialect whose engine is not here to run them."""

from contextlib import nullcontext, suppress
from unittest.mock import patch

import duckdb
import pandas as pd
from jinja2 import Environment
from mixed_table import mixed_table, predicting
from strategies import chain_file, model_of, random_ensemble, random_file

import treecompile as tc
from treecompile.data.database import Database
from treecompile.data.drivers import Answer, Driver
from treecompile.emit.sql.dialects import DIALECTS
from treecompile.remote import verify
from treecompile.remote.grow import training

PLAIN = {"x": "number", "Job title": "text", "on": "boolean", "day": "date"}


class StandIn(Driver):
    """Its connection is a function that answers SQL."""

    def answer(self, sql):
        return self.connection(sql)


def standing_in(module, dialect, run):
    """Within it, the module's every database is of this dialect, and `run` answers."""
    database = Database(StandIn(dialect, run), [])
    return patch.object(module, "open_database", lambda _: nullcontext(database))


def function_name(dialect):
    return ".".join([*DIALECTS[dialect].function_path, "policy"])


def sent_by_verify(model, dialect, most_rows=None):
    """The statements of `verify --db --table loans`, to an engine that is taken to agree."""
    sent, names = [], [column.name for column in model.ruleset.inputs]

    def run(sql):
        sent.append(sql)
        if "MIN(" in sql:
            return Answer([], [[None] * 2 * len(names)])
        return Answer(names, [])

    def send_only(rows, codes, *_):
        with suppress(ValueError):  # at an answer with no rows
            codes[0].run(rows.table.take(slice(most_rows)))

    with standing_in(verify, dialect, run), patch.object(verify, "run_checks", send_only):
        verify.verify_there(model.scorer, "any", "loans")
    return sent


def sent_by_training(dialect):
    """The statements of `train --sample all`, to an engine that answers as DuckDB did."""
    table, answers, sent = mixed_table(300), [], []
    table["debt"] = range(0, 2100, 7)  # too many values to count apart

    def record(sql):
        cursor = connection.execute(sql)
        answers.append(Answer([entry[0] for entry in cursor.description], cursor.fetchall()))
        return answers[-1]

    def replay(sql):
        sent.append(sql)
        return answers.pop(0)

    with duckdb.connect() as connection:
        connection.register("loans", pd.concat([table, table]))  # whose copies must be numbered
        for options in (
            predicting("status", special={"age": [-999]}, holdout=0.3, max_depth=2),
            predicting("loss", weights="weight", derive={"ratio": "debt / Income"}, max_depth=2),
        ):
            for engine, run in (("duckdb", record), (dialect, replay)):
                with standing_in(training, engine, run):
                    tc.train(db="any", table="loans", sample="all", **options)
    assert not answers
    return sent


def dbt_compiled(model, dialect, **options):
    macro = model.to_sql(dialect, form="dbt-macro", outputs=options.get("outputs"))
    select = model.to_sql(dialect, "loans", form="dbt-model", **options)
    return Environment().from_string(macro + select).render(ref=str)


def every_statement(dialect):
    """Of models of every kind. What the dialect refuses is left out."""
    from test_golden_sql import CONDITIONS, DERIVED, FOREST, UNTIDY
    from test_head_outputs import case

    models = [CONDITIONS, UNTIDY, DERIVED, FOREST, model_of(chain_file(60))]
    models += [model_of(random_file(seed, PLAIN)) for seed in range(3)]
    models += [model_of(random_ensemble(seed, PLAIN)) for seed in range(5)]
    models += [case(name)[0] for name in ("isotonic", "yeo-johnson")]
    for model in models:
        figures = {"outputs": model.ruleset.outputs}
        for options in (
            {"table": "risk.loans", "keep": ["*"], **figures},
            {"table": "loans", "keep": ["id"], "outputs": ["prediction", "reasons"]},
            {"table": "loans", "layout": "flat"},
            {"table": "risk.loans", "keep": ["id"], "form": "view", **figures},
            {"form": "function", "name": function_name(dialect)},
            {"table": "loans", "form": "column"},
        ):
            with suppress(tc.TreecompileError):
                yield model.to_sql(dialect, **options)
        yield f"SELECT {model.to_sql(dialect)} AS prediction FROM loans"
        yield dbt_compiled(model, dialect, **figures)
        yield from sent_by_verify(model, dialect)
    yield from sent_by_training(dialect)
