"""What `monitor` finds: its alerts, the figures behind them, and what it could not watch."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from treecompile.files import PathLike, write_all
from treecompile.ir.conditions import Condition
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Label

Part = Condition | Label | None  # some values of a column, or a class or an outcome


@dataclass(frozen=True)
class Alert:
    kind: str  # docs/monitoring.md lists them
    subject: str  # a rule's id, or the name of an input or of the target
    before: float
    now: float
    message: str = ""  # in English
    part: Part = field(default=None, repr=False)  # what `before` and `now` are figures of
    variant: str = field(default="", repr=False)  # which of its kind's messages applies


@dataclass(frozen=True)
class Chart:
    """One figure for each of some parts, in the baseline and now."""

    kind: str  # outcomes, mean, decisions, shares, scores or input
    subject: Label | None
    parts: list[Part]
    before: list[float]
    now: list[float]
    psi: float | None = None


@dataclass
class Noticed:
    """What the checks have found so far. Each adds to it."""

    alerts: list[Alert] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    unwatched: dict[str, list[str]] = field(default_factory=dict)  # a reason, and its columns


@dataclass(frozen=True)
class Drift:
    rows: int
    psi: float | None  # the population stability index of the rules' shares, or of the scores
    has_outcomes: bool
    alerts: list[Alert]
    limits: list[str]  # what could not be watched, in English
    model: RuleSet = field(compare=False, repr=False)
    noticed: Noticed = field(compare=False, repr=False)
    source: str = field(compare=False, repr=False)

    @property
    def ok(self) -> bool:
        return not self.alerts

    @property
    def inputs(self) -> dict[str, float]:
        """The stability index of each input whose distribution is known."""
        charts = (chart for chart in self.noticed.charts if chart.kind == "input")
        return {str(chart.subject): chart.psi or 0.0 for chart in charts}

    def to_dict(self) -> dict[str, Any]:
        names = "kind", "subject", "before", "now", "message"
        return {
            "ok": self.ok,
            "rows": self.rows,
            "psi": self.psi,
            "has_outcomes": self.has_outcomes,
            "alerts": [{name: getattr(alert, name) for name in names} for alert in self.alerts],
            "inputs": self.inputs,
            "limits": self.limits,
        }

    def to_html(self, lang: str = "en", templates: PathLike | None = None) -> str:
        """A page with charts, which needs no network."""
        from treecompile.monitor.page import page

        return page(self, lang, templates)

    def export(
        self,
        path: PathLike,
        lang: str = "en",
        templates: PathLike | None = None,
        force: bool = False,
    ) -> None:
        """Write that page. Without `force`, it replaces only an earlier page of its kind."""
        from treecompile.monitor.page import check_output

        text = self.to_html(lang, templates)
        check_output(path, force)
        write_all({Path(path): text})
