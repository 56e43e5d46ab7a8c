"""sqlglot recurses, and by default stops at 50 levels of CASE or of calls."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from treecompile.errors import TreecompileError

MOST_NESTING = 300


@contextmanager
def room_to_recurse() -> Iterator[None]:
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(max(usual, 25 * MOST_NESTING))
    try:
        yield
    except RecursionError:
        raise TreecompileError(f"The SQL is past the limit of {MOST_NESTING} levels.") from None
    finally:
        sys.setrecursionlimit(usual)
