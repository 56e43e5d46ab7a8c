"""The charts of how well a model does, and of what drives it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean

import numpy as np
from msgspec.structs import replace

from treecompile.document.blocks import Picture
from treecompile.document.drawing import COLOURS, DASHES, LINE, SIZE, Look, drawn, key_of, ticks_of
from treecompile.document.lettering import shortened, width_of, wrapped
from treecompile.document.measures import Measure, Measures
from treecompile.document.wording import Wording
from treecompile.ir.model import RuleSet
from treecompile.rules.figures import severities

_TALLEST = 760
_MARK_GAP = 7  # between the samples of one rule


@dataclass(frozen=True)
class _Series(Look):
    """A sample that has outcomes, and the look that it has in every chart."""

    measures: Sequence[Measure]


def range_pictures(words: Wording, measures: Measures) -> Iterator[Picture]:
    """Each rule's figure with its 95% range, the highest first."""
    series = _series(words, measures)
    first_values: dict[int, float] = {}
    for each in series:
        for rule, measure in enumerate(each.measures):
            if measure.value is not None:
                first_values.setdefault(rule, measure.value)
    order = sorted(first_values, key=lambda rule: -first_values[rule])
    per_picture = max(1, _TALLEST // _row_height(series))
    for start in range(0, len(order), per_picture):
        rules = order[start : start + per_picture]
        caption = words("ranges_caption", measure=measures.name) if rules[-1] == order[-1] else ""
        yield drawn(words, "ranges", partial(_ranges, words, measures, series, rules), caption)


def gains_picture(words: Wording, measures: Measures) -> Picture:
    assert measures.rated is not None
    groups = _ranked(words.model, measures.rated)
    curves = []
    for each in _series(words, measures):
        counts = np.array([(measure.rows, measure.hits or 0) for measure in each.measures])
        sums = np.cumsum([(0, 0), *(counts[group].sum(0) for group in groups)], axis=0)
        if sums[-1].all():  # a sample with no events has none to find
            curves.append((each, (sums / sums[-1]).tolist()))
    across = "gains_x_neutral" if words.model.target.event is None else "gains_x"

    def draw(width: int) -> dict[str, object]:
        key, top = key_of([each for each, _ in curves], width)
        left, right, top, bottom = 66, width - 22, top + 12, top + 282
        x_title = wrapped(words(across, event=measures.rated_name), width - 8, SIZE)
        y_title = words("gains_y", event=measures.rated_name)

        def place(x: float, y: float) -> tuple[float, float]:
            return round(left + (right - left) * x, 1), round(bottom - (bottom - top) * y, 1)

        return {
            "height": bottom + 26 + 16 * len(x_title),
            "key": key,
            "frame": (left, top, right, bottom),
            "curves": [(each, [place(x, y) for x, y in points]) for each, points in curves],
            "axis": [(*place(at / 4, at / 4), words.percent(at / 4, 0)) for at in range(5)],
            "x_title": x_title,
            "y_title": shortened(y_title, bottom - top + 20, SIZE),
        }

    return drawn(words, "gains", draw, words("gains_caption"))


def bar_picture(words: Wording, shares: Sequence[tuple[str, float]], caption: str) -> Picture:
    """A name is wrapped, since two long ones may differ only at their ends."""
    longest = max(share for _, share in shares) or 1

    def draw(width: int) -> dict[str, object]:
        left = _names([name for name, _ in shares], width)[1]
        bars, y = [], 16
        for name, share in shares:
            lines = wrapped(name, left - 10, SIZE)
            length = round((width - left - 56) * share / longest, 1)
            bars.append((y, lines, length, words.percent(share)))
            y += 8 + 14 * len(lines)
        return {"height": y - 12, "bars": bars, "left": left}

    outline = [(0, f"{name}: {words.percent(share)}") for name, share in shares]
    return replace(drawn(words, "bars", draw, caption), outline=outline)


def _series(words: Wording, measures: Measures) -> list[_Series]:
    return [
        _Series(words.sample(name), COLOURS[at % len(COLOURS)], DASHES[at % len(DASHES)], own)
        for at, (name, own) in enumerate(measures.by_sample.items())
        if any(measure.value is not None for measure in own)
    ]


def _ranked(model: RuleSet, rated: int) -> list[list[int]]:
    """The rules by the rate that they expect, in groups of equals.

    Ranking by a sample's own rates would make chance look like skill on that sample.
    """
    levels = severities(model) or [None] * model.rule_count
    stated = [rule for rule in model.rules if rule.probabilities]
    groups: dict[tuple[float, float], list[int]] = {}
    for index, (rule, level) in enumerate(zip(model.rules, levels, strict=True)):
        # An override expects no rate of its own, so it goes with the rules of its outcome.
        peers = [rule] if rule.probabilities else [r for r in stated if r.then == rule.then]
        if peers:
            rank = fmean(peer.probabilities[rated] for peer in peers), 0.0
        else:
            is_adverse = level or rule.then == model.target.classes[rated]
            rank = 1.0 if is_adverse else 0.0, level or 0.0
        groups.setdefault(rank, []).append(index)
    return [groups[rank] for rank in sorted(groups, reverse=True)]


def _row_height(series: Sequence[_Series]) -> int:
    return max(LINE, _MARK_GAP * (len(series) + 1))


def _ranges(
    words: Wording, measures: Measures, series: list[_Series], rules: list[int], width: int
) -> dict[str, object]:
    names, left = _names([words.conclusion(words.model.rules[rule]) for rule in rules], width)
    axis = _axis(words, measures, series, width - left)
    low, high = axis[0][0], axis[-1][0]
    left = max(left, width_of(axis[0][1], SIZE) / 2)
    right = width - max(8, width_of(axis[-1][1], SIZE) / 2)

    def place(value: float) -> float:
        return round(left + (right - left) * min(1, max(0, (value - low) / (high - low))), 1)

    key, top = key_of(series, width)
    step, marks = _row_height(series), []
    middles = [top + 22 + step * (row + 0.5) for row in range(len(rules))]
    for at, each in enumerate(series):
        for middle, rule in zip(middles, rules, strict=True):
            measure = each.measures[rule]
            if measure.value is None:
                continue
            start = measure.value if measure.low is None else measure.low
            end = measure.value if measure.high is None else measure.high
            y = middle + _MARK_GAP * (at - (len(series) - 1) / 2)
            places = place(start), place(measure.value), place(end)
            marks.append((y, each.colour, *places, start < low, end > high))
    return {
        "height": middles[-1] + step / 2,
        "key": key,
        "top": top,
        "step": step,
        "labels": list(zip(middles, names, strict=True)),
        "marks": marks,
        "axis": [(place(tick), text) for tick, text in axis],
    }


def _axis(
    words: Wording, measures: Measures, series: list[_Series], room: float
) -> list[tuple[float, str]]:
    """As many ticks as have room. The ranges of thin rules may run off, or they would set it."""
    known = [measure for each in series for measure in each.measures]
    values = [measure.value for measure in known if measure.value is not None]
    low, high = min(values), max(values)
    if not measures.is_mean:
        highest_end = max(measure.high or 0 for measure in known)
        low, high = 0, min(max(high, highest_end), 1.2 * high) or 0.01
    for steps in (5, 4, 3, 2, 1):
        ticks = ticks_of(low, high, steps)
        if measures.is_mean:
            texts = [words.exact(tick) for tick in ticks]
        else:
            texts = [words.exact(round(100 * tick, 9)) + "%" for tick in ticks]
        if len(ticks) * (max(width_of(text, SIZE) for text in texts) + 8) <= room:
            return list(zip(ticks, texts, strict=True))
    return [(ticks[0], texts[0]), (ticks[-1], texts[-1])]


def _names(texts: list[str], width: int) -> tuple[list[str], float]:
    """The names down a chart's left side, and where the plot can start."""
    names = [shortened(text, 0.4 * width, SIZE) for text in texts]
    return names, math.ceil(max(width_of(name, SIZE) for name in names)) + 12
