"""What a reviewer should know about a policy before signing it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from treecompile.ir.boxes import Box
from treecompile.ir.conditions import Condition, Ranges, with_missing
from treecompile.ir.model import Evidence, Policy, RuleSet
from treecompile.ir.regions import Regions, witness
from treecompile.ir.schema import shown_row
from treecompile.rules.figures import event_of, figures, is_ranked, severities

THIN_ROWS = 30
_FEWEST_TO_JUDGE = 10


@dataclass(frozen=True)
class Finding:
    kind: str  # gap, unreachable, thin, holdout, blank, direction or unchecked
    rules: list[str]
    column: str | None = None
    example: dict[str, Any] = field(default_factory=dict)  # a row that shows it
    rows: int | None = None  # of the data, where it could be counted


def findings(
    model: RuleSet, min_rows: int = THIN_ROWS, fresh: Evidence | None = None
) -> list[Finding]:
    """Rules are judged by `fresh` rows as well as by their own holdout."""
    policy = model.policy("Checking")
    regions, rules = Regions(policy), policy.rules

    def example(rule: int, boxes: Sequence[Box]) -> dict[str, Any] | None:
        rows = (witness(box, regions.before(rule), model.columns) for box in boxes)
        return next((row for row in rows if row is not None), None)

    examples = [example(*each) for each in enumerate(model.alternatives())]
    live = [rule for rule, row in enumerate(examples) if row is not None]
    found = [
        Finding("gap", [rules[rule].id], example=shown_row(examples[rule] or {}, model.columns))
        for rule in live
        if rules[rule].then is None
    ]
    development = model.evidence.get("development")
    holdouts = [each for each in (model.evidence.get("holdout"), fresh) if each]
    by_kind = {
        "unreachable": [
            r for r, row in enumerate(examples) if row is None and rules[r].then is not None
        ],
        "thin": [
            r
            for r in live
            if development and development.covered[r] < min_rows and rules[r].then is not None
        ],
        "holdout": sorted({rule for each in holdouts for rule in failing(model, each)}),
    }
    found += [
        Finding(kind, [rules[rule].id for rule in own]) for kind, own in by_kind.items() if own
    ]
    found += _loopholes(model, policy, regions)
    if not is_ranked(model):
        found += [Finding("unchecked", [], c.name) for c in model.inputs if c.direction]
    return found


def suspect_moves(model: RuleSet) -> Callable[[int, int], bool]:
    """A test of a row's move from one rule to another: to a milder outcome or, where outcomes have
    no known order, to any other."""
    levels = severities(model) if is_ranked(model) else None
    outcomes = [rule.then for rule in model.rules]

    def is_suspect(start: int, end: int) -> bool:
        if levels is None:
            return None not in (outcomes[start], outcomes[end]) and outcomes[start] != outcomes[end]
        before, after = levels[start], levels[end]
        return before is not None and after is not None and after < before

    return is_suspect


def failing(model: RuleSet, holdout: Evidence) -> Iterator[int]:
    """The rules whose fresh rows call for another outcome, or fall clearly short of the old."""
    target, event = model.target, event_of(model)
    promised, fresh = figures(model, model.evidence.get("development")), figures(model, holdout)
    for index, (rule, before, now) in enumerate(zip(model.rules, promised, fresh, strict=True)):
        if (now.covered or 0) < _FEWEST_TO_JUDGE or now.low is None or now.high is None:
            continue
        if holdout.counts is None:
            fails = rule.then is not None and not now.low <= float(rule.then) <= now.high
        elif target.bounds and event is not None:
            rate = holdout.counts[index, event] / now.covered
            fails = target.decisions[sum(rate < bound for bound in target.bounds)] != rule.then
        else:
            fails = now.correct != holdout.counts[index].max()
        if fails or now.high < (before.confidence or -float("inf")):
            yield index


def _loopholes(model: RuleSet, policy: Policy, regions: Regions) -> Iterator[Finding]:
    """Ways in which changing one value of a row gives it an outcome that it should not get."""
    is_suspect, has_order = suspect_moves(model), is_ranked(model)
    boxes = [(rule, box) for rule, own in enumerate(model.alternatives()) for box in own]
    if has_order:
        levels = severities(model) or []
        mildest = min(level for level in levels if level is not None)
        boxes = [(rule, box) for rule, box in boxes if levels[rule] not in (None, mildest)]

    def search(
        kind: str, name: str, change: Callable[[Condition], Condition | None]
    ) -> Iterator[Finding]:
        hits: dict[str, dict[str, Any]] = {}
        for rule, box in boxes:
            if name in box and (moved := change(box[name])):
                for other, part in regions.meeting({**box, name: moved}):
                    if not is_suspect(rule, other):
                        continue
                    if (
                        row := _confirmed(model, regions, (rule, box), (other, part), name)
                    ) is not None:
                        hits.setdefault(policy.rules[rule].id, row)
                        break
        if hits:
            yield Finding(
                kind, list(hits), name, shown_row(next(iter(hits.values())), model.columns)
            )

    for column in model.inputs:
        if model.target.classes:
            yield from search("blank", column.name, _blanked)
        if column.direction and has_order:
            yield from search(
                "direction", column.name, _raised if column.direction == "up" else _lowered
            )


def _confirmed(
    model: RuleSet, regions: Regions, start: tuple[int, Box], end: tuple[int, Box], name: str
) -> dict[str, Any] | None:
    """A row that reaches the second rule and, with only its value of `name` changed, the first."""
    value = witness({name: with_missing(start[1][name], False)}, [], model.columns)
    if value is None:
        return None
    earlier = [
        {other: test for other, test in box.items() if other != name}
        for box in regions.before(start[0])
        if name not in box or value[name] in box[name]
    ]
    return witness(end[1], earlier + regions.before(end[0]), model.columns)


def _blanked(test: Condition) -> Condition | None:
    return None if test.missing else with_missing(test & ~test, True)


def _raised(test: Condition) -> Condition | None:
    spans = test.spans() if isinstance(test, Ranges) else []
    return (
        Ranges.span(test.column, spans[-1][1], None) if spans and spans[-1][1] is not None else None
    )


def _lowered(test: Condition) -> Condition | None:
    spans = test.spans() if isinstance(test, Ranges) else []
    return (
        Ranges.span(test.column, None, spans[0][0]) if spans and spans[0][0] is not None else None
    )
