"""The section that lists the edits, in the document's own words."""

import re
from collections.abc import Iterator

from treecompile.document.blocks import Block, Grid, Heading, Paragraph
from treecompile.document.cutoffs import goal_sentences
from treecompile.document.wording import Wording
from treecompile.errors import visible
from treecompile.ir.schema import Action, Change

_BAND = re.compile(r"(.+?) ≥ ([\d.e-]+)(?:, |$)")


def change_section(words: Wording) -> Iterator[Block]:
    history = words.model.history
    if not history:
        return
    rows = [[_what(words, c), visible(c.note) or "–", _effect(words, c)] for c in history]
    yield Heading(words("changes"))
    yield Paragraph(words("changes_lead", fingerprint=visible(history[0].before)))
    yield Grid([*map(words, ("change", "change_note", "change_effect"))], rows, [5, 3, 4])


def _effect(words: Wording, change: Change) -> str:
    if change.changed is None:
        return "–"
    key = "effect" if change.reached is None else "effect_reached"
    return words(key, rows=change.rows, reached=change.reached, changed=change.changed)


def _what(words: Wording, change: Change) -> str:
    """A change is stored as the command line prints it. What cannot be reworded stays so."""
    if goal := change.goal:
        bands = words.bands([*map(words.outcome, goal.given)], goal.bounds)
        return " ".join([words("change_decide", what=bands) + ".", *goal_sentences(words, goal)])
    try:
        what = _reworded(words, change.action, change.what)
    except (KeyError, ValueError):
        what = visible(change.what)
    named = {"rules": words.ids(change.rules), "replaced": words.ids(change.replaced)}
    return words(f"change_{change.action}", what=what, **named)


def _reworded(words: Wording, action: Action, what: str) -> str:
    if action == "decide":
        steps, rest = what.split(": ", 1)[1].rsplit("; ", 1)
        names, bounds = zip(*_BAND.findall(steps), strict=True)
        return words.bands([*map(words.outcome, (*names, rest))], [*map(float, bounds)])
    if action == "move":
        name, ends = what.rsplit(": ", 1)
        column = words.model.columns[name]
        old, new = (words.value(column, end.strip("'")) for end in ends.split(" → "))
        return words("moved", field=words.field(column), old=old, new=new)
    if action in ("split", "grow", "join"):
        columns = [what] if what in words.model.columns else what.split(", ")
        return words.joined([*map(words.input, columns)])
    if action == "outcome":
        was, now = (None if end == "None" else end for end in what.split(" → "))
        return words("replaced", old=words.short_outcome(was), new=words.short_outcome(now))
    if action in ("override", "add"):
        return words.short_outcome(what.rsplit(" → ", 1)[-1])
    return words.source(what) if action == "refresh" else visible(what)
