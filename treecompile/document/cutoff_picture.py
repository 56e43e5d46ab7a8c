"""The chart of the cut-offs: the rates against the share that is above each, and then the gain."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treecompile.document.blocks import Picture
from treecompile.document.drawing import COLOURS, DASHES, SIZE, Look, drawn, key_of, ticks_of
from treecompile.document.lettering import width_of, wrapped
from treecompile.document.wording import Wording
from treecompile.errors import TreecompileError
from treecompile.files import PathLike, write_all
from treecompile.ir.cutoffs import Tradeoff
from treecompile.rules.tradeoff import MOST_DRAWN, columns_of, thinned

Columns = Mapping[str, NDArray[Any]]
Axis = list[tuple[float, str]]

_RATES = ("event_rate_above", "event_rate_below", "events_caught")
_TALL, _LOW = 200, 130  # the heights of the two plots
_MOST_DOTS = 40


def write_chart(words: Wording, table: Tradeoff, path: PathLike) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in (".svg", ".png"):
        raise TreecompileError(f"A chart is written as .svg or .png, which {path} is not.")
    svg = cutoff_picture(words, thinned(table, MOST_DRAWN)).svg
    if suffix == ".png":
        from treecompile.document.pdf import to_png

        write_all({Path(path): to_png(svg)})
    else:
        write_all({Path(path): svg})


def cutoff_picture(words: Wording, table: Tradeoff) -> Picture:
    columns, event = columns_of(table), words.outcome(table.event)
    names = [name for name in _RATES if name in columns] or ["cutoff"]
    rates = [
        (Look(words(f"tradeoff_{name}", event=event), COLOURS[at], DASHES[at]), columns[name])
        for at, name in enumerate(names)
    ]
    quarters = [(at / 4, words.percent(at / 4, 0)) for at in range(5)]
    plots = [(rates, quarters, _TALL)]
    if table.gains:
        look = Look(words("tradeoff_gain"), COLOURS[3], DASHES[0])
        ticks = ticks_of(min(table.gains), max(table.gains), 4)
        plots.append(([(look, columns["gain"])], [(t, words.exact(t)) for t in ticks], _LOW))
    left = 12 + round(max(width_of(text, SIZE) for _, axis, _ in plots for _, text in axis))

    def draw(width: int) -> dict[str, object]:
        right = width - 22
        xs = (left + (right - left) * columns["share"]).round(1)
        panels: list[dict[str, object]] = []
        key, bottom = [], 0
        for lines, axis, height in plots:
            entries, room = key_of([look for look, _ in lines], width)
            key += [(x, bottom + y, look, name) for x, y, look, name in entries]
            top = bottom + room + (24 if table.chosen and not panels else 8)
            panels.append(_panel(lines, axis, xs, top, top + height, columns["chosen"]))
            bottom = top + height + 28
        x_title = wrapped(words("tradeoff_x"), width - 8, SIZE)
        return {
            "height": bottom + 16 * len(x_title),
            "key": key,
            "sides": (left, right),
            "panels": panels,
            "axis": [(round(left + (right - left) * at, 1), text) for at, text in quarters],
            "chosen": xs[columns["chosen"]].tolist(),
            "label": _label(words, columns, xs, width),
            "x_title": x_title,
        }

    return drawn(words, "cutoffs", draw, words("tradeoff_caption"))


def _panel(
    lines: list[tuple[Look, NDArray[Any]]],
    axis: Axis,
    xs: NDArray[Any],
    top: int,
    bottom: int,
    chosen: NDArray[Any],
) -> dict[str, object]:
    low, high = axis[0][0], axis[-1][0]

    def place(value: float) -> float:
        return round(float(bottom - (bottom - top) * (value - low) / (high - low)), 1)

    curves = []
    for look, values in lines:
        known = np.flatnonzero(np.isfinite(values))
        points = [(float(xs[at]), place(values[at])) for at in known]
        marked = [point for point, at in zip(points, known, strict=True) if chosen[at]]
        curves.append((look, points, points if len(xs) <= _MOST_DOTS else [], marked))
    ticks = [(place(tick), text) for tick, text in axis]
    return {"top": top, "bottom": bottom, "axis": ticks, "curves": curves}


def _label(
    words: Wording, columns: Columns, xs: NDArray[Any], width: int
) -> tuple[float, str] | None:
    """One for all the chosen cut-offs, since they may be close together."""
    if not (chosen := columns["chosen"]).any():
        return None
    shares = words.joined([*map(words.percent, columns["share"][chosen].tolist())])
    text = words("tradeoff_label", shares=shares)
    half = width_of(text, SIZE) / 2
    return round(max(half, min(float(xs[chosen].mean()), width - half)), 1), text
