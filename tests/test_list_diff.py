"""Proving that two long rule lists agree."""

import pytest
from strategies import header, model_of

import treecompile as tc
from treecompile.review import diff
from treecompile.verify.read_back import fresh_read_back


@pytest.mark.parametrize("columns", ["x", "xy"], ids=["read back as a tree", "as a list"])
def test_the_rules_that_two_lists_begin_with_are_not_compared_in_pairs(columns, monkeypatch):
    tests = [[{"column": name, "<": at} for name in columns] for at in range(40)]
    listed = [{"when": when, "then": at} for at, when in enumerate(tests)]
    model = model_of(header([], dict.fromkeys(columns, "number")) | {"rules": listed})
    searches, witness = [], diff.witness
    monkeypatch.setattr(diff, "witness", lambda *args: searches.append(args) or witness(*args))
    assert tc.diff(model, model).equivalent
    assert fresh_read_back(model.ruleset, "snowflake").ok
    assert not searches
    assert tc.diff(model, model.set_outcome("R40", 0)).outcomes == (39, 0)
    assert len(searches) == 1
