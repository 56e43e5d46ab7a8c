"""The columns in which a row's cells pass from one subquery to the next."""

from collections.abc import Sequence
from typing import NamedTuple

from treecompile.emit.sql.literals import Literals
from treecompile.remote.grow.coding import Coding
from treecompile.remote.idioms import idioms_of

_BITS = 63  # of a BIGINT that is not negative


class Layout(NamedTuple):
    columns: dict[str, str]  # SQL for each, by its name
    cells: list[str]  # SQL for each coding's cell, from those columns


def layout_of(codings: Sequence[Coding], sql: Literals) -> Layout:
    idioms = idioms_of(sql)
    values = [idioms.as_integer.format(coding.sql) for coding in codings]
    if idioms.packs:
        return _packed(codings, values)
    names = [f"c{at}_" for at in range(len(codings))]
    return Layout(dict(zip(names, values, strict=True)), names)


def _packed(codings: Sequence[Coding], values: Sequence[str]) -> Layout:
    """Several cells share a number. Spark keeps and reads a few columns far sooner than many."""
    words: list[list[str]] = [[]]
    cells, shift = [], 0
    for coding, value in zip(codings, values, strict=True):
        lowest, highest = coding.cells[[0, -1]].tolist()
        bits = (highest - lowest).bit_length()
        if shift + bits > _BITS:
            words.append([])
            shift = 0
        words[-1].append(f"SHIFTLEFT({value} - {lowest}, {shift})")
        cells.append(f"((SHIFTRIGHT(c{len(words) - 1}_, {shift}) & {2**bits - 1}) + {lowest})")
        shift += bits
    return Layout({f"c{at}_": " | ".join(parts) for at, parts in enumerate(words)}, cells)
