"""`diff` compares derived columns by their formulas, and shows a difference on a row of inputs."""

import json
import random

import pytest
from formula_files import FORMULAS, file_of, some_rows, with_derived
from strategies import frame_of, model_of, random_tree, rule_reached

import treecompile as tc


def policy(formulas, *tests):
    """It gives 1 if all the tests hold."""
    rules = [{"when": list(tests), "then": 1}, {"then": 0}]
    return file_of({name: (text, None) for name, text in formulas.items()}) | {"rules": rules}


def over(name, cut):
    return {"column": name, ">": cut}


def compared(old, new):
    models = model_of(old), model_of(new)
    result = tc.diff(*models)
    if result.equivalent is False:
        assert {c.name for model in models for c in model.ruleset.inputs} == set(result.example)
        before, after = (model.predict(frame_of([result.example]))[0] for model in models)
        assert result.outcomes == (before, after) and before != after
    return result.equivalent


BURDEN = policy({"x": "a / b"}, over("x", 0.3))


@pytest.mark.parametrize(
    ("new", "verdict"),
    [
        (policy({"other": "a / b", "x": "b / a"}, over("other", 0.3)), True),
        (policy({"x": "b / a"}, over("x", 0.3)), False),
        (policy({"x": "a / b"}, {"column": "x", ">=": 0.3}), False),
        (policy({"x": "a / b"}, over("x", 0.3), {"column": "a", "not_in": [1234.5]}), False),
        (policy({}, over("a", 3), {"column": "b", "<=": 10}), False),
        (json.loads(json.dumps(BURDEN).replace("-998", "77")), False),
        (json.loads(json.dumps(BURDEN).replace(', "formula": "a / b"', "")), False),
        (policy({"x": "a / b"}, over("x", 0.3), {"column": "a", "not_in": [0]}), None),
    ],
)
def test_a_ratio_against_another_policy(new, verdict):
    assert compared(BURDEN, new) is verdict
    assert compared(new, BURDEN) is verdict


def test_the_sides_of_a_sum_may_be_swapped_but_not_regrouped():
    def total(text):
        return policy({"x": text}, over("x", 0.3))

    assert compared(total('a * b + "c c"'), total('"c c" + b * a')) is True
    assert compared(total('a + b + "c c"'), total('a + (b + "c c")')) is not True


@pytest.mark.parametrize("seed", range(20))
def test_a_changed_leaf_is_found_if_rows_reach_it(seed):
    chance, rows = random.Random(seed), [*map(with_derived, some_rows(300))]
    columns = dict.fromkeys(["a", "b", "ratio", "fused", "order"], "number")
    old = file_of(FORMULAS) | {"tree": random_tree(chance, lambda: {"then": 0}, columns)}
    new = json.loads(json.dumps(old))
    rule_reached(new, chance.choice(rows))[1]["then"] = 1
    assert compared(old, old) is True
    assert compared(old, new) is False
