"""DMN engines put a derived column on the side of a cut that doubles do, or export refuses it."""

import random
import re
from decimal import Context, Decimal

import pytest
import test_dmn
from conftest import CREDIT
from dmn_engines import in_feelin, npm_package
from formula_files import (
    CODED_ROWS,
    FORMULAS,
    coded_tree,
    file_of,
    rule_ids,
    some_rows,
    telling_policy,
)
from lxml import etree
from strategies import OPERATORS, header, model_of
from test_dmn import NAMES, dmn_of
from test_dmn_verify import checked, replacing

import treecompile as tc

slow = pytest.mark.slow
judge, schema = test_dmn.judge, test_dmn.schema

WHOLE = {"is_whole": True}
EXACT = {
    "ratio": FORMULAS["ratio"],
    "fused": FORMULAS["fused"],
    "percent": ('100 * (a - -2) / (b - "c c")', lambda a, b, c: 100 * (a + 2) / (b - c)),
    "monthly": ("-a / 12", lambda a, b, c: -a / 12),
    "never": ("a / 0", lambda a, b, c: a / 0),
}


def one_rule(text, test, **more):
    rules = [{"when": [{"column": "x", **test}], "then": 1}, {"then": 0}]
    return file_of({"x": (text, None)}, **more) | {"rules": rules}


def ids_from(engine, file, rows):
    return [found["rule_id"] for found in engine(dmn_of(model_of(file)), rows)]


@slow
def test_whole_numbers_on_their_cuts(judge):
    rows = some_rows(16, (0.0, 1.0, -2.0, 3.0, 7.0, 10.0, 30.0, 999_999_937.0, -999.0, None))
    file, rows = telling_policy([row | {"c c": 3.0} for row in rows], EXACT, **WHOLE)
    assert ids_from(judge, file, rows) == rule_ids(file, rows, EXACT)


def test_special_codes(judge, schema):
    file = coded_tree(**WHOLE)
    schema.assertValid(etree.fromstring(dmn_of(model_of(file)).encode()))
    assert ids_from(judge, file, CODED_ROWS) == rule_ids(file, CODED_ROWS)


@slow
@pytest.mark.parametrize("text", ["a - b", "a / b"])
def test_the_sign_of_one_operation_on_any_numbers(judge, text):
    formulas = {"x": (text, lambda a, b, c: a - b if "-" in text else a / b)}
    file, rows = one_rule(text, {">": 0}), some_rows(30, (0.3, 0.1 + 0.2, -0.3, 0.0, None))
    assert ids_from(judge, file, rows) == rule_ids(file, rows, formulas)


@slow
def test_hostile_names_in_formulas(judge):
    """Each is in a formula with the one before it, and one row makes each formula large."""
    columns = [{"name": name, "type": "number", **WHOLE} for name in NAMES]
    rules = []
    for place, name in enumerate(NAMES):
        text = f'("{name}" - "{NAMES[place - 1]}") / "{NAMES[place - 1]}"'
        columns.append({"name": f"d{place}", "type": "number", "formula": text})
        rules.append({"when": [{"column": f"d{place}", ">": 1}], "then": 1})
    file = header([]) | {"columns": columns, "rules": [*rules, {"then": 0}]}
    rows = [dict.fromkeys(NAMES, 1) | {name: 3} for name in NAMES[:8]]
    assert ids_from(judge, file, rows) == [f"R{number}" for number in range(1, 9)]


@pytest.mark.parametrize("sign", OPERATORS)
def test_long_quotients_in_34_digits(sign):
    """Each cut is the double of a quotient, and the other quotients are as near as they can be."""
    chance, passes = random.Random(0), OPERATORS[sign]
    for _ in range(10):
        a, b = chance.randrange(10**14, 10**15), chance.randrange(10**14, 10**15)
        text = dmn_of(model_of(one_rule("a / b", {sign: a / b}, **WHOLE)))
        cut = Decimal(re.search(r"t;=? ([\d.]+)</text>", text)[1])
        for divisor in range(b - 500, b + 500):
            near = (2 * a * divisor + b) // (2 * b)
            assert passes(Context(34).divide(near, divisor), cut) == passes(near / divisor, a / b)


@pytest.mark.parametrize(
    ("text", "more", "cause"),
    [
        ("a / b", {}, "'a' is not known to hold only whole numbers"),
        ("a + b", {}, "'a' is not known to hold only whole numbers"),
        ("a * 0.1", WHOLE, "0.1 is not a whole number"),
        ("a / b * 100", WHOLE, "goes on after a division"),
        ("a / (b / 12)", WHOLE, "goes on after a division"),
    ],
)
def test_what_decimals_could_decide_otherwise_is_refused(text, more, cause):
    with pytest.raises(tc.TreecompileError, match=f"derived column 'x'.*{cause}"):
        dmn_of(model_of(one_rule(text, {"<=": 0.3}, **more)))


def test_training_sees_which_columns_are_whole(credit):
    options = {"derive": {"cover": "Amount / Price"}, "exclude": ["Amount", "Price"]}
    assert "else Amount / Price" in dmn_of(tc.train(CREDIT, "Status", **options))
    with pytest.raises(tc.TreecompileError, match="'Price' is not known"):
        dmn_of(tc.train(credit.assign(Price=credit["Price"] + 0.5), "Status", **options))


@slow
def test_overrides_leave_the_formula_in_both_decisions():
    file = one_rule("a / b", {"<=": 0.3}, **WHOLE)
    file["target"]["classes"] = [0, 1]
    for rule, share in zip(file["rules"], (0.75, 0.25), strict=True):
        rule["probabilities"] = [1 - share, share]
    file["rules"].insert(0, {"when": [{"column": "c c", ">": 0}], "then": 0})
    [found] = in_feelin(dmn_of(model_of(file)), [{"a": 3, "b": 10, "c c": 1}])
    assert (found["prediction"], found["probability_1"]) == (0, 0.75)


@slow
@pytest.mark.parametrize(
    ("old", "new"), [("else a / b", "else b / a"), (" or b = -999", ""), ("if b = 0", "if b = 1")]
)
def test_verify_sees_a_changed_formula(old, new, tmp_path):
    npm_package("feelin")
    file = one_rule("a / b", {"<=": 0.3}, **WHOLE)
    assert checked(file, tmp_path).ok
    assert not checked(file, tmp_path, replacing(old, new)).ok
