"""Finding a row of totals at the foot of a table, which would otherwise be taken for a case."""

import csv
import io
import math
import re
from itertools import accumulate
from pathlib import Path

from treecompile.data.numbers import parse_number

_TOTAL = re.compile(r"(?i).{0,40}\b(\w*totals?|totaal|sum|summe|gesamt\w*|tổng)\b.{0,20}|all")
_AVERAGE = re.compile(r"(?i)(average|avg|mean|mittelwert|trung bình)\W*")
_TAIL_BYTES = 2**15
_FOOT_ROWS = 5
_FEWEST_ADDED = 3

Row = list[str]


def total_row(body: Path, delimiter: str, marks: list[str]) -> Row | None:
    """A label is not enough, as "total" may be a category. The numbers must add up too."""
    rows, is_whole_table = _tail(body, delimiter, len(marks))
    numbers = [[*map(parse_number, row, marks)] for row in rows]

    def columns(at: int) -> list[tuple[float, list[float]]]:
        """Each number of a row, with those above it."""
        filled = [(place, value) for place, value in enumerate(numbers[at]) if value]
        return [(value, [row[place] or 0 for row in numbers[:at]]) for place, value in filled]

    def adds_up(at: int) -> bool:
        return _most([_is_sum(value, above, is_whole_table) for value, above in columns(at)])

    foot = range(len(rows))[-_FOOT_ROWS:]
    totals = [at for at, row in enumerate(rows) if any(map(_TOTAL.fullmatch, row))]
    if totals and totals[-1] in foot and _most([*map(adds_up, totals)]):
        return rows[totals[-1]]
    averages = [at for at, row in enumerate(rows) if any(map(_AVERAGE.fullmatch, row))]
    is_alone = len(averages) == 1 and averages[0] in foot
    if is_alone and _most([_is_mean(value, above) for value, above in columns(averages[0])]):
        return rows[averages[0]]
    is_unlabelled = len(rows) > 10 and all(row[0] for row in rows[:-1]) and not rows[-1][0]
    if is_unlabelled and adds_up(len(rows) - 1):
        return rows[-1]
    return None


def _tail(body: Path, delimiter: str, width: int) -> tuple[list[Row], bool]:
    start = max(0, body.stat().st_size - _TAIL_BYTES)
    with body.open("rb") as stream:
        stream.seek(start)
        text = stream.read().decode(errors="ignore")
    rows = list(csv.reader(io.StringIO(text), delimiter=delimiter))[1 if start else 0 :]
    return [[cell.strip() for cell in row] for row in rows if len(row) == width], not start


def _is_sum(value: float, above: list[float], is_whole_table: bool) -> bool:
    """Of the rows just above it or, where there are more than we see, of at least those."""
    if sum(map(bool, above)) < _FEWEST_ADDED:
        return False
    if not is_whole_table and abs(value) > abs(sum(above)):
        return True
    sums = list(accumulate(reversed(above)))[_FEWEST_ADDED - 1 :]
    return any(math.isclose(value, total, rel_tol=1e-3) for total in sums)


def _is_mean(value: float, above: list[float]) -> bool:
    return len(above) >= 10 and math.isclose(value, sum(above) / len(above), rel_tol=0.01)


def _most(answers: list[bool]) -> bool:
    return any(answers) and 2 * sum(answers) >= len(answers)
