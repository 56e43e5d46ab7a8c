"""What the page's scripts need: the fields of "try a case", how each is read, and the rules."""

import re
from typing import Any

from treecompile.document.constraints import definition
from treecompile.document.wording import Wording
from treecompile.ir.conditions import Categories, Condition, Ranges
from treecompile.ir.formulas import Formula, Term
from treecompile.ir.schema import Column, Label
from treecompile.rules.reason_words import has_reason_words
from treecompile.rules.variants import variants

_NUMBER_MARKS = "%.,'’()−"


def form_of(words: Wording) -> dict[str, Any]:
    model = words.model
    names = [*(column.name for column in model.inputs), *model.formulas]
    places = {name: at for at, name in enumerate(names)}

    def as_data(test: Condition) -> dict[str, Any]:
        data = {"field": places[test.column], "missing": test.missing}
        if isinstance(test, Categories):
            return data | {"levels": sorted(test.levels), "inside": test.all_but}
        return data | {"cuts": test.cuts, "inside": test.lowest}

    rules: list[dict[str, Any]] = []
    for rule, boxes in zip(model.rules, model.alternatives(), strict=True):
        tests = [[*map(as_data, box.values())] for box in boxes]
        rules.append({"id": rule.id, "then": words.short_outcome(rule.then), "any": tests})
    if has_reason_words(model):
        for each in variants(model):
            texts = [f"{t} ({code})" if model.has_reason_codes else t for t, code in each.reasons]
            variant = {"when": [*map(as_data, each.when)], "reasons": texts}
            rules[each.rule].setdefault("variants", []).append(variant)
    own_keys = [key for key in words.catalogue if key.startswith("page_")]
    return {
        "fields": [_field(words, column) for column in model.inputs],
        "derived": [
            {"definition": definition(words, name), "formula": _formula(formula, places)}
            for name, formula in model.formulas.items()
        ],
        "rules": rules,
        "listed": len(model.body.listed),
        "marks": {"decimal": words("decimal_mark"), "thousands": words("thousands_mark")},
        "dates": _dates(words),
        "messages": {key.removeprefix("page_"): words.catalogue[key] for key in own_keys},
    }


def _formula(formula: Formula, places: dict[str, int]) -> dict[str, Any]:
    if isinstance(formula, float):
        return {"number": formula}
    if isinstance(formula, Term):
        return {"field": places[formula.column], "special": formula.special}
    sides = [_formula(side, places) for side in (formula.left, formula.right)]
    return {"sign": formula.sign, "sides": sides}


def _field(words: Wording, column: Column) -> dict[str, Any]:
    label, reading = words.field(column), column.reading
    symbols = {symbol for symbol in reading.symbols if symbol.strip() not in _NUMBER_MARKS}
    return {
        "name": column.name,
        "label": f"{label} ({column.unit})" if column.unit else label,
        "kind": column.kind,
        "choices": [(value, _choice(words, column, value)) for value in _values(words, column)],
        "unit": column.unit,
        "symbols": sorted({*symbols, column.unit} - {""}, key=lambda text: (-len(text), text)),
        "percent": reading.percent,
        "brackets": "(" in reading.symbols,
        "blanks": [text.strip().lower() for text in reading.blanks],
        "names": list(column.value_names.items()) if column.kind == "number" else [],
        "passes_one": reading.percent == "fraction" and _is_cut_past_one(words, column),
    }


def _values(words: Wording, column: Column) -> list[Label]:
    if column.kind == "boolean":
        return [1, 0]
    tested = sorted(words.model.tested_levels.get(column.name, ()))
    return list(dict.fromkeys([*column.levels, *tested]))


def _choice(words: Wording, column: Column, value: Label) -> str:
    """Without its quotes, so that a first letter selects it, unless they show where it ends."""
    quoted = words.value(column, value)
    opening, _, closing = words.catalogue["quoted"].partition("{text}")
    bare = quoted.removeprefix(opening).removesuffix(closing)
    return bare if bare and bare == bare.strip() and not bare.startswith("(") else quoted


def _is_cut_past_one(words: Wording, column: Column) -> bool:
    """Whether the document itself prints a share of this column as a number over 1."""
    tests = [test for test in words.model.conditions() if test.column == column.name]
    return any(abs(cut) > 1 for test in tests if isinstance(test, Ranges) for cut in test.cuts)


def _dates(words: Wording) -> dict[str, str]:
    """The order in which the language writes a date's numbers, and an example."""
    pattern = words("date")
    if sorted(re.findall("%(.)", pattern)) != ["Y", "d", "m"]:  # such as one with a month's name
        pattern = "%Y-%m-%d"
    example = pattern.replace("%Y", "2024").replace("%m", "03").replace("%d", "25")
    return {"order": "".join(re.findall("%(.)", pattern)), "example": example}
