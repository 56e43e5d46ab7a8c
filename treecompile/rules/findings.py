"""What a reviewer should know about a policy before signing it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from treecompile.ir.bodies import Policy
from treecompile.ir.boxes import Box
from treecompile.ir.conditions import Condition, Ranges, with_missing
from treecompile.ir.model import RuleSet
from treecompile.ir.regions import Regions, witness
from treecompile.ir.schema import Label, shown_row
from treecompile.rules.doubts import failing, leaking_column, out_of_order
from treecompile.rules.figures import is_ranked, severities
from treecompile.rules.rates import event_rates, is_never_predicted
from treecompile.rules.results import results

THIN_ROWS = 30


@dataclass(frozen=True)
class Finding:
    kind: str  # gap, unreachable, thin, holdout, order, leak, rare, blank, direction or unchecked
    rules: list[str]
    column: str | None = None
    example: dict[str, Any] = field(default_factory=dict)  # a row that shows it
    rows: int | None = None  # of the data, where it could be counted
    sample: str | None = None  # for an order: where it is broken, or None in the cross-validation
    rates: tuple[tuple[Label, float], ...] = ()  # two outcomes and their rates, the worse first


def findings(model: RuleSet, min_rows: int = THIN_ROWS) -> list[Finding]:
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
    development = model.evidence.get("development") or model.current_evidence
    holdouts = model.unseen.values()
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
    found += order_findings(model)
    if leak := leaking_column(model, policy):
        found.append(Finding("leak", [], leak))
    if len(rules) > 1 and is_never_predicted(model):
        rates = event_rates(model)
        found.append(
            Finding("rare", [rules[max(range(len(rules)), key=lambda r: rates[r] or 0)].id])
        )
    found += _loopholes(model, policy, regions)
    if not is_ranked(model):
        found += [Finding("unchecked", [], c.name) for c in model.inputs if c.direction]
    return found


def order_findings(model: RuleSet) -> list[Finding]:
    """Outcomes that are meant to be worse, and had fewer events in rows that were not seen."""
    return [
        Finding("order", [], sample=result.sample, rates=tuple(rates.items()))
        for result in results(model)
        if result.sample != "development"
        for rates in out_of_order(model, result)
    ]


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
