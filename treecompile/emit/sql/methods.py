"""Cutting a large expression into parts, for an engine that compiles each to one method of the JVM.

A method holds 64 KB. Sizes here are counts of operators and calls, of which about 1,400 fill one.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace as changed

from treecompile.emit.sql.query import Query
from treecompile.lower.parts import Measure, in_parts, in_runs, with_short_blocks
from treecompile.lower.program import Decision, Expression, Steps, TreeSum, parts

_LARGEST = 600
_LARGEST_TEST = 1_200
_MOST_ARMS = 200  # of one CASE, over which Trino recurses. A thousand overflow its stack.
_MOST_COLUMNS = 250  # each is an argument of the method
_ITEM = 6  # the least that an array's item counts, so that no call has over 127 arguments
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_OPERATION = re.compile(r" [-+*/<>=]+ |\w\(|\b(?:WHEN|AND|OR|IN|IS)\b")
_ADDED = "REDUCE({items}, {start}, (total__, term__) -> total__ + term__, total__ -> total__)"


class Part(NamedTuple):
    text: str
    size: int  # of what is left to the method that holds this text


def size_of(text: str) -> int:
    return len(_OPERATION.findall(_QUOTED.sub("", text)))


def traits_of(body: str) -> str:
    """Trino demands these words of a function that has a lambda, and refuses them of any other."""
    has_lambda = re.search(r"\b(REDUCE|TRANSFORM)\(", _QUOTED.sub("", body))
    return " NOT DETERMINISTIC" if has_lambda else ""


class Methods:
    def __init__(self, query: Query) -> None:
        self.sql = query.sql
        self.columns = [operand.sql for operand in query.operands.values()]
        self.call_size = _ITEM + min(len(self.columns), _MOST_COLUMNS)
        program = query.program
        if program.backend.keeps_values:
            sums = 1
        else:  # one expression may hold many
            wholes = [*program.values.values(), *program.outputs.values()]
            sums = sum(isinstance(part, TreeSum) for whole in wholes for part in parts(whole))
        self.room_for_a_sum = _LARGEST // max(1, sums)

    def cut(self, decision: Decision, text: Callable[[Expression], str]) -> list[Steps]:
        """As `in_parts` does. `text` prints a test."""
        measure = Measure(lambda test: size_of(text(test)), _LARGEST, _LARGEST_TEST, self.call_size)
        steps = with_short_blocks(decision.steps, _MOST_ARMS, measure)
        return in_parts(changed(decision, steps=steps), measure)

    def apart(self, text: str) -> Part:
        """In a method of its own. The dialect's pattern takes NULL for an error."""
        if sum(column in text for column in self.columns) > _MOST_COLUMNS:
            raise self.sql.refusal(
                f"a model of this size is compiled in parts, which can use {_MOST_COLUMNS} columns"
            )
        return Part(self.sql.dialect.own_method.format(text), self.call_size)

    def fitting(self, texts: list[str]) -> list[str]:
        """The branches of one CASE, each in its own method if together they are too large."""
        if sum(map(size_of, texts)) <= _LARGEST:
            return texts
        return [self.apart(text).text for text in texts]

    def total(self, start: str, groups: Sequence[Sequence[Part]], line: str) -> str:
        """Each group in order, and then the groups. Trino plans an array far sooner than a +."""
        zero = self.sql.double(0.0)
        first, *later = groups
        totals = [self._added(first, start, line)]
        totals += [self._added(group, zero, line) for group in later if group]
        whole = totals[0] if len(totals) == 1 else self._added(totals, zero, line)
        is_too_large = whole.size > max(self.room_for_a_sum, self.call_size)
        return self.apart(whole.text).text if is_too_large else whole.text

    def _added(self, terms: Sequence[Part], start: str, line: str) -> Part:
        if not terms:
            return Part(start, 0)
        arrays = [_joined("ARRAY[{}]", run, line) for run in _runs(terms)]
        while len(arrays) > 1:
            calls = [self.apart(array.text) for array in arrays]
            arrays = [
                _joined("CONCAT({})" if len(run) > 1 else "{}", run, line) for run in _runs(calls)
            ]
        return Part(_ADDED.format(items=arrays[0].text, start=start), arrays[0].size)


def _joined(pattern: str, items: Sequence[Part], line: str) -> Part:
    text = line + f",{line}".join(item.text for item in items) + line
    return Part(pattern.format(text), sum(map(_as_item, items)))


def _runs(items: Sequence[Part]) -> list[list[Part]]:
    return in_runs(items, _as_item, _LARGEST)


def _as_item(part: Part) -> int:
    return max(part.size, _ITEM)
