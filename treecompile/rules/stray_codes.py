"""Values that stand so far from the rest of their column that they are likely to be codes."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treecompile.ir.head import Floats
from treecompile.ir.schema import Column

_MOST_ROWS = 20_000  # a code that is rarer than these show does no harm
_MOST_AT_ONE_END = 4
_FEWEST_OTHERS = 10  # distinct values, below which the whole column may be codes
_FEWEST_TIMES = 3
_CLEAR_OF_ZERO = 5
_FAR = 10  # times the range of the other values
_NINES = re.compile(r"-?9+[0-9]")  # such as 99, 998 and -9999


def undeclared_codes(column: Column, values: NDArray[Any]) -> list[int]:
    if column.kind != "number" or column.levels or column.formula:
        return []
    some = values[:: 1 + len(values) // _MOST_ROWS].astype(np.float64)
    return stray_codes(some[~np.isin(some, column.special)])


def stray_codes(values: Floats) -> list[int]:
    """Repeated whole numbers at either end, beyond a wide gap. Blanks are NaN."""
    distinct, times = np.unique(values[np.abs(values) < 2**53], return_counts=True)
    is_repeated = (times >= _FEWEST_TIMES) & (distinct == np.floor(distinct))
    low = _at_low_end(distinct, is_repeated, below_zero_counts=True)
    high = _at_low_end(-distinct[low:][::-1], is_repeated[low:][::-1], below_zero_counts=False)
    return [int(code) for code in (*distinct[:low], *distinct[len(distinct) - high :])]


def _at_low_end(distinct: Floats, is_repeated: NDArray[np.bool_], below_zero_counts: bool) -> int:
    """How many of the first values are codes. They are sorted."""
    for count in range(min(_MOST_AT_ONE_END, len(distinct) - _FEWEST_OTHERS), 0, -1):
        codes, others = distinct[:count], distinct[count:]
        gap = others[0] - codes[-1]
        spread = others[-1 - _MOST_AT_ONE_END] - others[0]  # the other end may have codes too
        are_nines = all(_NINES.fullmatch(str(int(code))) for code in codes)
        is_far = gap > spread * (0.5 if are_nines else _FAR)
        is_negative = below_zero_counts and codes[-1] <= -_CLEAR_OF_ZERO and others[0] >= 0
        if is_repeated[:count].all() and (is_far or is_negative):
            return count
    return 0
