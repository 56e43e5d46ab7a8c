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
    "move": option(list[str], "COLUMN=OLD:NEW", "Move a threshold in every rule that has it."),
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
    "refresh": option(bool, None, "Measure the rules again, as a new sample.", "--refresh"),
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
        list[str], "COLUMN=TEXT", "Its words when the value is missing.", "--blank-reason-text"
    ),
    "blank_reason_codes": option(
        list[str], "COLUMN=CODE", "Its code when the value is missing.", "--blank-reason-code"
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


@command("edit", edits=EDITS, words=WORDS, reading=READING, database=shared.DATABASE)
def edit(
    rules: shared.Rules,
    edits: dict[str, Any],
    words: dict[str, Any],
    reading: dict[str, Any],
    database: dict[str, Any],
    data: shared.OptionalData = None,
    notes: Annotated[list[str] | None, takes("TEXT", "Why, for the record.", "--note")] = None,
    output: shared.EditedOutput = None,
    force: shared.Force = False,
    as_json: shared.AsJson = False,
) -> None:
    """Decide by rate, share or gain, move a threshold, override, refresh or label."""
    edits, words, note = _once(edits), _once(words), "; ".join(notes or ())
    if not edits.keys() - {"new_decision"} and not words:
        raise TreecompileError("Name an edit. treecompile edit --help lists them.")
    if alone := [n for n in edits if n in _PARTNERS and edits.keys().isdisjoint(_PARTNERS[n])]:
        raise TreecompileError(f"--{alone[0]} needs --{' or --'.join(_PARTNERS[alone[0]])}.")
    if len(ways := [way for way in _WAYS_TO_DECIDE if way in edits]) > 1:
        raise TreecompileError(f"--{ways[0]} and --{ways[1]} both decide. Choose one.")
    if "reason" in edits and "override" not in edits and len(edits.get("outcome", ())) != 1:
        raise TreecompileError("--reason needs --override, or a single --outcome.")
    if "refresh" in edits and not data and not database:
        raise TreecompileError("--refresh needs --data, or --db and --table.")
    revision, old = Revision(rules, output, data, force), tc.load(rules)
    described = _described(old, words, bool(ways) or "target" in edits)
    record = {"data": table_file(data, reading), "note": note, **database}
    new = _edited(described, edits, words.get("event"), record)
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
    given: dict[str, Any] = {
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
    model: "tc.Model", edits: dict[str, Any], event: str | None, record: dict[str, Any]
) -> "tc.Model":
    """`record` has the table and the note, which every edit takes."""
    naming: dict[str, Any] = record | {"new_decision": "new_decision" in edits}
    model = _with_readings(model, edits, record)
    settled, outcomes = _outcomes(model, edits)
    deciding = naming | {"event": event, "outcomes": settled}
    model = _decided_by_rate(model, edits, deciding)
    for column, old, new in _moves(model, edits.get("move", [])):
        model = model.move_cutoff(column, old, new, **record)
    for rule, then in outcomes.items():
        model = model.set_outcome(rule, then, _reason_of_outcome(edits), **naming)
    if "override" in edits:
        model = model.override(edits["override"], edits["then"], edits.get("reason", ""), **naming)
    model = _decided_by_goal(model, edits, deciding)  # after the edits that would undo the goal
    if "refresh" in edits:
        model = model.refresh(
            target=edits.get("target"), event=event, name=edits.get("name"), **record
        )
    for name in edits.get("drop_sample", ()):
        model = model.drop_sample(name, record["note"])
    if "rename" in edits:
        model = model.rename(shared.pairs(edits["rename"]), note=record["note"])
    return model


def _with_readings(model: "tc.Model", edits: dict[str, Any], record: dict[str, Any]) -> "tc.Model":
    for way in ("trim", "ignore_case", "exact"):
        stated: dict[str, Any] = {way: True, **record}
        for column in shared.split_commas(edits.get(way)):
            model = model.set_reading(column, **stated)
    for column, text in map(pair, edits.get("blank", ())):
        model = model.set_reading(column, blanks=[text], **record)
    return model


def _decided_by_rate(model: "tc.Model", edits: dict[str, Any], given: dict[str, Any]) -> "tc.Model":
    if "decide" not in edits:
        return model
    rates = shared.pairs(shared.split_commas(edits["decide"]))
    bands = {name: number(rate) for name, rate in rates.items()}
    return model.decide(bands, edits["otherwise"], **given)


def _decided_by_goal(model: "tc.Model", edits: dict[str, Any], given: dict[str, Any]) -> "tc.Model":
    if "share" in edits:
        shares = shared.pairs(shared.split_commas(edits["share"]))
        return model.decide_by_share(shares, edits["otherwise"], **given)
    if "gain" in edits:
        return model.decide_by_gain(gain_table(edits["gain"]), amount=edits.get("amount"), **given)
    return model


def _reason_of_outcome(edits: dict[str, Any]) -> str | None:
    return None if "override" in edits else edits.get("reason")


def _outcomes(model: "tc.Model", edits: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The rules whose outcomes deciding sets or releases, and those that are set apart from it."""
    from treecompile.rules.by_hand import set_by_hand

    stated = shared.pairs(edits.get("outcome"))
    if edits.keys().isdisjoint(_WAYS_TO_DECIDE):
        return {}, stated
    by_hand, released = set_by_hand(model.ruleset), shared.split_commas(edits.get("release"))
    if released == ["*"]:
        released = [rule.id for rule in by_hand if rule.probabilities]
    has_reason = _reason_of_outcome(edits) is not None  # which only `set_outcome` can give
    if "decide" in edits:
        own = {rule.id: stated[rule.id] for rule in by_hand if rule.id in stated}
    else:
        own = {} if has_reason else stated
    settled = dict.fromkeys(released) | own
    return settled, {
        rule: then for rule, then in stated.items() if has_reason or rule not in settled
    }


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
                f"--move {entry} would also move the threshold that an earlier --move put there. "
                "Give it first."
            )
        moves.append((column, old, new))
    return moves
