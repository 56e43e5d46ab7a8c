"""A sum of trees as flat tables, which a short loop walks without a branch.

Trees that are nearly full are filled up to one depth. The roots are then the nodes from their own
count on, and a step is `2 * node + side`. Other trees are linked: a node's link holds its slot and
the distance to its children, and a step is `node + (link >> slot_bits) + side`.
"""

import math
import struct
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from treecompile.errors import TreecompileError
from treecompile.ir.conditions import Condition, Ranges
from treecompile.lower.forks import NO_CUT, Forks, Slot
from treecompile.lower.program import TreeSum

IN_STEP = 10  # trees that are walked together, so that one runs while another waits for memory

_MOST_FILLING, _MOST_FILLED = 8, 500_000  # as a multiple of the nodes, and in nodes
_LINK_BITS = 31
_SHARE_IN_STEP = 0.8  # of the leaves. A row that goes deeper finishes that tree alone.


@dataclass
class Tables:
    slots: dict[Slot, int]
    count: int  # of the trees, which is a multiple of IN_STEP
    depth: int = 0  # of every leaf, unless the trees are linked
    lists: dict[str, Sequence[float]] = field(default_factory=dict)

    of_tests: dict[str, Sequence[float]] = field(default_factory=dict)  # numbered from 1

    # For each column with a cell, the sorted categories or cuts. Cell 0 is a blank. A text's cell
    # is 1 if it is unseen and else 2 + its place, and a number's is 1 + the cuts that are below it.
    marks: dict[str, list[Any]] = field(default_factory=dict)

    @property
    def slot_bits(self) -> int:
        return len(self.slots).bit_length()


def tabulate(whole: TreeSum, tests: Sequence[Condition] = ()) -> Tables:
    """Further `tests`, which no blank passes, are to be made on the same slots."""
    forks = Forks(whole)
    slots, cuts, lookups = zip((0, NO_CUT, None), *map(forks.spelled, tests), strict=True)
    while len(forks.roots) % IN_STEP:
        forks.add_empty_tree()
    tables = Tables(forks.slot_numbers, len(forks.roots))
    depth = max(1, *map(max, forks.depths))
    filled = tables.count * 2 ** (depth + 1)
    if filled <= min(_MOST_FILLING * len(forks.slots), _MOST_FILLED):
        tables.depth, nodes = depth, _filled(forks, filled)
        splits: Sequence[int] = nodes[: filled // 2]
        tables.lists["slots"] = [forks.slots[node] for node in splits]
    else:
        splits = nodes = range(len(forks.slots))
        tables.lists |= _linked(forks, tables.slot_bits)
    tables.lists["cuts"] = [forks.cuts[node] for node in nodes]
    tables.of_tests = {"test_slots": slots, "test_cuts": cuts}
    if forks.lookups or any(each is not None for each in lookups):
        own = [forks.lookups.get(node) for node in splits]
        _add_lookups(tables, own, lookups)
    if forks.values:
        tables.lists["values"] = forks.values
    elif any(forks.scores):
        tables.lists["scores"] = forks.scores
    return tables


def _filled(forks: Forks, size: int) -> Sequence[int]:
    """The node at each place. A leaf stands for all that is beneath it."""
    nodes = forks.roots * 2  # of which the first half is never reached
    for parent in range(len(forks.roots), size // 2):
        child = forks.first_child[nodes[parent]]
        nodes += [child, child] if child == nodes[parent] else [child, child + 1]
    return nodes


def _linked(forks: Forks, slot_bits: int) -> dict[str, list[int]]:
    distances = [child - node for node, child in enumerate(forks.first_child)]
    if max(distances).bit_length() + slot_bits > _LINK_BITS:
        raise TreecompileError(
            f"In this language, the trees of a model that tests so many columns can have "
            f"{2 ** (_LINK_BITS - slot_bits):,} nodes each, and one of these has more."
        )
    levels = []
    for start in range(0, len(forks.roots), IN_STEP):
        depths = sorted(chain.from_iterable(forks.depths[start : start + IN_STEP]))
        levels.append(depths[int(_SHARE_IN_STEP * len(depths))])
    links = [far << slot_bits | slot for far, slot in zip(distances, forks.slots, strict=True)]
    return {"roots": forks.roots, "levels": levels, "links": links}


def _add_lookups(
    tables: Tables, tests: Sequence[Condition | None], further: Sequence[Condition | None]
) -> None:
    """Each test gets a bit for each cell. A cut reads the first of all, a blank's, which is 0."""
    distinct = [test for test in dict.fromkeys([*tests, *further]) if test is not None]
    tables.marks = _marks(distinct)
    starts: dict[Condition | None, int] = {None: 0}
    words: list[int] = []
    for test in distinct:
        starts[test] = len(words)
        words += _words(test, tables.marks[test.column])
    tables.lists |= {"sets": [starts[test] for test in tests], "bits": words}
    tables.of_tests["test_sets"] = [starts[test] for test in further]


def _marks(tests: Iterable[Condition]) -> dict[str, list[Any]]:
    marks: dict[str, set[Any]] = {}
    for test in tests:
        mentioned = test.cuts if isinstance(test, Ranges) else test.levels
        marks.setdefault(test.column, set()).update(mentioned)
    # A text that is tested only for blanks has no marks, and C has no empty list.
    return {column: sorted(mentioned) or [""] for column, mentioned in marks.items()}


def _words(test: Condition, marks: list[Any]) -> list[int]:
    """A bit for each cell, which is set if its values meet the test."""
    cells = len(marks) + 2

    def from_cell(first: int) -> int:
        return (1 << cells) - (1 << first)

    if isinstance(test, Ranges):
        bits = from_cell(1) if test.lowest else 0
        for cut in test.cuts:
            bits ^= from_cell(bisect_left(marks, cut) + 2)
    else:
        bits = from_cell(1) if test.all_but else 0
        for level in test.levels:
            bits ^= 1 << (bisect_left(marks, level) + 2)
    words = math.ceil(cells / 16)  # of 16 bits, so that no language sees a sign
    return list(struct.unpack(f"<{words}H", bits.to_bytes(2 * words, "little")))
