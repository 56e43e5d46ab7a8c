"""The document's outline. Every word and figure is decided here and in its sections, once."""

from collections.abc import Iterator

from treecompile.document import rule_sections as rules
from treecompile.document.appendix import Verified, appendix
from treecompile.document.blocks import Block, Document, Grid, Heading, Paragraph
from treecompile.document.changes import change_section
from treecompile.document.evidence_sections import MOST_RULES_DRAWN, evidence_section
from treecompile.document.groups import group_section
from treecompile.document.measures import Measures
from treecompile.document.pictures import bar_picture
from treecompile.document.readings import reading_section
from treecompile.document.summary import open_findings, summary
from treecompile.document.tree_pictures import tree_pictures
from treecompile.document.wording import Wording
from treecompile.errors import visible
from treecompile.ir.bodies import Ensemble, Policy
from treecompile.rules.findings import findings, order_findings
from treecompile.rules.influence import influence

_MOST_RULES_CHECKED = 500
_MOST_DRIVERS = 20


def compose(words: Wording, merge: bool = False, verified: Verified = ()) -> Document:
    model, measures = words.model, Measures(words)
    title = visible(model.control.title) or words("title", target=words.field(model.target))
    body = (
        _of_sum(words, model.body)
        if isinstance(model.body, Ensemble)
        else _of_policy(words, measures, model.body, merge)
    )
    blocks = [
        *notice(words),
        _control(words),
        *summary(words, measures),
        *body,
        *evidence_section(words, measures),
        *group_section(words),
        *change_section(words),
        *_sign_off(words),
        *appendix(words, measures, verified),
    ]
    return Document(title, words.lang, words("footer", fingerprint=model.fingerprint), blocks)


def notice(words: Wording) -> Iterator[Paragraph]:
    if of := words.model.imitation:
        kind = "imitation_class" if words.model.target.classes else "imitation_number"
        yield Paragraph(
            words(
                kind,
                trees=of.trees,
                model=of.fingerprint,
                agreement=words.percent(of.agreement),
                rows=of.rows,
            ),
            True,
        )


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


def _of_policy(words: Wording, measures: Measures, policy: Policy, merge: bool) -> Iterator[Block]:
    model = words.model
    is_checked = model.rule_count <= _MOST_RULES_CHECKED
    found = findings(model) if is_checked else order_findings(model)
    yield from open_findings(words, found, is_complete=is_checked)
    yield from rules.how_to_apply(words)
    yield Heading(words("table"))
    yield rules.decision_table(words, measures)
    yield from rules.unsaid_section(words)
    yield from rules.short_list(words) if merge else ()
    if len(policy.tree) > 1 and model.rule_count <= MOST_RULES_DRAWN:
        yield Heading(words("tree"))
        if policy.listed:
            yield Paragraph(
                words(
                    "tree_after",
                    rules=words.ids([r.id for r in policy.rules[: len(policy.listed)]]),
                )
            )
        yield from tree_pictures(words, measures)
    yield from rules.cards(words, measures, found)


def _of_sum(words: Wording, ensemble: Ensemble) -> Iterator[Block]:
    model = words.model
    if found := order_findings(model):
        yield from open_findings(words, found, is_complete=True)
    yield Paragraph(words("sum_distill"), True)
    yield from reading_section(words)
    shares = [
        (words.field(model.columns[name]), share) for name, share in influence(model, ensemble)
    ]
    if shares:
        yield Heading(words("drivers"))
        yield bar_picture(
            words,
            shares[:_MOST_DRIVERS],
            words("drivers_caption" if model.evidence else "drivers_caption_plain"),
        )


def _sign_off(words: Wording) -> Iterator[Block]:
    yield Heading(words("sign_off"))
    yield Paragraph(words("sign_off_lead", fingerprint=words.model.fingerprint))
    rows = [[words(role), "", "", ""] for role in ("prepared", "reviewed", "approved")]
    yield Grid(
        ["", *map(words, ("name", "signature", "signed_on"))], rows, [3, 4, 4, 3], role="form"
    )
