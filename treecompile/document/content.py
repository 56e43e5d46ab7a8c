"""The document's outline. Every word and figure is decided here and in its sections, once."""

from collections.abc import Iterator

from msgspec.structs import replace as changed

from treecompile.document import rule_sections as rules
from treecompile.document.appendix import Verified, appendix
from treecompile.document.blocks import Block, Document, Grid, Heading, Paragraph, Picture
from treecompile.document.changes import change_section
from treecompile.document.constraints import direction_section
from treecompile.document.cutoffs import cutoff_section
from treecompile.document.finding_words import unranked
from treecompile.document.form import form_of
from treecompile.document.groups import group_section
from treecompile.document.links import Links
from treecompile.document.measures import Measures, rule_measures
from treecompile.document.performance import MOST_RULES_DRAWN, evidence_section
from treecompile.document.pictures import bar_picture
from treecompile.document.summary import open_findings, shares_alone, summary
from treecompile.document.tree_pictures import tree_pictures
from treecompile.document.wording import Wording
from treecompile.emit.templates import Templates
from treecompile.errors import visible
from treecompile.files import PathLike
from treecompile.ir.bodies import Ensemble, Policy
from treecompile.ir.model import RuleSet
from treecompile.rules.findings import findings, order_findings
from treecompile.rules.importance import importances
from treecompile.rules.reason_words import has_reason_words

_MOST_RULES_CHECKED = 500
_MOST_DRIVERS = 20
_RULES_AT_A_GLANCE = 50


class PolicyOutline:
    """What is said of a policy: every rule, with its figures."""

    sheets = ("table", "about", "enclosure")

    def __init__(self, words: Wording, policy: Policy) -> None:
        self.words, self.policy, self.measures = words, policy, rule_measures(words)
        self.scripts = ["page.js", "numbers.js", "dates.js", "case.js", "table.js"]
        if has_reason_words(words.model):
            self.scripts.append("reasons.js")

    def what_it_does(self) -> str:
        words, model = self.words, self.words.model
        key = "summary_class" if model.target.classes else "summary_number"
        key = "summary_decision" if model.target.decisions else key
        fields = words.joined([*map(words.field, model.inputs)]) or words("no_field")
        return words(key, rules=model.rule_count, target=words.field(model.target), fields=fields)

    def sections(self, merge: bool) -> Iterator[Block]:
        words, model, measures, policy = self.words, self.words.model, self.measures, self.policy
        is_checked = model.rule_count <= _MOST_RULES_CHECKED
        found = findings(model) if is_checked else order_findings(model)
        yield from shares_alone(words)
        yield from open_findings(words, found, is_complete=is_checked)
        if limit := unranked(words):
            yield Paragraph(limit)
        if is_checked:
            yield from direction_section(words, found)
        yield from rules.table_sections(words, measures)
        if merge:
            yield from rules.short_list(words)
        if len(policy.tree) > 1 and model.rule_count <= MOST_RULES_DRAWN:
            yield Heading(words("tree"))
            if listed := [rule.id for rule in policy.rules[: len(policy.listed)]]:
                yield Paragraph(words("tree_after", rules=words.ids(listed)))
            yield from tree_pictures(words, measures)
        yield from rules.cards(words, measures, found)

    def at_a_glance(self) -> list[Block]:
        table = rules.decision_table(self.words, self.measures, _RULES_AT_A_GLANCE)
        shown = self.words("notebook", shown=len(table.rows), rules=len(self.policy.rules))
        return [table, Paragraph(shown)]

    def page_tools(self, document: Document) -> dict[str, object]:
        return {"form": form_of(self.words), "links": Links(self.words, document.blocks)}


class SumOutline:
    """What is said of an ensemble. Nobody could read its leaves, so they have no figures."""

    scripts = ("page.js",)
    sheets = ("about",)

    def __init__(self, words: Wording, ensemble: Ensemble) -> None:
        self.words, self.ensemble, self.measures = words, ensemble, Measures(words, samples={})

    def what_it_does(self) -> str:
        words, model = self.words, self.words.model
        sizes = {"trees": len(self.ensemble.trees), "leaves": model.rule_count}
        target = words.field(model.target)
        return words("summary_sum", target=target, fields=len(model.inputs), **sizes)

    def sections(self, merge: bool) -> Iterator[Block]:
        words, model = self.words, self.words.model
        if found := order_findings(model):
            yield from open_findings(words, found, is_complete=True)
        yield Paragraph(words("sum_distill"), True)
        yield from rules.reading_section(words)
        if drivers := self._drivers():
            yield Heading(words("drivers"))
            yield from drivers

    def _drivers(self) -> list[Picture]:
        words, model = self.words, self.words.model
        shares = [(words.input(name), part) for name, part in importances(model).items() if part]
        caption = words("drivers_caption" if model.evidence else "drivers_caption_plain")
        return [bar_picture(words, shares[:_MOST_DRIVERS], caption)] if shares else []

    def at_a_glance(self) -> list[Block]:
        drivers = [changed(picture, narrow_svg="") for picture in self._drivers()]
        return [Paragraph(self.what_it_does()), *drivers, Paragraph(self.words("sum_distill"))]

    def page_tools(self, document: Document) -> dict[str, object]:
        return {"form": None, "links": None}


Outline = PolicyOutline | SumOutline


def outline_of(model: RuleSet, lang: str = "en", templates: PathLike | None = None) -> Outline:
    words, body = Wording(model, lang, Templates(templates)), model.body
    return PolicyOutline(words, body) if isinstance(body, Policy) else SumOutline(words, body)


def compose(outline: Outline, merge: bool = False, verified: Verified = ()) -> Document:
    words, model, measures = outline.words, outline.words.model, outline.measures
    title = visible(model.control.title) or words("title", target=words.field(model.target))
    blocks = [
        *notice(words),
        _control(words),
        *summary(words, measures, outline.what_it_does()),
        *outline.sections(merge),
        *cutoff_section(words),
        *evidence_section(words, measures),
        *group_section(words),
        *change_section(words),
        *_sign_off(words),
        *appendix(words, measures, verified),
    ]
    return Document(title, words.lang, words("footer", fingerprint=model.fingerprint), blocks)


def notice(words: Wording) -> Iterator[Paragraph]:
    if of := words.model.imitation:
        key = "imitation_class" if words.model.target.classes else "imitation_number"
        agreement = words.percent(of.agreement)
        text = words(key, trees=of.trees, model=of.fingerprint, agreement=agreement, rows=of.rows)
        yield Paragraph(text, is_notice=True)


def _control(words: Wording) -> Grid:
    model, control = words.model, words.model.control
    rows = [
        [words("version"), visible(control.version)],
        [words("dated"), words.day(control.date)],
        [words("owner"), visible(control.owner)],
        [words("fingerprint"), model.fingerprint],
    ]
    for name, each in model.evidence.items():
        heading = words(f"data_{name}") if name in ("development", "holdout") else visible(name)
        rows.append([heading, words("rows_of", rows=each.rows, source=words.source(each.source))])
    return Grid([], rows, [1, 3], role="form")


def _sign_off(words: Wording) -> Iterator[Block]:
    yield Heading(words("sign_off"))
    yield Paragraph(words("sign_off_lead", fingerprint=words.model.fingerprint))
    rows = [[words(role), "", "", ""] for role in ("prepared", "reviewed", "approved")]
    header = ["", *map(words, ("name", "signature", "signed_on"))]
    yield Grid(header, rows, [3, 4, 4, 3], role="form")
