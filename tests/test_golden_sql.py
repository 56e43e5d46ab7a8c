"""Each dialect's SQL, word for word. Six have no engine here, so this is what holds their guards.

After a change that is meant, set TREECOMPILE_REWRITE=1, and read the difference.
"""

import pytest
from conftest import REWRITE, ROOT
from derived_files import rule_list as on_formulas
from sql_forms import dbt_compiled, function_name, sent_by_verify
from strategies import chain_file, header, model_of

import treecompile as tc
from treecompile.emit.sql.dialects import DIALECTS

ONLY_PARSED = ("bigquery", "databricks", "oracle", "redshift", "snowflake", "tsql")
COLUMNS = {"x": "number", "Job title": "text", "on": "boolean", "day": "date"}


def rule_list(columns, tests):
    rules = [{"when": [test], "then": n} for n, test in enumerate(tests)]
    return model_of(header([], columns) | {"rules": [*rules, {"then": -0.5}]})


def stumps(classes, adds, **settings):
    """A sum with a stump for each pair of leaves."""
    trees = [
        [
            {"depth": 0},
            {"depth": 1, "when": {"column": "x", "<=": cut % 2, "missing": True}, "add": low},
            {"depth": 1, "when": {"column": "x", ">": cut % 2}, "add": high},
        ]
        for cut, (low, high) in enumerate(adds)
    ]
    ensemble = {"trees": [{"tree": tree} for tree in trees], **settings}
    return model_of(header(classes, {"x": "number"}) | {"ensemble": ensemble})


CONDITIONS = rule_list(
    COLUMNS,
    [
        {"column": "x", "<=": 0.1},
        {"column": "x", ">": 2**53, "missing": True},
        {"column": "x", "not_in": [1, 2.5]},
        {"column": "Job title", "in": ["it's 50%", "Huế"], "missing": True},
        {"column": "Job title", "not_in": ["none"]},
        {"column": "on", "in": [True]},
        {"column": "day", "<": "2024-03-01"},
        {"column": "day", "<=": "2024-03-01 12:30:00"},
    ],
)
READINGS = {
    "job": ("text", {"blanks": ["", "NA"], "trim": "both", "ignore": "case"}, {"in": ["Huế"]}),
    "zip": ("text", {"blanks": [""], "codes": True}, {"in": ["02134"]}),
    "pay": ("number", {"blanks": ["", "?"], "decimal": ".", "symbols": ["$", ","]}, {"<": 900}),
    "rate": ("number", {"blanks": [""], "symbols": ["%"], "percent": "fraction"}, {"<": 0.1}),
    "on": ("boolean", {"blanks": ["", "NA"]}, {"in": [True]}),
    "day": ("date", {"blanks": ["", "NA"]}, {"<": "2024-03-01"}),
}
UNTIDY = model_of(
    header([], {})
    | {
        "columns": [{"name": n, "type": t, "read": read} for n, (t, read, _) in READINGS.items()],
        "rules": [
            *({"when": [{"column": n, **test}], "then": 1} for n, (*_, test) in READINGS.items()),
            {"then": 0},
        ],
    }
)
ONE_TEST = rule_list({"x": "number"}, [{"column": "x", ">": 5}])
WHOLE = model_of(
    header([0, 1], {"x": "number"})
    | {"rules": [{"when": [{"column": "x", ">": 5}], "then": 1}, {"then": 0}]}
)
EVERY_TYPE = rule_list(
    COLUMNS,
    [
        {"column": "x", ">": 0.5},
        {"column": "Job title", "in": ["it's"]},
        {"column": "on", "in": [True]},
        {"column": "day", "<": "2024-03-01"},
    ],
)
BOOSTED = stumps(["no", "yes"], [([-0.3], [0.1])] * 3, link="logistic", base=[0.25])
FOREST = stumps(
    ["no", "yes"], [([0.9, 0.1], [0.3, 0.7])] * 2, link="identity", base=[0, 0], divisor=2
)
DERIVED = model_of(
    on_formulas([{"column": "ratio", ">": 0.5}, {"column": "share", "<=": 1, "missing": True}])
)
STATEMENTS = {
    "Every kind of condition": (CONDITIONS, {"table": "risk.loans", "keep": ["*"]}),
    "Every kind of reading": (UNTIDY, {"layout": "flat"}),
    "A view": (ONE_TEST, {"table": "loans", "keep": ["id"], "form": "view"}),
    "A function": (ONE_TEST, {"form": "function"}),
    "A function of every type": (CONDITIONS, {"form": "function"}),
    "A generated column": (ONE_TEST, {"table": "loans", "form": "column"}),
    "A generated column of whole numbers": (WHOLE, {"table": "loans", "form": "column"}),
    "A boosted class": (BOOSTED, {}),
    "Boosted probabilities": (BOOSTED, {"table": "loans", "outputs": ["probability"]}),
    "A forest's class": (FOREST, {"table": "loans"}),
    "Derived columns": (DERIVED, {"table": "loans", "keep": ["id"]}),
    "Derived columns in an expression": (DERIVED, {}),
}


def written(dialect):
    for title, (model, options) in STATEMENTS.items():
        if options.get("form") == "function":
            options = options | {"name": function_name(dialect)}
        try:
            yield f"-- {title}\n{model.to_sql(dialect, **options)}\n"
        except tc.TreecompileError as error:
            yield f"-- {title}\n-- Refused: {error}\n\n"
    large = model_of(chain_file(60)).to_sql(dialect).splitlines(keepends=True)
    yield f"-- The start of a large tree\n{''.join(large[:4])}"
    yield f"\n-- A dbt model, compiled with its macro\n{dbt_compiled(ONE_TEST, dialect).strip()}\n"
    if dialect in ONLY_PARSED:
        for sent in sent_by_verify(EVERY_TYPE, dialect, most_rows=3):
            yield f"\n-- Sent by verify --db\n{sent.strip()}\n"


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_sql_is_as_it_was(dialect):
    path, text = ROOT / "tests" / "golden" / f"{dialect}.sql", "".join(written(dialect))
    if REWRITE:
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")
