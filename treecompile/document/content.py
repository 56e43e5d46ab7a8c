"""The document's outline. Every word and figure is decided here and in its sections, once."""

from collections.abc import Iterator, Sequence

from treecompile.document import evidence_sections as evidence
from treecompile.document import rule_sections as rules
from treecompile.document.blocks import Block, Bullets, Document, Grid, Heading, Paragraph
from treecompile.document.measures import Measures
from treecompile.document.pictures import bar_picture, tree_pictures
from treecompile.document.readings import reading_section
from treecompile.document.wording import Wording
from treecompile.errors import visible
from treecompile.ir.model import Ensemble, Policy
from treecompile.rules.figures import is_ranked
from treecompile.rules.findings import Finding, findings
from treecompile.rules.influence import influence

Verified = Sequence[tuple[str, int]]  # what was run, and on how many rows

_MOST_RULES_CHECKED = 500
_MOST_DRIVERS = 20


def compose(words: Wording, merge: bool = False, verified: Verified = ()) -> Document:
    model = words.model
    title = visible(model.control.title) or words("title", target=words.field(model.target))
    body = (
        _of_sum(words, model.body)
        if isinstance(model.body, Ensemble)
        else _of_policy(words, model.body, merge)
    )
    blocks = [
        *notice(words),
        _control(words),
        *body,
        *_history(words),
        *_sign_off(words),
        *_appendix(words, verified),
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
    model = words.model
    rows = [
        [words("version"), visible(model.control.version)],
        [words("owner"), visible(model.control.owner)],
    ]
    rows.append([words("fingerprint"), model.fingerprint])
    for name, each in model.evidence.items():
        source = (
            words.catalogue.get(each.source.replace(" ", "_").lower(), "")
            if " " in each.source
            else ""
        )
        rows.append(
            [
                words(f"data_{name}"),
                words("rows_of", rows=each.rows, source=source or visible(each.source)),
            ]
        )
    return Grid([], rows, [1, 3], role="form")


def _of_policy(words: Wording, policy: Policy, merge: bool) -> Iterator[Block]:
    model, measures = words.model, Measures(words)
    is_checked = model.rule_count <= _MOST_RULES_CHECKED
    found = findings(model) if is_checked else []
    yield Heading(words("summary"))
    yield from evidence.summary(words, measures)
    yield Heading(words("findings"), 2)
    yield Bullets(
        _findings(words, found) or [words("no_findings" if is_checked else "not_checked")]
    )
    if unranked := words.unranked():
        yield Paragraph(unranked)
    yield from rules.how_to_apply(words)
    yield Heading(words("table"))
    yield rules.decision_table(words, measures)
    yield from rules.short_list(words) if merge else ()
    if len(policy.tree) > 1 and model.rule_count <= evidence.MOST_RULES_DRAWN:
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
    yield from evidence.evidence_section(words, measures)


def _findings(words: Wording, found: list[Finding]) -> list[str]:
    """Blanks are one point, since most fields of most trees have that finding."""
    blanks = [
        f"{words.field(words.model.columns[f.column])} ({words.ids(f.rules)})"
        for f in found
        if f.kind == "blank" and f.column
    ]
    points = [words.finding(finding) for finding in found if finding.kind != "blank"]
    if blanks:
        key = "finding_blanks" if is_ranked(words.model) else "finding_blanks_neutral"
        points.append(words(key, fields="; ".join(blanks)))
    return points


def sum_summary(words: Wording) -> Paragraph:
    model = words.model
    sizes = {
        "trees": len(model.body.trees),
        "leaves": model.rule_count,
        "fields": len(model.inputs),
    }
    return Paragraph(words("summary_sum", target=words.field(model.target), **sizes))


def _of_sum(words: Wording, ensemble: Ensemble) -> Iterator[Block]:
    model = words.model
    yield Heading(words("summary"))
    yield sum_summary(words)
    if model.target.bounds:
        yield Paragraph(evidence.bands(words))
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


def _history(words: Wording) -> Iterator[Block]:
    rows = [
        [
            words(
                f"change_{change.action}", what=visible(change.what), rules=words.ids(change.rules)
            ),
            visible(change.note) or "–",
            "–"
            if change.changed is None
            else words(
                "effect" if change.reached is None else "effect_reached",
                rows=change.rows,
                reached=change.reached,
                changed=change.changed,
            ),
        ]
        for change in words.model.history
    ]
    if rows:
        yield Heading(words("changes"))
        yield Paragraph(words("changes_lead", fingerprint=visible(words.model.history[0].before)))
        yield Grid([*map(words, ("change", "change_note", "change_effect"))], rows, [5, 3, 4])


def _sign_off(words: Wording) -> Iterator[Block]:
    yield Heading(words("sign_off"))
    yield Paragraph(words("sign_off_lead", fingerprint=words.model.fingerprint))
    rows = [[words(role), "", "", ""] for role in ("prepared", "reviewed", "approved")]
    yield Grid(
        ["", *map(words, ("name", "signature", "signed_on"))], rows, [3, 4, 4, 3], role="form"
    )


def _appendix(words: Wording, verified: Verified) -> Iterator[Block]:
    model = words.model
    rows = [
        [
            words.field(column),
            visible(column.name),
            words(f"type_{column.kind}") + f" ({visible(column.unit)})" * bool(column.unit),
            ", ".join(_level(words, column.name, level) for level in column.levels) or "–",
            words.percent(column.blanks),
        ]
        for column in model.inputs
    ]
    yield Heading(words("appendix"))
    yield Heading(words("fields"), 2)
    yield Grid(
        [*map(words, ("field", "column", "type", "known_values", "blank_share"))],
        rows,
        [4, 4, 3, 8, 3],
        4,
    )
    if isinstance(model.body, Policy):
        terms = (
            ("support", "confidence", "times", "range")
            if model.target.classes
            else ("support_number", "spread", "error", "range")
        )
        yield Heading(words("definitions"), 2)
        yield Bullets([words(f"define_{term}") for term in ("samples", *terms, "fingerprint")])
    if model.origin:
        yield Heading(words("settings"), 2)
        yield Paragraph(
            visible(", ".join(f"{name} = {value}" for name, value in model.origin.items()))
        )
    yield Heading(words("verified"), 2)
    yield Bullets(
        [words("verified_on", name=name, rows=rows) for name, rows in verified]
        or [words("not_verified")]
    )


def _level(words: Wording, name: str, level: str | float) -> str:
    column = words.model.columns[name]
    return words.value(column, level) + f" ({visible(str(level))})" * (
        str(level) in column.value_names
    )
