"""A decision table that nobody has edited is its model, which proves the printed words exact."""

import random
import tomllib
from datetime import datetime

import openpyxl
import pytest
from conftest import ROOT
from strategies import NASTY, frame_of, model_of, random_file, random_rows

import treecompile as tc
from treecompile.importers.registry import DECISION_TABLE, Stated
from treecompile.ir.save import dumps
from treecompile.ir.schema import from_moment

UNITS = ["", "$", "%", "years", "m², or so", "1000s", "e"]
NAMES = ["or", "not given", "a, b or c", "“x”", "=1+1", "1,5", "Rule", "Then", "–", "không"]


def dressed(seed):
    """A random rules file with labels, units, value names, readings, decisions and gaps."""
    chance, file = random.Random(seed), random_file(seed)
    for column in file["columns"]:
        if chance.random() < 0.4:
            column["label"] = chance.choice([*NAMES, "x", "Cases"])
        values = {"text": NASTY, "boolean": [True], "number": [0, 2.5], "date": ["2024-02-28"]}
        if chance.random() < 0.4:
            column["value_names"] = {
                str(chance.choice(values[column["type"]])): chance.choice(NAMES)
            }
        if column["type"] == "number":
            column["unit"] = chance.choice(UNITS)
        if column["type"] == "text":
            column["levels"] = chance.sample(NASTY, chance.choice([0, 5, len(NASTY)]))
            column["read"] = chance.choice([{}, {"blanks": ["n/a"]}, {"spellings": {"b": "--"}}])
    target = file["target"]
    leaves = [each for each in file.get("rules", []) + file.get("tree", []) if "then" in each]
    if not target["classes"]:
        target["unit"] = chance.choice(UNITS)
    elif chance.random() < 0.3:
        target["value_names"] = {str(target["classes"][0]): chance.choice(NAMES)}
    elif chance.random() < 0.3:
        target["decisions"] = ["decline", "Decline", "12"]
        for leaf in leaves:
            leaf["then"] = chance.choice(target["decisions"])
    if chance.random() < 0.3:
        chance.choice(leaves)["then"] = None
    for rule in file.get("rules", []):
        if rule.get("or") and chance.random() < 0.7:
            rule["or"] = [chance.choice(file["rules"]).get("when", rule["when"])]
    return file


def resaved(path):
    openpyxl.load_workbook(path).save(path)
    return path


@pytest.mark.parametrize("lang", ["en", "vi"])
def test_an_unedited_table_is_its_model(tmp_path, lang):
    for seed in range(24):
        model, path = model_of(dressed(seed)), tmp_path / f"{seed}.xlsx"
        model.export(path, lang=lang)
        back = DECISION_TABLE.read(resaved(path) if seed % 3 == 0 else path, None, None, Stated())
        assert (back.changes, back.problems) == ((), []), seed
        assert tc.diff(model, tc.Model(back.model)).equivalent, seed
        assert dumps(back.model) == dumps(model.ruleset), seed


def test_the_cells_decide_and_not_the_hidden_sheet(tmp_path):
    """One model's rows, shuffled and thinned out, are followed from the top as the sheet says."""
    checked = 0
    for seed in range(100, 120):
        file, chance, path = dressed(seed), random.Random(seed), tmp_path / f"{seed}.xlsx"
        model = model_of(file)
        model.export(path)
        rules = model.ruleset
        rows = [
            (rule.then, box)
            for rule, boxes in zip(rules.rules, rules.alternatives(), strict=True)
            for box in boxes
        ]
        order = [at for at, (_, box) in enumerate(rows) if box and chance.random() < 0.9]
        if not order:
            continue
        chance.shuffle(order)
        book = openpyxl.load_workbook(path)
        cells = list(book.active.iter_rows(min_row=4, values_only=True))
        book.active.delete_rows(4, len(cells))
        for at in order:
            book.active.append(cells[at])
        for cell in (cell for row in book.active.rows for cell in row if cell.data_type == "f"):
            cell.data_type = "s"  # openpyxl takes the text =1+1 for a formula
        book.save(path)
        tc.from_table(path).save(tmp_path / "rules.json")
        cases = random_rows(file, seed, 60)
        back = tc.load(tmp_path / "rules.json")
        for case, index in zip(
            cases, back.scorer.rule_indices(back.read(frame_of(cases))), strict=True
        ):
            expected = next((rows[at][0] for at in order if holds(rows[at][1], case)), None)
            assert back.ruleset.rules[index].then == expected, seed
            checked += 1
    assert checked > 900


def holds(box, case):
    def number(value):
        return from_moment(value) if isinstance(value, datetime) else value

    return all(number(case[name]) in test for name, test in box.items())


def test_a_firms_own_catalogue_travels_with_the_workbook(tmp_path):
    english = tomllib.loads((ROOT / "templates" / "languages" / "en.toml").read_text())
    own = {
        "decimal_mark": ",",
        "thousands_mark": "\u202f",
        "date": "%d.%m.%Y",
        "separator": " / ",
        "quoted": "« {text} »",
        "or": "soit {first} soit {last}",
        "at_most": "au plus {value}",
        "between": "à la fois {low} et {high}",
        "none_of": "{values} exclus",
        "or_blank": "vide, sinon {what}",
        "rule": "Règle",
    }
    assert own.keys() <= english.keys()
    (tmp_path / "languages").mkdir()
    catalogue = tmp_path / "languages" / "fr.toml"
    for seed in range(40, 50):
        catalogue.write_text("\n".join(f'{key} = "{text}"' for key, text in own.items()), "utf-8")
        model, path = model_of(dressed(seed)), tmp_path / f"{seed}.xlsx"
        model.export(path, lang="fr", templates=tmp_path)
        catalogue.unlink()
        assert tc.from_table(path).fingerprint == model.fingerprint, seed


@pytest.mark.parametrize("lang", ["en", "vi"])
def test_the_word_none_that_is_read_as_a_blank(tmp_path, lang):
    rules = [
        {
            "when": [{"column": "c", "in": ["a"], "missing": True}, {"column": "x", ">": 1}],
            "then": 1,
        },
        {"when": [{"column": "c", "in": [], "missing": True}], "then": 2},
        {"then": 3},
    ]
    text = {"name": "c", "type": "text", "read": {"blanks": ["", "None"], "ignore": "case"}}
    columns = [text, {"name": "x", "type": "number"}]
    model = model_of({"format": 2, "target": {"name": "y"}, "columns": columns, "rules": rules})
    model.export(tmp_path / "t.xlsx", lang=lang)
    assert tc.from_table(tmp_path / "t.xlsx").fingerprint == model.fingerprint
