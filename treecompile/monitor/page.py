"""The monitor's page: its alerts, and bar charts of the baseline beside the new rows."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from treecompile.document.wording import Wording
from treecompile.emit.templates import Templates
from treecompile.errors import TreecompileError, visible
from treecompile.files import PathLike, explained
from treecompile.generated import has_content, not_ours
from treecompile.ir.conditions import Categories, Ranges
from treecompile.ir.schema import natural
from treecompile.ir.spelling import members
from treecompile.monitor.drift import Chart, Drift, Part
from treecompile.monitor.words import band, headlines, limits, span

# The page bears no fingerprint in the form that `verify` looks for: it is a record of one day,
# and does not go stale when the rules change.
_MARK = b'<meta name="generator" content="treecompile monitor">'
_HEAD_BYTES = 500
_MOST_BARS = 16
_MOST_INPUTS = 6


class Bars(NamedTuple):
    label: str
    figures: list[str]  # before and now
    widths: list[float]  # in percent


class BarChart(NamedTuple):
    title: str
    note: str
    bars: list[Bars]


def page(drift: Drift, lang: str, folder: PathLike | None) -> str:
    model, templates = drift.model, Templates(folder)
    words, baseline = Wording(model, lang, templates), model.evidence[model.current]
    alerted = {alert.subject for alert in drift.alerts}
    inputs = [chart for chart in drift.noticed.charts if chart.kind == "input"]
    inputs.sort(key=lambda chart: (chart.subject not in alerted, -(chart.psi or 0)))
    others = [chart for chart in drift.noticed.charts if chart.kind != "input"]
    others.sort(key=lambda chart: chart.kind == "shares")
    name = visible(model.control.title) or words.field(model.target)
    return templates.render(
        "monitor/report.html.j2",
        lang=lang,
        words=words,
        style=templates.source("monitor/report.css"),
        title=words("monitor_title", name=name),
        compared=words(
            "monitor_compared",
            rows=drift.rows,
            source=words.source(drift.source),
            before=baseline.rows,
            sample=words.sample(model.current),
            origin=words.source(baseline.source),
        ),
        count=len(drift.alerts),
        alerts=headlines(drift.alerts, words),
        limits=limits(drift.noticed, words),
        results=[_bar_chart(chart, words) for chart in others],
        inputs=[_bar_chart(chart, words) for chart in inputs[:_MOST_INPUTS]],
        indices=[(_title(chart, words), _index(chart, words)) for chart in inputs[_MOST_INPUTS:]],
        fingerprint=model.fingerprint,
    )


def check_output(path: PathLike, force: bool) -> None:
    path = Path(path)
    if path.suffix.lower() not in (".html", ".htm"):
        raise TreecompileError(f"The page is HTML, so its name must end in .html: not {path}.")
    if has_content(path) and not force:
        with explained("read", path), path.open("rb") as stream:
            if _MARK not in stream.read(_HEAD_BYTES):
                raise not_ours(path, "a page that monitor wrote")


def _bar_chart(chart: Chart, words: Wording) -> BarChart:
    parts = zip(chart.parts, chart.before, chart.now, strict=True)
    rows = [(part, before, now) for part, before, now in parts if before or now]
    by_move = sorted(range(len(rows)), key=lambda at: -abs(rows[at][2] - rows[at][1]))
    shown = [rows[at] for at in sorted(by_move[:_MOST_BARS])]
    longest = max((abs(figure) for _, *figures in shown for figure in figures), default=1)
    decimals = 1 if longest >= 0.02 else 2
    write = words.rounded if chart.kind == "mean" else partial(words.percent, decimals=decimals)
    bars = []
    for part, *figures in shown:
        widths = [round(100 * abs(figure) / longest, 1) for figure in figures]
        bars.append(Bars(_label(chart, part, words), [*map(write, figures)], widths))
    notes = [] if chart.psi is None else [words("monitor_index", index=_index(chart, words))]
    if len(shown) < len(rows):
        notes.append(words("monitor_largest", shown=len(shown), all=len(rows)))
    return BarChart(_title(chart, words), " ".join(notes), bars)


def _index(chart: Chart, words: Wording) -> str:
    return f"{chart.psi:.3f}".replace(".", words("decimal_mark"))


def _title(chart: Chart, words: Wording) -> str:
    if chart.kind == "input":
        return words.input(str(chart.subject))
    if chart.kind == "scores" and chart.subject is None:
        return words("monitor_chart_estimates")
    what = words("quoted", text=words.outcome(chart.subject))
    return words(f"monitor_chart_{chart.kind}", what=what)


def _label(chart: Chart, part: Part, words: Wording) -> str:
    if chart.kind == "scores":
        return band(part, words)
    if chart.kind == "mean":
        return words.field(words.model.target)
    if not isinstance(part, Ranges | Categories):
        return str(part) if chart.kind == "shares" else words.outcome(part)
    column = words.model.columns[part.column]
    if part.missing:
        return words("monitor_blank")
    if listed := members(part, column):
        values, all_but = listed
        if all_but:
            return words("monitor_new" if column.levels else "monitor_other")
        return words("monitor_other") if len(values) > 1 else words.value(column, values[0])
    return span(part, lambda start: words.value(column, natural(column.kind, start)))
