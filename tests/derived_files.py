"""Rules files with derived columns, and a plain reading of formulas that shares no product code."""

import math
import operator
import random
from decimal import Decimal

import numpy as np
from strategies import header, large_file, random_ensemble, random_file, rule_reached

SPECIAL = {"a": [], "b": [-999], "thu nhập": [-999, 2.5]}
SIGNS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
# Each is a name, a number, or (left, sign, right).
FORMULAS = {
    "ratio": ("a", "/", "b"),
    "select": (("a", "-", "thu nhập"), "*", 0.1),
    "it's 50% */": ("a", "+", ("b", "+", ("thu nhập", "*", ("a", "*", "b")))),
    "share": (((1.0, "/", 3.0), "-", -2.0), "/", ("a", "-", ("b", "/", "thu nhập"))),
    "gap": ("a", "-", "b"),
}


def text_of(formula):
    if isinstance(formula, tuple):
        return f"({text_of(formula[0])} {formula[1]} {text_of(formula[2])})"
    return f'"{formula}"' if isinstance(formula, str) else repr(formula)


def value_of(formula, row):
    """None is a blank."""
    if isinstance(formula, float):
        return formula
    if isinstance(formula, str):
        value = None if row[formula] is None else float(row[formula])
        return None if value in SPECIAL[formula] else value
    left, sign, right = value_of(formula[0], row), formula[1], value_of(formula[2], row)
    if left is None or right is None or (sign == "/" and right == 0):
        return None
    value = SIGNS[sign](left, right)
    return None if math.isnan(value) else value


def completed(row):
    """With doubles for its numbers, and with its derived columns."""
    doubles = {name: None if row[name] is None else float(row[name]) for name in SPECIAL}
    return doubles | {name: value_of(formula, row) for name, formula in FORMULAS.items()}


def outcomes(file, rows):
    return [rule_reached(file, completed(row))[1]["then"] for row in rows]


def with_formulas(file):
    columns = [{"name": n, "type": "number", "special": codes} for n, codes in SPECIAL.items()]
    columns += [{"name": n, "type": "number", "formula": text_of(f)} for n, f in FORMULAS.items()]
    return file | {"columns": columns}


def random_policy(seed):
    return with_formulas(random_file(seed, dict.fromkeys([*FORMULAS, "b"], "number")))


def random_sum(seed):
    return with_formulas(random_ensemble(seed, dict.fromkeys([*FORMULAS, "b"], "number")))


def rule_list(tests):
    rules = [{"when": [test], "then": n} for n, test in enumerate(tests)]
    return with_formulas(header([], {}) | {"rules": [*rules, {"then": -1}]})


def large_tree():
    """It has enough rules for the guards that large models get."""
    file, names = large_file(0), {"x": "ratio", "y2": "gap", "z": "b"}
    for node in file["tree"][1:]:
        node["when"]["column"] = names[node["when"]["column"]]
    return with_formulas(file)


def many_spans():
    """Whole parts that make a list of codes, and more spans than are tried in a row."""
    codes = [{">=": code, "<": code + 1} for code in (1, 3, 5, 7)]
    spans = [{">": at / 4, "<=": at / 4 + 0.1} for at in range(-14, 0)]
    return rule_list([{"column": "gap", "ranges": own} for own in (codes, spans)])


def to_the_bit(name, rows):
    """Rules that give 0 for a blank, 1 for just the values that the rows come to, and else -1."""
    values = {completed(row)[name] for row in rows} - {None, math.inf, -math.inf}
    blank = {"column": name, "in": [], "missing": True}
    return rule_list([blank, {"column": name, "in": sorted(values)}])


def source_rows(kind, seed=0, count=60, has_infinity=False):
    """Values that a column of this kind can hold, with blanks, zeros and special codes."""
    chance = random.Random(seed)

    def value():
        small = chance.choice([None, -999, 0, 0, 2.5, *range(-3, 4)])
        if chance.random() < 0.5:
            if small is None:
                return None
            return {"integer": int, "decimal": Decimal}.get(kind, float)(small)
        if kind == "integer":  # the product of two overflows
            return chance.randint(-(10 ** chance.choice([2, 18])), 10 ** chance.choice([2, 18]))
        if kind == "decimal":
            return Decimal(chance.randint(-9999, 9999)) / 100
        if has_infinity and chance.random() < 0.3:
            return math.inf
        return float((np.float32 if kind == "float32" else float)(chance.gauss(0, 3)))

    return [{name: value() for name in SPECIAL} for _ in range(count)]
