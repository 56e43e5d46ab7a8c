"""The commands of the review loop that compare or judge, and exit with 1 on a finding."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import treecompile as tc
from treecompile.cli import options as shared
from treecompile.cli.app import command, fail_unless
from treecompile.cli.options import READING, argument, table_file, takes
from treecompile.cli.printing import figure, say, say_json, say_table
from treecompile.errors import TreecompileError

_SWAPS_SHOWN = 30


@command("diff", reading=READING)
def diff(
    old: Annotated[Path, argument("OLD")],
    new: Annotated[Path, argument("NEW")],
    reading: dict[str, Any],
    data: shared.OptionalData = None,
    as_json: shared.AsJson = False,
) -> None:
    """Prove that two rules files decide alike, or show where not."""
    result = tc.diff(tc.load(old), tc.load(new), table_file(data, reading))
    if as_json:
        say_json(result.to_dict())
    elif result.equivalent:
        say("Proved: they give the same outcome for every possible row.")
    elif result.example is None or result.outcomes is None:
        say(
            "No difference was found, but for sums of trees or differing formulas that is no proof."
        )
    else:
        say(f"They differ. This row goes from {result.outcomes[0]!r} to {result.outcomes[1]!r}:")
        say(f"  {_row(result.example)}")
    if not as_json and result.changed is not None and result.swaps is not None:
        say(f"\n{len(result.changed):,} of {result.rows:,} rows change.")
        swaps = result.swaps[:_SWAPS_SHOWN].to_dict("records")
        if swaps:
            rows = [[figure(str(name), value) for name, value in swap.items()] for swap in swaps]
            say_table([str(name).replace("_", " ").capitalize() for name in swaps[0]], rows, 2)
    fail_unless(result.equivalent is True)


def _row(values: dict[str, Any]) -> str:
    given = [f"{name} = {value!r}" for name, value in values.items() if value is not None]
    return ", ".join([*given, "the rest blank"] if len(given) < len(values) else given)


@command("check", reading=READING)
def check(
    rules: shared.Rules,
    reading: dict[str, Any],
    data: shared.OptionalData = None,
    min_rows: Annotated[int, takes("N", "A rule with fewer rows is thin.")] = 30,
    as_json: shared.AsJson = False,
) -> None:
    """Look for gaps, loopholes and weak rules."""
    from treecompile.document.constraints import direction_sentences
    from treecompile.document.finding_words import finding_sentence, unranked
    from treecompile.document.wording import Wording
    from treecompile.rules.findings import proved_directions

    model = tc.load(rules)
    found, words = model.check(table_file(data, reading), min_rows), Wording(model.ruleset)
    limits = [limit] if (limit := unranked(words)) else []
    if not data and not model.ruleset.evidence:
        limits.append(
            "The rules have no statistics, so weak rules were not looked for. Pass --data."
        )
    if as_json:
        worded = [asdict(each) | {"message": finding_sentence(words, each)} for each in found]
        held = {each.name: each.direction for each in proved_directions(model.ruleset, found)}
        say_json({"ok": not found, "findings": worded, "limits": limits, "directions": held})
    else:
        lines = [f"{each.kind}: {finding_sentence(words, each)}" for each in found]
        nothing = "The checks that could be made found nothing." if limits else "No findings."
        say("\n".join([*(lines or [nothing]), *limits]))
        if proved := direction_sentences(words, found):
            say(" ".join(proved))
    fail_unless(not found)


@command("explain", reading=READING)
def explain(
    rules: shared.Rules,
    reading: dict[str, Any],
    data: Annotated[str | None, argument("[DATA]", "A table of cases.")] = None,
    row: Annotated[int, takes("N", "Its row, counted from 1.", least=1)] = 1,
    values: Annotated[
        list[str] | None, takes("COLUMN=VALUE", "A case, typed here.", "--set")
    ] = None,
    as_json: shared.AsJson = False,
) -> None:
    """Show the outcome for one case, the reasons for it, and its rule or its score."""
    from treecompile.data.typed import typed_row
    from treecompile.score.derived import with_derived

    model = tc.load(rules)
    if bool(data) == bool(values):
        raise TreecompileError("Give either a table, or a case with --set COLUMN=VALUE.")
    if data:
        table = model.read(table_file(data, reading))
    else:
        decimal, day_first = reading.get("decimal"), reading.get("day_first")
        table = typed_row(shared.pairs(values), model.ruleset.columns, decimal, day_first)
    if row > table.rows:
        raise TreecompileError(f"{table.name} has only {table.rows:,} rows.")
    case = model.read(table.take(slice(row - 1, row)))
    (found,) = model.explain(case).to_dict("records")
    formulas = model.ruleset.formulas
    derived = with_derived(case, formulas).read(dict.fromkeys(formulas, "apparent")).row(0)
    is_sum = "rule_id" not in found
    if is_sum:
        (found["contributions"],) = model.contributions(case).to_dict("records")
    if as_json:
        say_json({**found, "row": case.row(0)} | ({"derived": derived} if derived else {}))
        return
    source = f"a sum of {model.ruleset.body}" if is_sum else f"rule {found['rule_id']}"
    say(f"{found['prediction']}, by {source}")
    say(f"  Case: {_row(case.row(0))}")
    for name, value in derived.items():
        formula = model.ruleset.columns[name].formula
        say(f"  {name} = {formula}, which is {'blank' if value is None else value}")
    if is_sum:
        say(f"  {_score(model, found)}")
    else:
        say(f"  Rule: {found['rule']}")
        say(f"  {_figures(model, found)}")
    codes = found.get("reason_codes")
    for at, reason in enumerate(found["reasons"]):
        say(f"  Reason {at + 1}: {reason}{f' ({codes[at]})' if codes else ''}")


def _score(model: "tc.Model", found: dict[Any, Any]) -> str:
    """The sum, and its parts from the largest down."""
    *parts, (_, base) = found["contributions"].items()
    classes, event = model.classes, model.ruleset.target.event
    label = classes[1] if len(classes) == 2 else found["prediction"] if event is None else event
    moved = sorted((pair for pair in parts if pair[1]), key=lambda pair: -abs(pair[1]))
    terms = ", ".join([f"base {base:.4g}", *(f"{name} {part:+.4g}" for name, part in moved)])
    total = sum(found["contributions"].values())
    return f"Score{f' of {label!r}' if classes else ''} {total:.4g}: {terms}"


def _figures(model: "tc.Model", found: dict[Any, Any]) -> str:
    from treecompile.rules.rates import goes_by_rate

    if "event_rate" in found and goes_by_rate(model.ruleset):
        return f"Rate of {model.ruleset.target.event!r} {figure('event_rate', found['event_rate'])}"
    support, confidence = (figure(name, found[name]) for name in ("support", "confidence"))
    of_class = "" if found.get("confidence_in") is None else f" in {found['confidence_in']!r}"
    return f"Support {support}, confidence {confidence}{of_class}"
