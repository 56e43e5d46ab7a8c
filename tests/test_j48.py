"""c45 against the trees and predictions that Weka's J48 printed."""

import json
import re

import pandas as pd
import pytest

import treecompile as tc

TABLES = [
    *("autos", "breast-cancer", "colic", "contact-lenses", "credit-a", "credit-g", "diabetes"),
    *("glass", "heart-c", "hepatitis", "hypothyroid", "ionosphere", "iris", "labor", "mushroom"),
    *("segment-challenge", "sick", "soybean", "vote", "weather.nominal", "weather.numeric"),
]
LINE = re.compile(r"((?:\|   )*)(.+?) (<=|>|=) (.+?)(?:: (.+) \([\d./]+\))?")


def declared_table(folder, name):
    schema = json.loads((folder / f"{name}.schema.json").read_text())
    types = {
        column: float if levels == "numeric" else pd.CategoricalDtype(levels)
        for column, levels in schema["columns"].items()
    }
    table = pd.read_csv(folder / f"{name}.csv", dtype=str, keep_default_na=False, na_values=[""])
    return table.astype(types), schema["target"]


def printed_nodes(path):
    matches = filter(None, map(LINE.fullmatch, path.read_text().splitlines()))
    return [
        (
            len(bars) // 4 + 1,
            column,
            sign,
            value if sign == "=" else pytest.approx(float(value), abs=1e-6),
            label,
        )
        for bars, column, sign, value, label in (match.groups() for match in matches)
    ]


def our_nodes(model, table, tmp_path):
    model.save(tmp_path / "rules.json")
    nodes = []
    for node in json.loads((tmp_path / "rules.json").read_text())["tree"][1:]:
        when = node["when"]
        if "not_in" in when:
            (value,) = set(table[when["column"]].cat.categories) - set(when["not_in"])
            sign = "="
        else:
            (sign,) = when.keys() - {"column", "missing"}
            sign, (value,) = ("=", when["in"]) if sign == "in" else (sign, [when[sign]])
        nodes.append((node["depth"], when["column"], sign, value, node.get("then")))
    return nodes


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(("prune", "file"), [(None, "tree"), ("none", "unpruned")])
def test_the_tree_is_j48s(reference, tmp_path, name, prune, file):
    table, target = declared_table(reference / "j48", name)
    model = tc.train(table, target, algorithm="c45", prune=prune)
    assert our_nodes(model, table, tmp_path) == printed_nodes(
        reference / "j48" / f"{name}.{file}.txt"
    )


@pytest.mark.parametrize("name", TABLES)
def test_complete_rows_get_j48s_prediction_and_probability(reference, name):
    table, target = declared_table(reference / "j48", name)
    model = tc.train(table, target, algorithm="c45")
    complete = table[[column.name for column in model.ruleset.inputs]].notna().all(axis=1)
    weka = pd.read_csv(reference / "j48" / f"{name}.predictions.csv", dtype={"predicted": str})[
        complete
    ]
    assert complete.any()
    assert list(model.predict(table[complete])) == list(weka["predicted"])
    assert model.predict_proba(table[complete]).max(1) == pytest.approx(
        weka["probability"], abs=1e-6
    )
