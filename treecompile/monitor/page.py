"""The monitor's page: its alerts, and bar charts of the baseline beside the new rows."""

from pathlib import Path
from typing import NamedTuple

from treecompile.document.wording import Wording
from treecompile.emit.templates import Templates
from treecompile.errors import TreecompileError, visible
from treecompile.files import PathLike, explained, write_all
from treecompile.generated import has_content, not_ours
from treecompile.ir.conditions import Categories, Ranges, above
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


class Picture(NamedTuple):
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
    return templates.render(
        "monitor/report.html.j2",
        lang=lang,
        words=words,
        style=templates.source("monitor/report.css"),
        title=words(
            "monitor_title", name=visible(model.control.title) or words.field(model.target)
        ),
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
        results=[_picture(chart, words) for chart in others],
        inputs=[_picture(chart, words) for chart in inputs[:_MOST_INPUTS]],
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


def write_page(path: PathLike, text: str, force: bool) -> None:
    check_output(path, force)
    write_all({Path(path): text})


def _picture(chart: Chart, words: Wording) -> Picture:
    rows = [row for row in zip(chart.parts, chart.before, chart.now, strict=True) if any(row[1:])]
    by_move = sorted(range(len(rows)), key=lambda at: -abs(rows[at][2] - rows[at][1]))
    shown = [rows[at] for at in sorted(by_move[:_MOST_BARS])]
    longest = max((abs(figure) for row in shown for figure in row[1:]), default=1)
    decimals = 1 if longest >= 0.02 else 2
    bars = [
        Bars(
            _label(chart, part, words),
            [
                words.rounded(x) if chart.kind == "mean" else words.percent(x, decimals)
                for x in pair
            ],
            [round(100 * abs(x) / longest, 1) for x in pair],
        )
        for part, *pair in shown
    ]
    notes = [] if chart.psi is None else [words("monitor_index", index=_index(chart, words))]
    if len(shown) < len(rows):
        notes.append(words("monitor_largest", shown=len(shown), all=len(rows)))
    return Picture(_title(chart, words), " ".join(notes), bars)


def _index(chart: Chart, words: Wording) -> str:
    return f"{chart.psi:.3f}".replace(".", words("decimal_mark"))


def _title(chart: Chart, words: Wording) -> str:
    if chart.kind == "input":
        return words.field(words.model.columns[str(chart.subject)])
    if chart.kind == "scores" and chart.subject is None:
        return words("monitor_chart_estimates")
    what = words("quoted", text=words.outcome(chart.subject))
    return words(f"monitor_chart_{chart.kind}", what=what)


def _label(chart: Chart, part: Part, words: Wording) -> str:
    if chart.kind == "scores":
        return band(part, words)
    if not isinstance(part, Ranges | Categories):
        named = {"mean": words.field(words.model.target), "shares": str(part)}
        return named.get(chart.kind) or words.outcome(part)
    column = words.model.columns[part.column]
    if part.missing:
        return words("monitor_blank")
    if listed := members(part, column):
        if listed[1]:
            return words("monitor_new" if column.levels else "monitor_other")
        return words("monitor_other") if listed[0][1:] else words.value(column, listed[0][0])
    assert isinstance(part, Ranges)
    low, high = (
        None if cut is None else words.value(column, natural(column.kind, above(cut)))
        for cut in part.spans()[0]
    )
    return span(low, high)
