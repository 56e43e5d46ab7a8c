"""What people type in a cell, beside the same condition as the rules file spells it."""

import msgspec
import pytest
from strategies import model_of

from treecompile import TreecompileError
from treecompile.document.wording import Wording
from treecompile.importers.sheet.phrases import Phrases
from treecompile.ir import format as stored
from treecompile.ir.spelling import from_data

COLUMNS = [
    {"name": "pay", "type": "number", "unit": "$"},
    {"name": "ltv", "type": "number", "read": {"percent": "fraction"}},
    {"name": "day", "type": "date"},
    {"name": "on", "type": "boolean"},
    {"name": "open", "type": "text"},
    {"name": "zip", "type": "text", "levels": ["007"], "read": {"codes": True}},
    {
        "name": "job",
        "type": "text",
        "levels": ["fixed", "partime", "a1", "A1", "missing", "this or that", "Huế"],
        "value_names": {"partime": "part-time"},
    },
]
RULES = [{"when": [{"column": "open", "in": ["north"]}], "then": 1}, {"then": 0}]
MODEL = model_of({"format": 2, "target": {"name": "y"}, "columns": COLUMNS, "rules": RULES}).ruleset


def read(lang, name, text):
    return Phrases(Wording(MODEL, lang), MODEL.columns[name]).read(text)


@pytest.mark.parametrize(
    ("lang", "name", "texts", "meaning"),
    [
        (
            "en",
            "pay",
            ["<= 80", "≤80", "Pay<=80", "80 OR  LESS", "at most $80", "80 $ or less"],
            {"<=": 80},
        ),
        ("en", "pay", [">1,500.5", "over $ 1500.50", "more than\xa01,500.5 "], {">": 1500.5}),
        ("en", "pay", ["-$5", "$-5", "= −5", "exactly -5.0"], {"in": [-5]}),
        ("en", "pay", ["1, 500", "1 or 500", "1;500"], {"in": [1, 500]}),
        ("en", "pay", [">=20 and <30", "20 or more but less than 30"], {">=": 20, "<": 30}),
        ("en", "pay", ["65+ or blank", "65 or more, or missing"], {">=": 65, "missing": True}),
        ("en", "pay", ["5 or less or 9 or more"], {"ranges": [{"<=": 5}, {">=": 9}]}),
        ("en", "pay", ["<> 0", "not 0"], {"not_in": [0]}),
        ("en", "pay", ["not blank", "Given"], {"not_in": []}),
        ("en", "ltv", ["> 80.1%", "> .801"], {">": 0.801}),
        ("en", "day", ["before 2024-03-01", "< 2024-3-1"], {"<": "2024-03-01"}),
        ("en", "on", ["TRUE", "yes", "1", "not false"], {"in": [True]}),
        ("en", "job", ["Fixed", '"fixed"', "= 'FIXED'"], {"in": ["fixed"]}),
        ("en", "job", ["A1,partime", "Part-time or A1"], {"in": ["A1", "partime"]}),
        ("en", "job", ["not this or that"], {"not_in": ["this or that"]}),
        ("en", "job", ["“missing” or blank"], {"in": ["missing"], "missing": True}),
        ("en", "job", ["not A1, or blank"], {"not_in": ["A1"], "missing": True}),
        ("en", "zip", ["7", "007"], {"in": ["007"]}),
        ("en", "open", ['"east"'], {"in": ["east"]}),
        ("vi", "pay", ["> 1.500,5", "trên 1500,5", "LỚN HƠN 1.500,5"], {">": 1500.5}),
        ("vi", "pay", ["nhỏ hơn hoặc bằng 5", "5 trở xuống"], {"<=": 5}),
        ("vi", "day", ["trước 01/03/2024", "< 2024-03-01"], {"<": "2024-03-01"}),
        ("vi", "job", ["khác huế", "khác Hue\u0302\u0301"], {"not_in": ["Huế"]}),
    ],
)
def test_what_people_type(lang, name, texts, meaning):
    test = msgspec.convert({"column": name, **meaning}, stored.Test)
    for text in texts:
        assert read(lang, name, text) == from_data(test, MODEL.columns[name]), text


@pytest.mark.parametrize(
    ("lang", "name", "texts"),
    [
        ("en", "pay", ["1,5", "1,2,3", "80k", "20-30", "> 20, < 30", "> 30 and < 20", "12%", "$"]),
        ("en", "pay", ["<", "1e999", "nan", "> 5 and > 6", "about 80", "80 €", "<= 80 or"]),
        ("en", "day", ["before 01/02/2024", "2024-02-30", "45000"]),
        (
            "en",
            "job",
            [
                "missing",
                "fixd",
                "Hue",
                "fixed and partime",
                "not A1 or blank",
                "not A1, a1 or blank",
            ],
        ),
        ("en", "open", ["east", '"nroth"']),
        ("vi", "pay", ["> 0.5", "1,500.5", "0.500"]),
    ],
)
def test_what_is_never_guessed_at(lang, name, texts):
    for text in texts:
        with pytest.raises(TreecompileError):
            read(lang, name, text)
