"""What the charts share. Each is drawn twice, as SVG: as wide as a page, and as a phone."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from treecompile.document.blocks import PAGE_WIDTH, Picture
from treecompile.document.lettering import shortened, width_of
from treecompile.document.wording import Wording

_PHONE_WIDTH, SIZE, LINE = 350, 12, 19
COLOURS = ("#1f6f8b", "#c2571a", "#6b3fa0", "#1b1f23", "#c23b8e", "#7d7a1c", "#3d8fe0")
DASHES = ("none", "8 3", "2 2", "8 3 2 3")  # for a print without colour

Drawing = Callable[[int], dict[str, object]]  # from a width to the template's variables


@dataclass(frozen=True)
class Look:
    name: str
    colour: str
    dashes: str


def drawn(words: Wording, name: str, draw: Drawing, caption: str) -> Picture:
    def svg(width: int) -> str:
        shared = {"picture": name, "width": width, "size": SIZE}
        return words.templates.render("document/pictures.svg.j2", **shared, **draw(width))

    return Picture(svg(PAGE_WIDTH), caption, narrow_svg=svg(_PHONE_WIDTH))


def ticks_of(low: float, high: float, steps: int) -> list[float]:
    """Round numbers from `low` or under to `high` or over."""
    rough = max(high - low, abs(high) * 1e-9) / steps or 1
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * times for times in (1, 2, 2.5, 5, 10) if unit * times >= rough)
    first = math.floor(low / step)
    last = max(first + 1, math.ceil(high / step))
    return [float(f"{at * step:.14g}") for at in range(first, last + 1)]


def key_of(series: Sequence[Look], width: int) -> tuple[list[tuple[int, int, Look, str]], int]:
    """The lines' names, on as many lines as they need, and the height of those."""
    entries, x, y = [], 0, 13
    for each in series:
        name = shortened(each.name, width - 36, SIZE)
        room = 50 + math.ceil(width_of(name, SIZE))
        if x and x + room > width:
            x, y = 0, y + LINE
        entries.append((x, y, each, name))
        x += room
    return entries, y + 8
