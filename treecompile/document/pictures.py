"""The pictures, as SVG. Each is one line for each rule, cut into parts that fit a page."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from treecompile.document.blocks import Picture
from treecompile.document.measures import Measures
from treecompile.document.wording import Wording

_WIDTH, _LINE, _MOST_LINES = 720, 19, 44
_INDENT, _CHARACTER = 16, 6.6
_OUTCOME_AT, _OUTCOME_CHARACTERS = 476, 26
_PLOT_LEFT, _PLOT_RIGHT = 215, 700
_SAMPLE_COLOURS = {"development": "#1f6f8b", "holdout": "#c2571a"}


def tree_pictures(words: Wording, measures: Measures) -> Iterator[Picture]:
    """An outline: each condition stands under the one before it, and a rule ends each path."""
    policy, colours = words.model.policy("A picture"), measures.colours()
    tree, sample = policy.tree, measures.by_sample.get("development")
    rule_at = {leaf: rule for rule, leaf in enumerate(tree.leaves, len(policy.listed))}
    step = min(_INDENT, 240 / int(tree.depth.max()))
    pages: list[list[dict[str, Any]]] = [[]]
    y, above = 0, {0: 0}
    for node, depth in list(enumerate(tree.depth.tolist()))[1:]:
        x, text = round(depth * step, 1), words.sentence(tree.edge(node))
        lines = textwrap.wrap(text, int((_OUTCOME_AT - 14 - x) / _CHARACTER))
        if y and y + len(lines) * _LINE > _MOST_LINES * _LINE:
            pages.append([])
            y, above = 0, dict.fromkeys(above, 0)
        row = {
            "x": x,
            "y": y + 14,
            "lines": lines,
            "stem": (round(x - step + 4, 1), above[depth - 1]),
            "rule": None,
        }
        if (rule := rule_at.get(node)) is not None:
            own = policy.rules[rule]
            row["rule"] = _shortened(
                f"{own.id} · {words.short_outcome(own.then)}", _OUTCOME_CHARACTERS
            )
            row["colour"], row["share"] = (
                colours[rule],
                words.percent(sample[rule].share) if sample else "",
            )
            row["leader"] = round(x + len(lines[0]) * _CHARACTER + 6)
            text += f" → {own.id} · {words.outcome(own.then)}"
        y += len(lines) * _LINE
        above[depth] = y - 1
        pages[-1].append(row | {"height": y, "outline": (depth - 1, text)})
    for rows in pages:
        svg = _svg(
            words, "tree", rows[-1]["height"] + 4, rows=rows, outcome_at=_OUTCOME_AT, line=_LINE
        )
        caption = words("tree_caption" if sample else "tree_caption_plain") * (rows is pages[-1])
        yield Picture(svg, caption, [row["outline"] for row in rows])


def range_pictures(words: Wording, measures: Measures) -> Iterator[Picture]:
    """Each rule's figure with its 95% range, the highest first."""
    rules, samples = words.model.rules, measures.by_sample
    main = next(iter(samples.values()))
    order = sorted(
        (r for r in range(len(rules)) if main[r].value is not None),
        key=lambda r: -(main[r].value or 0),
    )
    values = [m.value for sample in samples.values() for m in sample if m.value is not None]
    ticks = _ticks(min(values), max(values)) if measures.is_mean else _ticks(0, 1)

    def place(value: float | None, otherwise: float) -> float:
        share = ((otherwise if value is None else value) - ticks[0]) / (ticks[-1] - ticks[0])
        return round(_PLOT_LEFT + (_PLOT_RIGHT - _PLOT_LEFT) * min(1, max(0, share)), 1)

    for start in range(0, len(order), _MOST_LINES - 4):
        part = order[start : start + _MOST_LINES - 4]
        labels = [
            (
                54 + at * _LINE,
                _shortened(f"{rules[r].id} · {words.short_outcome(rules[r].then)}", 31),
            )
            for at, r in enumerate(part)
        ]
        marks = [
            (
                y - 4 + 7 * index - 3.5 * (len(samples) - 1),
                _SAMPLE_COLOURS[name],
                *(place(x, m.value) for x in (m.low, m.value, m.high)),
            )
            for index, (name, sample) in enumerate(samples.items())
            for (y, _), m in zip(labels, map(sample.__getitem__, part), strict=True)
            if m.value is not None
        ]
        axis = [(place(tick, 0), measures.format(tick, 0)) for tick in ticks]
        svg = _svg(
            words,
            "ranges",
            labels[-1][0] + 10,
            labels=labels,
            marks=marks,
            axis=axis,
            key=_key(words),
        )
        yield Picture(svg, words("ranges_caption", measure=measures.name) * (part[-1] == order[-1]))


def gains_picture(words: Wording, measures: Measures) -> Picture:
    main = next(iter(measures.by_sample.values()))
    order = sorted(range(len(main)), key=lambda rule: -(main[rule].value or 0))
    curves = []
    for name, sample in measures.by_sample.items():
        sums = np.cumsum([(0, 0), *((sample[r].rows, sample[r].hits or 0) for r in order)], axis=0)
        points = (sums / np.maximum(sums[-1], 1)).tolist()
        curves.append(
            (
                _SAMPLE_COLOURS[name],
                " ".join(f"{70 + 600 * x:.1f},{300 - 270 * y:.1f}" for x, y in points),
            )
        )
    axis = [(70 + 150 * at, 300 - 67.5 * at, words.percent(at / 4, 0)) for at in range(5)]
    across = "gains_x_neutral" if words.model.target.event is None else "gains_x"
    titles = [words(key, event=measures.rated_name) for key in (across, "gains_y")]
    svg = _svg(words, "gains", 345, curves=curves, axis=axis, titles=titles, key=_key(words))
    return Picture(svg, words("gains_caption"))


def bar_picture(words: Wording, shares: Sequence[tuple[str, float]], caption: str) -> Picture:
    bars = [
        (
            16 + at * 22,
            _shortened(name, 31),
            round(420 * share / (shares[0][1] or 1), 1),
            words.percent(share),
        )
        for at, (name, share) in enumerate(shares)
    ]
    outline = [(0, f"{name}: {words.percent(share)}") for name, share in shares]
    return Picture(_svg(words, "bars", bars[-1][0] + 10, bars=bars), caption, outline)


def _svg(words: Wording, name: str, height: float, **parts: Any) -> str:
    return words.templates.render(
        "document/pictures.svg.j2", picture=name, width=_WIDTH, height=height, **parts
    )


def _key(words: Wording) -> list[tuple[str, str]]:
    return [(_SAMPLE_COLOURS[name], words.sample(name)) for name in words.model.evidence]


def _shortened(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[: characters - 1]}…"


def _ticks(low: float, high: float) -> list[float]:
    rough = (high - low) / 5 or abs(high) / 5 or 1
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= rough)
    first = math.floor(low / step)
    return [at * step for at in range(first, max(first + 1, math.ceil(high / step)) + 1)]
