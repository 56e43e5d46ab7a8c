"""Why an outcome is adverse.

The path is not the reason, since most paths to a decline hold a favourable condition too. Each
column is credited with how far its splits raised the event's rate on the way down.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from treecompile.ir.boxes import Box
from treecompile.ir.model import Policy, RuleSet
from treecompile.rules.figures import event_of, severities
from treecompile.rules.notation import clause

MOST_REASONS = 4


def reason_columns(model: RuleSet) -> list[list[str]]:
    """For each rule, the columns that count against a row, the strongest first."""
    policy, severity = model.policy("Reasons"), severities(model)
    evidence, event = model.evidence.get("development"), event_of(model)
    if not severity or event is None or evidence is None or evidence.counts is None:
        return [[] for _ in policy.rules]
    counts = evidence.counts[len(policy.listed) :]
    rises = _rises(policy, counts[:, event].tolist(), counts.sum(1).tolist())
    ranked = [list(boxes[0]) if len(boxes) == 1 else [] for boxes in policy.listed]
    ranked += [
        sorted((name for name in rise if rise[name] > 0), key=rise.__getitem__, reverse=True)
        for rise in rises
    ]
    return [
        names[:MOST_REASONS] if level else [] for names, level in zip(ranked, severity, strict=True)
    ]


def reasons(model: RuleSet) -> list[list[str]]:
    """For each rule, its stated reason or else its adverse conditions."""

    def worded(box: Box, name: str) -> str:
        column = model.columns[name]
        return clause(box[name], replace(column, name=column.label or name))

    return [
        [rule.reason] if rule.reason else [worded(boxes[0], name) for name in names]
        for rule, boxes, names in zip(
            model.rules, model.alternatives(), reason_columns(model), strict=True
        )
    ]


def _rises(policy: Policy, events: list[int], rows: list[int]) -> Iterator[dict[str, float]]:
    tree, children = policy.tree, policy.tree.children()
    hits, size = (
        dict(zip(tree.leaves, events, strict=True)),
        dict(zip(tree.leaves, rows, strict=True)),
    )
    for node, branches in reversed(children.items()):
        hits[node], size[node] = (
            sum(map(hits.__getitem__, branches)),
            sum(map(size.__getitem__, branches)),
        )
    path: list[tuple[float, dict[str, float]]] = [(hits[0] / max(1, size[0]), {})]
    for node, depth in enumerate(tree.depth.tolist()):
        if depth:
            (above, rise), column = path[depth - 1], tree.edge(node).column
            rate = hits[node] / size[node] if size[node] else above
            path[depth:] = [(rate, rise | {column: rise.get(column, 0) + rate - above})]
        if node not in children:
            yield path[-1][1]
