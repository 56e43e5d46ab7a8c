"""Rows for a file that is not as it was generated. Boundary rows would miss a test added to it."""

import contextlib
import math
import random
import re
from collections import Counter
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np

from treecompile.data.table import Table
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Kind, from_moment
from treecompile.score.probes import as_cells

_CONSTANT = re.compile(r"""'[^'\n]*'|"[^"\n]*"|(?<![\w.])\d[\d_]*\.?\d*(?:[eE][-+]?\d+)?""")
_ROWS = 20_000
_CHANGED = 0.4  # of the cells


def rows_from_constants(model: RuleSet, probes: Table, text: str, fresh: str) -> Table | None:
    """Boundary rows, with some cells set on and beside the constants that the text has gained."""
    if text == fresh:
        return None
    gained = Counter(_CONSTANT.findall(text)) - Counter(_CONSTANT.findall(fresh))
    if not gained:
        return None
    chance, values = random.Random(0), _values(sorted(gained))
    picked, cells = chance.choices(range(probes.rows), k=_ROWS), {}
    for name, own in probes.cells.items():
        pool, usual = values[own.kind], own.objects() if own.kind == "text" else own.values.tolist()
        column = [
            chance.choice(pool) if pool and chance.random() < _CHANGED else usual[row]
            for row in picked
        ]
        cells[name] = as_cells(model.columns[name], column)
    return replace(probes, name="rows made from its constants", rows=_ROWS, cells=cells)


def _values(constants: list[str]) -> dict[Kind, list[Any]]:
    values: dict[Kind, list[Any]] = {"text": [], "number": [], "date": [], "boolean": []}
    for constant in constants:
        text = constant.strip("'\"")
        if text != constant:
            values["text"].append(text)
        with contextlib.suppress(ValueError):
            near = np.array([float(text), -float(text)])
            values["number"] += filter(math.isfinite, [*near, *near, *near - 0.5, *near + 0.5])
        with contextlib.suppress(ValueError, TypeError):
            values["date"] += [from_moment(datetime.fromisoformat(text)) + by for by in (-1, 0, 1)]
    return values
