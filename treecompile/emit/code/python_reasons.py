"""What an ensemble's `explain` needs in Python. Its tables are JSON, read on first use."""

import json
from collections.abc import Iterable
from typing import Any

from treecompile.emit.code.literals import filled_lines
from treecompile.emit.code.python_readings import literal
from treecompile.ir.conditions import Categories, Condition
from treecompile.lower.program import Program
from treecompile.lower.reason_tables import reason_tables
from treecompile.rules.reason_words import MOST_REASONS, listed, reason_outputs


def ensemble_reasons(program: Program) -> dict[str, Any]:
    model, (whole,) = program.model, program.sums()
    tables = reason_tables(model, whole.source)
    places = {column.name: place for place, column in enumerate(program.logic.tested)}
    items = {name: (str(int(each)) for each in own) for name, own in tables.lists.items()}
    items["tests"] = (_test(test, places[test.column]) for test in tables.tests)
    return {
        "tables": {name: _lines(own) for name, own in items.items()},
        "words": {o: [*map(literal, listed(tables.reasons, o))] for o in reason_outputs(model)},
        "outcomes": [*map(literal, model.outcomes)],
        "most": MOST_REASONS,
    }


def _test(test: Condition, place: int) -> str:
    """With no apostrophe in it, since three would end the text that it stands in."""
    if not isinstance(test, Categories):
        return f"[{place},{json.dumps(test.cuts)},{int(test.lowest)}]"
    levels = json.dumps(dict.fromkeys(sorted(test.levels), 1)).replace("'", "\\u0027")
    return f"[{place},{levels},{int(test.all_but)}]"


def _lines(items: Iterable[str]) -> str:
    return "\n".join(filled_lines(f"{item}," for item in items)).removesuffix(",")
