"""Random rules files, and a plain reading of them that shares no code with the product."""

import json
import math
import operator
import random
import struct
from datetime import datetime, timedelta

import pandas as pd

from treecompile import Model
from treecompile.ir.load import loads

NASTY = ["a", "A", "a ", "á", "", "it's", 'say "x"', "a\\b", "50%", "{{x}}", "${x}", "a\nb", "Huế"]
NASTY += ["--", "/*", ":x", "?", "😀", "😁", "None", "nan"]
COLUMNS = {
    "x": "number",
    "thu nhập": "number",
    "select": "text",
    'a"b`c': "text",
    "on": "boolean",
    "day": "date",
}
OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
OPPOSITE = {"<": ">=", "<=": ">"}


def model_of(file):
    return Model(loads(json.dumps(file).encode()))


def number(chance):
    return chance.choice(
        [
            chance.randint(-3, 3),
            round(chance.uniform(-3, 3), chance.randint(1, 6)),
            chance.gauss(0, 1) * 10.0 ** chance.randint(-12, 20),
            struct.unpack("f", struct.pack("f", chance.random()))[0],
        ]
    )


def moment(chance):
    offset = chance.choice(
        [timedelta(0), timedelta(hours=13), timedelta(seconds=1, milliseconds=250)]
    )
    return datetime.fromisoformat("2024-02-27") + timedelta(days=chance.randint(0, 5)) + offset


def branches(chance, columns):
    """Conditions that share out all of one column's values."""
    name = chance.choice(list(columns))
    kind, style = columns[name], chance.random()
    if style < 0.1:
        return [{"column": name, "in": [], "missing": True}, {"column": name, "not_in": []}]
    if kind == "boolean":
        tests = [{"in": [True]}, {"in": [False]}]
    elif kind == "text" or (kind == "number" and style < 0.25):
        values = chance.sample(
            NASTY if kind == "text" else [-1, 0, 1, 2, 2.5], chance.randint(1, 4)
        )
        cut = chance.randint(1, len(values))
        tests = [{"in": part} for part in (values[:cut], values[cut:]) if part] + [
            {"not_in": values}
        ]
    else:
        draw = number if kind == "number" else lambda chance: str(moment(chance))
        cuts = sorted({draw(chance) for _ in range(chance.choice([1, 1, 1, 2, 3]))})
        tests = [{} for _ in range(len(cuts) + 1)]
        for index, cut in enumerate(cuts):
            sign = chance.choice(["<", "<="])
            tests[index][sign] = tests[index + 1][OPPOSITE[sign]] = cut
        if len(tests) > 2 and style > 0.7:
            tests = [{"ranges": [tests[0], tests[2]]}, tests[1], *tests[3:]]
    chance.shuffle(tests)
    chance.choice(tests)["missing"] = True
    return [{"column": name, **test} for test in tests]


def random_tree(chance, leaf, columns, depth=4):
    nodes, pending = [], [{"depth": 0}]
    while pending:
        node = pending.pop()
        if node["depth"] < depth and chance.random() < 0.95 - 0.12 * node["depth"]:
            pending += [{"depth": node["depth"] + 1, "when": t} for t in branches(chance, columns)]
        else:
            node |= leaf()
        nodes.append(node)
    return nodes


def header(classes, columns=COLUMNS):
    return {
        "format": 2,
        "target": {"name": "y", "classes": classes},
        "columns": [
            {"name": name, "type": kind, **({"blanks": 0.1} if name in ("x", "on") else {})}
            for name, kind in columns.items()
        ],
    }


def random_file(seed, columns=COLUMNS):
    """A tree, a rule list, or a list before a tree."""
    chance = random.Random(seed)
    classes = chance.choice(
        [[], ["no", "yes"], [0, 1, 7], [False, True], chance.sample(NASTY[2:], 3)]
    )

    def leaf():
        if not classes:
            return {"then": number(chance)}
        weights = [chance.random() for _ in classes]
        return {
            "then": chance.choice(classes),
            "probabilities": [w / sum(weights) for w in weights],
        }

    def conjunction():
        return [chance.choice(branches(chance, columns)) for _ in range(chance.randint(1, 3))]

    file, shape = header(classes, columns), chance.choice(["tree", "tree", "list", "both"])
    if shape != "tree":
        file["rules"] = [
            {"when": conjunction(), "or": [conjunction()] * chance.randint(0, 1), **leaf()}
            for _ in range(chance.randint(1, 5))
        ]
    if shape == "list":
        file["rules"].append(leaf())
    else:
        file["tree"] = random_tree(chance, leaf, columns)
    return file


def chain_file(depth):
    """Each level peels off one whole number, from alternate ends."""
    nodes = [{"depth": 0}]
    for level in range(1, depth + 1):
        cut = (depth - level) // 2 * (-1) ** level + 0.5
        peeled, rest = (">", "<=") if level % 2 == 0 else ("<=", ">")
        nodes += [
            {
                "depth": level,
                "when": {"column": "x", peeled: cut, "missing": level % 7 == 0},
                "then": level,
            },
            {"depth": level, "when": {"column": "x", rest: cut, "missing": level % 7 != 0}},
        ]
    nodes[-1]["then"] = 0
    return header([], {"x": "number"}) | {"tree": nodes}


def random_rows(file, seed, count=150):
    """Rows on, beside and between the values that the file mentions."""
    chance, text = random.Random(seed), json.dumps(file)
    numbers = [0.0, 1.0]
    json.loads(
        text,
        parse_float=lambda x: numbers.append(float(x)),
        parse_int=lambda x: numbers.append(float(x)),
    )

    def value(kind):
        if chance.random() < 0.15:
            return None
        if kind == "number":
            base = chance.choice(numbers)
            return (
                math.nextafter(base, chance.choice([-math.inf, base, math.inf])) if base else base
            )
        if kind == "date":
            return moment(chance) + timedelta(microseconds=chance.choice([-1, 0, 0, 1]))
        return chance.choice([*NASTY, "new"] if kind == "text" else [False, True])

    return [
        {column["name"]: value(column["type"]) for column in file["columns"]} for _ in range(count)
    ]


def frame_of(rows):
    return pd.DataFrame(rows, dtype=object)


def meets(test, row):
    value = row[test["column"]]
    if value is None:
        return test.get("missing", False)
    if "in" in test or "not_in" in test:
        return value in test["in"] if "in" in test else value not in test["not_in"]
    read = datetime.fromisoformat if isinstance(value, datetime) else float
    return any(
        all(OPERATORS[sign](value, read(span[sign])) for sign in span.keys() & OPERATORS)
        for span in test.get("ranges", [test])
    )


def leaf_reached(nodes, row):
    depth = 0
    for node in nodes:
        if node["depth"] == depth and (not depth or meets(node["when"], row)):
            if "then" in node or "add" in node:
                return node
            depth += 1
    raise AssertionError("the row reached no leaf")


def rule_reached(file, row):
    """The rule's id, and the rule."""
    listed = file.get("rules", [])
    leaves = listed + [node for node in file.get("tree", []) if "then" in node]
    for rule in listed:
        if any(
            all(meets(test, row) for test in tests)
            for tests in [rule.get("when", []), *rule.get("or", [])]
        ):
            break
    else:
        rule = leaf_reached(file["tree"], row)
    return f"R{next(n for n, leaf in enumerate(leaves, 1) if leaf is rule)}", rule


def run_module(source):
    module = {"__name__": "rules"}
    exec(source, module)  # noqa: S102
    return module


def random_ensemble(seed, columns=COLUMNS, trees=None, depth=3):
    chance = random.Random(seed)
    classes, scores, link = chance.choice(
        [([], 1, link) for link in ("identity", "exp", "square", "logistic")]
        + [
            (["no", "yes"], 1, "logistic"),
            ([False, True], 2, "identity"),
            ([1, 2, 5], 3, "identity"),
        ]
        + [(["a", "it's", "c"], 3, link) for link in ("softmax", "logistic")]
    )
    width, size = scores if link == "identity" else 1, chance.choice([1, 1, 1000])

    def leaf():
        return {"add": [size * chance.choice([0, 0.5, chance.gauss(0, 1)]) for _ in range(width)]}

    members = [
        {"score": index % scores * (width == 1), "tree": random_tree(chance, leaf, columns, depth)}
        for index in range(trees or chance.randint(1, 7))
    ]
    settings = {"divisor": chance.choice([1, 3]), "scale": chance.choice([1, 2.5])}
    base = [chance.choice([0, 0.25]) for _ in range(scores)]
    settings["cut"] = chance.choice([-0.4, 0.3]) if classes and scores == 1 else 0
    return header(classes, columns) | {
        "ensemble": {"link": link, "base": base, "trees": members, **settings}
    }


def ensemble_result(file, row):
    """The prediction, and the probabilities."""
    total, classes = file["ensemble"], file["target"].get("classes")
    sums = [0.0] * len(total["base"])
    for start in range(0, len(total["trees"]), 100):
        part = [0.0] * len(sums) if start else list(total["base"])
        for member in total["trees"][start : start + 100]:
            for score, add in enumerate(leaf_reached(member["tree"], row)["add"], member["score"]):
                part[score] += add
        sums = [a + b for a, b in zip(sums, part, strict=True)]
    scores = [total["scale"] * each / total["divisor"] for each in sums]

    def exp(power):
        return math.exp(max(-700, min(700, power)))

    results = [
        {
            "identity": lambda z: z,
            "exp": exp,
            "square": lambda z: z * abs(z),
            "logistic": lambda z: 1 / (1 + exp(-z)),
            "softmax": lambda z: 1 / sum(exp(other - z) for other in scores),
        }[total["link"]](score)
        for score in scores
    ]
    if not classes:
        return results[0], []
    if len(scores) == 1:
        return classes[scores[0] > total.get("cut", 0)], [1 - results[0], results[0]]
    return classes[scores.index(max(scores))], results


def large_file(seed):
    """A tree on three numbers, with enough rules for the guards that large models get."""
    chance, columns = random.Random(seed), dict.fromkeys(["x", "y2", "z"], "number")
    nodes = []
    while not 80 < sum("then" in node for node in nodes) < 300:
        nodes = random_tree(chance, lambda: {"then": chance.randint(0, 9)}, columns, 7)
    return header([], columns) | {"tree": nodes}


def close_call(seed, shares):
    """Two classes, and many sums that tie but for rounding.

    With `shares` it is a forest with that many tenths in its leaves, and else it is boosted stumps.
    """
    chance, columns = random.Random(seed), dict.fromkeys("abcd", "number")

    def stump():
        name, cut, blank = chance.choice(list(columns)), chance.randint(0, 2), chance.random()
        low = {"column": name, "<=": cut, "missing": blank < 0.5}
        high = {"column": name, ">": cut, "missing": blank >= 0.5}
        if shares:
            tenths = chance.choice(shares)
            adds = [[(10 - tenths) / 10, tenths / 10], [tenths / 10, (10 - tenths) / 10]]
        else:
            adds = [[side * chance.choice([-0.1, 0.1, 0.3])] for side in (-1, 1)]
        return [{"depth": 0}] + [
            {"depth": 1, "when": when, "add": add}
            for when, add in zip((low, high), adds, strict=True)
        ]

    members = [{"score": 0, "tree": stump()} for _ in range(12 if shares else 40)]
    total = {"link": "logistic", "base": [0], "divisor": 1}
    if shares:
        total = {"link": "identity", "base": [0, 0], "divisor": len(members)}
    return header(["no", "yes"], columns) | {"ensemble": total | {"scale": 1, "trees": members}}


CLOSE_CALLS = {"stumps": [], "votes": [0, 10], "forest": [1, 9]}
