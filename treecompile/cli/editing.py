"""The command that edits a rules file."""

from typing import Annotated, Any

import treecompile as tc
from treecompile.cli import options as shared
from treecompile.cli.app import command
from treecompile.cli.cutoffs import GAINS, gain_table, number
from treecompile.cli.locking import Revision
from treecompile.cli.options import READING, option, pair, table_file, takes
from treecompile.cli.printing import say, say_json
from treecompile.errors import TreecompileError

EDITS = {
    "decide": option(list[str], "OUTCOME=RATE", "An outcome from this rate of the --event up."),
    "share": option(list[str], "OUTCOME=SHARE", "An outcome for at most this share, as 15%."),
    "otherwise": option(list[str], "OUTCOME", "With --decide or --share: the outcome of the rest."),
    **GAINS,
    "release": option(list[str], "RULES", "In deciding: drop their hand-set outcomes; * for all."),
    "move": option(list[str], "COLUMN=OLD:NEW", "Move a cut-off in every rule that has it."),
    "outcome": option(list[str], "RULE=OUTCOME", "Change a rule's outcome."),
    "override": option(list[str], "CONDITION", "A SQL condition, tried before all the rules."),
    "then": option(list[str], "OUTCOME", "The override's outcome."),
    "reason": option(list[str], "TEXT", "The reason for the override, or the one --outcome."),
    "new_decision": option(
        bool, None, "Accept an outcome that looks like a slip.", "--new-decision"
    ),
    "trim": option(list[str], "COLUMNS", "Ignore the spaces around their values."),
    "ignore_case": option(list[str], "COLUMNS", "Ignore letter case in their values."),
    "blank": option(list[str], "COLUMN=TEXT", "Take this text for a missing value."),
    "exact": option(list[str], "COLUMNS", "Take a value that only looks like a known one as new."),
    "rename": option(list[str], "OLD=NEW", "Read a column by another name. It is done last."),
    "refresh": option(bool, None, "Carry the figures of --data, as a new sample.", "--refresh"),
    "name": option(list[str], "TEXT", "With --refresh: the sample's name."),
    "drop_sample": option(list[str], "NAME", "Take out a sample that was added by mistake."),
    "target": option(list[str], "COLUMN", "With --refresh: the column of real outcomes."),
}
WORDS = {
    "event": option(list[str], "CLASS", "The class that is unwanted. It is never guessed."),
    "title": option(list[str], "TEXT", "The policy's name."),
    "version": option(list[str], "TEXT", "Its version."),
    "owner": option(list[str], "TEXT", "Who answers for it."),
    "date": option(list[str], "YYYY-MM-DD", "The document's date."),
    "labels": option(list[str], "COLUMN=TEXT", "What readers call a column.", "--label"),
    "units": option(list[str], "COLUMN=TEXT", "A column's unit.", "--unit"),
    "values": option(list[str], "COLUMN:VALUE=TEXT", "What readers call a value.", "--value-name"),
    "reasons": option(
        list[str], "COLUMN=TEXT", "The words of a reason that rests on a column.", "--reason-text"
    ),
    "reason_codes": option(list[str], "COLUMN=CODE", "That reason's code.", "--reason-code"),
    "blank_reasons": option(
        list[str], "COLUMN=TEXT", "Its words when the column is blank.", "--blank-reason-text"
    ),
    "blank_reason_codes": option(
        list[str], "COLUMN=CODE", "Its code when the column is blank.", "--blank-reason-code"
    ),
    "directions": option(
        list[str], "COLUMN=up|down", "How the event's rate should move as it rises.", "--direction"
    ),
}
# They are parsed as lists only so that a second value is refused, and does not replace the first.
_SINGLE = (
    *("otherwise", "override", "then", "reason", "target", "name", "amount"),
    *("event", "title", "version", "owner", "date"),
)
_WAYS_TO_DECIDE = ("decide", "share", "gain")
_PARTNERS = {  # each needs one of its own
    "otherwise": ("decide", "share"),
    "decide": ("otherwise",),
    "share": ("otherwise",),
    "amount": ("gain",),
    "then": ("override",),
    "override": ("then",),
    "release": _WAYS_TO_DECIDE,
    "target": ("refresh",),
    "name": ("refresh",),
}


@command("edit", edits=EDITS, words=WORDS, reading=READING)
def edit(
    rules: shared.Rules,
    edits: dict[str, Any],
    words: dict[str, Any],
    reading: dict[str, Any],
    data: shared.OptionalData = None,
    notes: Annotated[list[str] | None, takes("TEXT", "Why, for the record.", "--note")] = None,
    output: shared.EditedOutput = None,
    force: shared.Force = False,
    as_json: shared.AsJson = False,
) -> None:
    """Decide by rate, share or gain, move a cut-off, override, read, refresh or label."""
    edits, words, note = _once(edits), _once(words), "; ".join(notes or ())
    if not edits.keys() - {"new_decision"} and not words:
        raise TreecompileError("Name an edit. treecompile edit --help lists them.")
    if alone := [n for n in edits if n in _PARTNERS and edits.keys().isdisjoint(_PARTNERS[n])]:
        raise TreecompileError(f"--{alone[0]} needs --{' or --'.join(_PARTNERS[alone[0]])}.")
    if len(ways := [way for way in _WAYS_TO_DECIDE if way in edits]) > 1:
        raise TreecompileError(f"--{ways[0]} and --{ways[1]} both decide. Choose one.")
    if "reason" in edits and "override" not in edits and len(edits.get("outcome", ())) != 1:
        raise TreecompileError("--reason needs --override, or a single --outcome.")
    if "refresh" in edits and not data:
        raise TreecompileError("--refresh needs --data.")
    revision, old = Revision(rules, output, data, force), tc.load(rules)
    described = _described(old, words, bool(ways) or "target" in edits)
    new = _edited(described, edits, words.get("event"), table_file(data, reading), note)
    revision.save(new.ruleset)
    changes = new.ruleset.history[len(old.ruleset.history) :]
    if as_json:
        files = [str(revision.path)]
        say_json({"fingerprint": new.fingerprint, "changes": changes, "files": files})
        return
    for change in changes:
        line, named = f"{change.action.capitalize()} {change.what}", ", ".join(change.rules)
        if named:
            line += f" (keeping {named})" if change.action == "decide" else f" ({named})"
        say(line)
        if change.changed is not None:
            effect = f"{change.changed:,} get another outcome"
            if change.reached is not None:
                effect = f"{change.reached:,} reach the rules named, and {effect}"
            say(f"  Of {change.rows:,} rows, {effect}.")
    say(f"Wrote {revision.path}, fingerprint {new.fingerprint}.")


def _once(given: dict[str, Any]) -> dict[str, Any]:
    if twice := [name for name in _SINGLE if len(set(given.get(name, ()))) > 1]:
        raise TreecompileError(f"--{twice[0]} is given twice. Give it once in each edit command.")
    return {name: value[0] if name in _SINGLE else value for name, value in given.items()}


def _described(model: "tc.Model", words: dict[str, Any], event_comes_later: bool) -> "tc.Model":
    given = {
        name: value if name in _SINGLE else shared.pairs(value) for name, value in words.items()
    }
    values: dict[str, dict[str, str]] = {}
    for key, name in given.pop("values", {}).items():
        column, _, value = key.partition(":")
        values.setdefault(column, {})[value] = name
    if event_comes_later:
        given.pop("event", None)
    return model.describe(values=values, **given)


def _edited(
    model: "tc.Model", edits: dict[str, Any], event: str | None, data: Any, note: str
) -> "tc.Model":
    record: dict[str, Any] = {"data": data, "note": note}
    naming: dict[str, Any] = record | {"new_decision": "new_decision" in edits}
    outcomes = shared.pairs(edits.get("outcome"))
    reason = None if "override" in edits else edits.get("reason")
    for way in ("trim", "ignore_case", "exact"):
        stated: dict[str, Any] = {way: True, **record}
        for column in shared.split_commas(edits.get(way)):
            model = model.set_reading(column, **stated)
    for column, text in map(pair, edits.get("blank", ())):
        model = model.set_reading(column, blanks=[text], **record)
    released = shared.split_commas(edits.get("release"))
    if "decide" in edits:
        rates = shared.pairs(shared.split_commas(edits["decide"]))
        bands = {name: number(rate) for name, rate in rates.items()}
        settled = _settled(model, released, outcomes)
        model = model.decide(bands, edits["otherwise"], event, outcomes=settled, **naming)
        if reason is None:
            outcomes = {rule: then for rule, then in outcomes.items() if rule not in settled}
    elif "share" in edits or "gain" in edits:
        settled = _settled(model, released, {})
        if reason is None:
            settled, outcomes = settled | outcomes, {}
    for column, old, new in _moves(model, edits.get("move", [])):
        model = model.move_cutoff(column, old, new, **record)
    for rule, then in outcomes.items():
        model = model.set_outcome(rule, then, reason, **naming)
    if "override" in edits:
        model = model.override(edits["override"], edits["then"], edits.get("reason", ""), **naming)
    # These come after the others, which would otherwise undo the share or the best gain.
    if "share" in edits:
        shares = shared.pairs(shared.split_commas(edits["share"]))
        model = model.decide_by_share(shares, edits["otherwise"], event, outcomes=settled, **naming)
    if "gain" in edits:
        gains, amount = gain_table(edits["gain"]), edits.get("amount")
        model = model.decide_by_gain(gains, amount=amount, event=event, outcomes=settled, **naming)
    if "refresh" in edits:
        model = model.refresh(data, edits.get("target"), note, event, edits.get("name"))
    for name in edits.get("drop_sample", ()):
        model = model.drop_sample(name, note)
    if "rename" in edits:
        model = model.rename(shared.pairs(edits["rename"]), note=note)
    return model


def _moves(model: "tc.Model", entries: list[str]) -> list[tuple[str, Any, Any]]:
    from treecompile.ir.schema import find_column

    moves: list[tuple[str, Any, Any]] = []
    for entry in entries:
        name, ends = pair(entry)
        column = find_column(name, model.ruleset.columns)
        parts = ends.split(":")  # a time of day has colons of its own
        half = len(parts) // 2
        old, new = number(":".join(parts[:half])), number(":".join(parts[half:]))
        if any((column, old) == (earlier, end) for earlier, _, end in moves):
            raise TreecompileError(
                f"--move {entry} would also move the cut-off that an earlier --move put there. "
                "Give it first."
            )
        moves.append((column, old, new))
    return moves


def _settled(model: "tc.Model", released: list[str], outcomes: dict[str, str]) -> dict[str, Any]:
    """What this command does with the outcomes that were set by hand, as deciding must know."""
    from treecompile.rules.by_hand import set_by_hand

    chosen = set_by_hand(model.ruleset)
    if released == ["*"]:
        released = [rule.id for rule in chosen if rule.probabilities]
    return dict.fromkeys(released) | {r.id: outcomes[r.id] for r in chosen if r.id in outcomes}
