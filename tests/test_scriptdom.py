"""Microsoft's parser reads every form of T-SQL that is written, or sent to a database."""

import re

import pytest
from scriptdom import tsql_errors
from sql_forms import every_statement

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("scriptdom")]

NOT_TSQL = [  # sqlglot takes each of these for T-SQL
    "SELECT CASE WHEN [x] THEN 1 END FROM [t]",
    "SELECT [x] > 1 AS [y] FROM [t]",
    "SELECT * FROM (SELECT 1 AS [x])",
    "SELECT * FROM (WITH a AS (SELECT 1 AS [x]) SELECT * FROM a) b",
]


@pytest.fixture(scope="module")
def ours():
    return [*every_statement("tsql")]


def test_it_accepts_ours_and_rejects_what_is_wrong(ours):
    errors = tsql_errors([*NOT_TSQL, *ours])
    assert all(errors[: len(NOT_TSQL)])
    found = zip(ours, errors[len(NOT_TSQL) :], strict=True)
    assert [(own, statement) for statement, own in found if own] == []
    assert len(ours) > 100


def test_no_case_gives_only_null(ours):
    """SQL Server refuses one, though its parser does not."""
    only_null = re.compile(r"CASE\n(?: *(?:WHEN .* THEN|ELSE) NULL(?:  --.*)?\n)+ *END")
    assert only_null.search("CASE\n  WHEN [x] > 1 THEN NULL  -- R1\n  ELSE NULL\nEND")
    assert [*filter(only_null.search, ours)] == []
