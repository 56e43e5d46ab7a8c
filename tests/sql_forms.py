"""Whole statements of every form, for a dialect whose engine is not here to run them."""

from contextlib import nullcontext, suppress
from unittest.mock import patch

from jinja2 import Environment
from strategies import chain_file, model_of, random_ensemble, random_file

import treecompile as tc
from treecompile.data.database import Answer, Database
from treecompile.emit.sql.dialects import DIALECTS
from treecompile.remote import verify

PLAIN = {"x": "number", "Job title": "text", "on": "boolean", "day": "date"}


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

    with (
        patch.object(verify, "open_database", lambda _: nullcontext(Database(dialect, run, []))),
        patch.object(verify, "run_checks", send_only),
    ):
        verify.verify_there(model.scorer, "any", "loans")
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
