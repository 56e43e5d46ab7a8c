"""An isotonic curve as a CASE."""

import math
from collections.abc import Sequence

from treecompile.emit.sql.literals import Literals
from treecompile.emit.sql.methods import Methods
from treecompile.ir.curves import Piece

_SHORT_RUN = 12


def on_curve(
    sql: Literals, x: str, pieces: Sequence[Piece], margin: str, methods: Methods | None
) -> str:
    """A long one first finds the run of pieces. Engines limit nesting, so there are two levels."""

    def value(piece: Piece) -> str:
        origin, level, slope = map(sql.double, (piece.origin, piece.level, piece.slope))
        return f"{slope} * ({x} - {origin}) + {level}" if piece.slope else level

    def case(starts: Sequence[Piece], results: list[str], line: str) -> str:
        arms = [
            f"WHEN {x} < {sql.double(following.start)} THEN {result}"
            for following, result in zip(starts[1:], results, strict=False)
        ]
        return line.join(["CASE", *arms, f"ELSE {results[-1]} END"]) if arms else results[0]

    size = max(_SHORT_RUN, math.isqrt(len(pieces)))
    runs = [pieces[start : start + size] for start in range(0, len(pieces), size)]
    inner = [case(run, [*map(value, run)], f"\n{margin * 2}") for run in runs]
    return case(pieces[::size], methods.fitting(inner) if methods else inner, f"\n{margin}")
