"""The shape of `rules.json`. These types both check a file and make the published JSON Schema."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType, field

from treecompile.ir.cutoffs import Tradeoff
from treecompile.ir.head import Head, Link, Part, Threshold
from treecompile.ir.model import Imitation
from treecompile.ir.profile import Profile
from treecompile.ir.record import Record
from treecompile.ir.schema import Change, Column, Control, Label, Target
from treecompile.ir.summaries import Count, Grouping, Scores, Share

VERSION = 2

Bound = int | float | str  # a date is ISO text
Id = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,39}$")]
Sample = Annotated[str, Meta(min_length=1, max_length=60)]


class Span(Record, frozen=True, kw_only=True):
    """The numbers or dates that meet all of these bounds."""

    above: Bound | None = field(default=None, name=">")
    at_least: Bound | None = field(default=None, name=">=")
    below: Bound | None = field(default=None, name="<")
    at_most: Bound | None = field(default=None, name="<=")


class Test(Span, frozen=True):
    """A condition: bounds, or one of `ranges`, `in` and `not_in`. A blank meets it if `missing`."""

    column: str
    ranges: list[Span] | None = None
    among: list[Label] | None = field(default=None, name="in")
    not_in: list[Label] | None = None
    missing: bool = False


class Figures(Record, frozen=True):
    """The rows that reached a rule: their count by class, or their mean and population SD."""

    rows: Count
    classes: list[Count] | None = None
    mean: float | None = None
    sd: Annotated[float, Meta(ge=0)] | None = None


class Conclusion(Record, frozen=True, kw_only=True):
    """What a leaf or a listed rule says, and what was measured on it."""

    id: Id | None = None
    then: Label | UnsetType | None = UNSET
    reason: str = ""
    probabilities: list[Share] | None = None
    development: Figures | None = None
    holdout: Figures | None = None
    samples: dict[str, Figures] | None = None  # those that were added later, by name

    def figures_in(self, sample: str) -> Figures | None:
        built_in = {"development": self.development, "holdout": self.holdout}
        return built_in[sample] if sample in built_in else (self.samples or {}).get(sample)


class Listed(Conclusion, frozen=True):
    """A rule that applies if all of `when` hold, or all of one list in `or`."""

    when: list[Test] = []  # noqa: RUF012 (msgspec copies it)
    alternatives: list[list[Test]] = field(default_factory=list, name="or")


class Node(Conclusion, frozen=True):
    """A node, in preorder. A leaf has `then` or, in an ensemble, `add`."""

    depth: Count
    when: Test | None = None
    add: tuple[float, ...] | None = None


class Member(Record, frozen=True):
    """A tree of an ensemble. Its leaves add to the scores from `score` on."""

    tree: Annotated[list[Node], Meta(min_length=1)]
    score: Count = 0
    weights: list[Annotated[float, Meta(ge=0, le=1e100)]] | None = None  # of the leaves


class Sum(Record, frozen=True):
    """An ensemble: link(scale * (base + leaves) / divisor), summed in order."""

    link: Link
    base: Annotated[list[float], Meta(min_length=1)]
    trees: Annotated[list[Member], Meta(min_length=1)]
    divisor: Annotated[float, Meta(gt=0)] = 1.0
    scale: Annotated[float, Meta(gt=0)] = 1.0
    cut: float = 0.0
    parts: tuple[Part, ...] = ()
    threshold: Threshold | None = None

    def head(self) -> Head:
        return Head(self.link, self.scale, self.divisor, self.cut, self.parts, self.threshold)


class Source(Record, frozen=True):
    """The table that figures were measured on."""

    name: str
    rows: Annotated[int, Meta(ge=1, le=2**62)]
    scores: Scores | None = None


class RulesFile(Record, frozen=True, kw_only=True):
    """A treecompile model: `rules`, a `tree`, `rules` before a `tree`, or an `ensemble`."""

    format: Literal[1, 2]
    fingerprint: str | None = None
    target: Target
    control: Control = field(default_factory=Control)
    history: list[Change] = field(default_factory=list)
    origin: dict[str, Any] = field(default_factory=dict)
    imitates: Imitation | None = None
    data: dict[Sample, Source] = field(default_factory=dict)
    current: Sample = "development"
    cross_validation: Scores | None = None
    groups: list[Grouping] = field(default_factory=list)
    tradeoff: Tradeoff | None = None
    columns: list[Column]
    rules: list[Listed] = field(default_factory=list)
    tree: list[Node] = field(default_factory=list)
    ensemble: Sum | None = None
    profile: Profile | None = None


def json_schema() -> dict[str, Any]:
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, **msgspec.json.schema(RulesFile)}
