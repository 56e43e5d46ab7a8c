"""Rules files with derived columns and special codes, and a plain reading of their formulas."""

import math
import random
from itertools import product

from strategies import header, rule_reached

CODES = {"b": [-999, -998]}
FORMULAS = {  # each with the same in Python
    "ratio": ("a / b", lambda a, b, c: a / b),
    "fused": ('a * b + "c c"', lambda a, b, c: a * b + c),
    "both": ('a * "c c" - b * 0.1', lambda a, b, c: a * c - b * 0.1),
    "nested": ('1 / (a - "c c") / (b / (a - -2))', lambda a, b, c: 1 / (a - c) / (b / (a + 2))),
    "order": ('a + (b + "c c")', lambda a, b, c: a + (b + c)),
    "constants": ("(0.1 + 0.2) * a + 1 / 3", lambda a, b, c: (0.1 + 0.2) * a + 1 / 3),
    "square": ("-a * a", lambda a, b, c: -a * a),
    "never": ("a / 0 + b / (2 - 2)", lambda a, b, c: a / 0),
    "large": ("a * 1e300 * 1e8 - a * 1e308", lambda a, b, c: a * 1e300 * 1e8 - a * 1e308),
}
INPUTS = ("a", "b", "c c")
VALUES = (0.0, 1.0, -2.0, 3.0, 10.0, 0.1, 0.7, -1.1, -999.0, None)


def with_derived(row, formulas=FORMULAS):
    cells = [None if row[name] in CODES.get(name, ()) else row[name] for name in INPUTS]
    cells = [math.nan if cell is None else cell for cell in cells]

    def value(work_out):
        try:
            number = work_out(*cells)
        except ZeroDivisionError:
            return None
        return None if math.isnan(number) else number

    return row | {name: value(work_out) for name, (_, work_out) in formulas.items()}


def some_rows(count, values=VALUES):
    rows = [dict(zip(INPUTS, cells, strict=True)) for cells in product(values, repeat=3)]
    return random.Random(0).sample(rows, count)


def file_of(formulas, **more):
    """It has no rules yet. `more` is said of each input."""
    columns = [{"name": n, "type": "number", "special": CODES.get(n, []), **more} for n in INPUTS]
    columns += [{"name": n, "type": "number", "formula": text} for n, (text, _) in formulas.items()]
    return header([], {}) | {"columns": columns}


def every_other_value(name, rows, formulas):
    """A test that tells apart any two neighbours among the column's values, to the last bit."""
    values = sorted({with_derived(row, formulas)[name] for row in rows} - {None})
    return {"column": name, "in": [value for value in values[::2] if math.isfinite(value)]}


def telling_policy(rows, formulas=FORMULAS, **more):
    """The rules, and each row once for each formula. The column `ask` says which is tested."""
    file, rules = file_of(formulas, **more), []
    file["columns"].append({"name": "ask", "type": "number"})
    for place, name in enumerate(formulas):
        blank = {"column": name, "in": [], "missing": True}
        for test in (blank, every_other_value(name, rows, formulas)):
            rules.append({"when": [{"column": "ask", "in": [place]}, test], "then": len(rules)})
    asked = [row | {"ask": float(place)} for place in range(len(formulas)) for row in rows]
    return file | {"rules": [*rules, {"then": -1}]}, asked


def telling_sum(rows, formulas=FORMULAS):
    """Two trees for each formula, each of which adds a power of two of its own."""
    trees = []
    for name in formulas:
        points = every_other_value(name, rows, formulas)["in"]
        pairs = [({"in": points}, {"not_in": points}), ({"<=": 0.3}, {">": 0.3})]
        for test, rest in pairs:
            sides = [
                {"depth": 1, "when": {"column": name, **test}, "add": [2 ** len(trees)]},
                {"depth": 1, "when": {"column": name, **rest, "missing": True}, "add": [0]},
            ]
            trees.append({"score": 0, "tree": [{"depth": 0}, *sides]})
    total = {"link": "identity", "base": [0], "divisor": 1, "scale": 1, "trees": trees}
    return file_of(formulas) | {"ensemble": total}


def coded_tree(**more):
    """A ratio beneath a split that sends each special code against the run of the numbers."""
    low = [{"<": -999}, {">": -999, "<=": 3}]
    nodes = [
        {"depth": 0},
        {"depth": 1, "when": {"column": "b", "ranges": low}},
        {"depth": 2, "when": {"column": "ratio", "<=": 0.3}, "then": 1},
        {"depth": 2, "when": {"column": "ratio", ">": 0.3, "missing": True}, "then": 2},
        {"depth": 1, "when": {"column": "b", "ranges": [{">=": -999, "<=": -999}, {">": 3}]}},
        {"depth": 2, "when": {"column": "ratio", "<": 0.3, "missing": True}, "then": 3},
        {"depth": 2, "when": {"column": "ratio", ">=": 0.3}, "then": 4},
        {"depth": 1, "when": {"column": "b", "in": [], "missing": True}, "then": 5},
    ]
    return file_of({"ratio": FORMULAS["ratio"]}, **more) | {"tree": nodes}


CODED_ROWS = [
    {"a": a, "b": b, "c c": None}
    for a in (-300.0, 0.0, 3.0, 4.0, None)
    for b in (-1000.0, -999.0, -998.0, -997.0, 0.0, 3.0, 10.0, None)
]


def rule_ids(file, rows, formulas=FORMULAS):
    return [rule_reached(file, with_derived(row, formulas))[0] for row in rows]
