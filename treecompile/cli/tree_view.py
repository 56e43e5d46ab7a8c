"""A tree as indented lines, in which each condition stands once."""

from collections.abc import Iterator, Sequence

from treecompile.cli.printing import figure
from treecompile.document.tree_parts import Vertex, nodes_of
from treecompile.ir.model import RuleSet
from treecompile.rules.figures import confidences, rated_class
from treecompile.rules.notation import clause, notation


def tree_lines(model: RuleSet, most_rules: int) -> Iterator[str]:
    policy, shown = model.policy("A tree"), 0
    statistics = _Statistics(model)

    def conclusion(rule: int) -> str:
        return f" → {policy.rules[rule].id}: {figure('then', policy.rules[rule].then)}"

    for rule, when in enumerate(notation(model, policy.listed[:most_rules])):
        yield f"{'Else if' if rule else 'If'} {when}{conclusion(rule)}{statistics.of([rule])}"
        shown += 1
    pending: list[tuple[Vertex, str, str]] = [(nodes_of(policy)[0], "", "")]
    while pending and shown < most_rules:
        node, lead, indent = pending.pop()
        if node.branch is None:
            text = "All other rows" if policy.listed else "All rows"
        else:
            text = clause(node.branch, model.columns[node.branch.column])
        if not node.children:
            text += conclusion(node.rules[0])
            shown += 1
        yield lead + text + statistics.of(node.rules)
        for child in reversed(node.children):
            fork, stem = ("└─ ", "   ") if child is node.children[-1] else ("├─ ", "│  ")
            pending.append((child, indent + fork, indent + stem))


class _Statistics:
    """Of the current sample: a node's rows, and its rate, mean or confidence."""

    def __init__(self, model: RuleSet) -> None:
        self.classes, self.sample = model.target.classes, model.current_evidence
        self.rated, self.confidences = rated_class(model), confidences(model, self.sample)
        self.totals = self.sample.totals() if self.sample and self.sample.has_outcomes else None

    def of(self, rules: Sequence[int]) -> str:
        if self.sample is None:
            return ""
        rows = int(self.sample.covered[rules].sum())
        parts = ["1 row" if rows == 1 else f"{rows:,} rows"]
        if rows and self.totals is not None:
            means = (self.totals[rules].sum(0) / rows).tolist()
            if self.rated is not None:
                parts.append(f"{means[self.rated]:.1%} {self.classes[self.rated]}")
            elif not self.classes:
                parts.append(f"mean {figure('mean', means[0])}")
            elif len(rules) == 1 and self.confidences[rules[0]] is not None:
                parts.append(f"confidence {self.confidences[rules[0]]:.1%}")
        return f"  ({', '.join(parts)})"
