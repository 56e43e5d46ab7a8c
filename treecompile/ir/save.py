"""Writing a rules file: one column, rule or node to a line, and equal bytes for equal models."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any

import msgspec

from treecompile.ir.bodies import Ensemble, Policy
from treecompile.ir.boxes import Box
from treecompile.ir.format import VERSION, Source
from treecompile.ir.model import Evidence, RuleSet
from treecompile.ir.profile import Profile
from treecompile.ir.schema import Control
from treecompile.ir.spelling import to_data
from treecompile.ir.tree import Tree

Entry = dict[str, Any]


def dumps(model: RuleSet) -> str:
    sources = {key: Source(e.source, e.rows, e.scores) for key, e in model.evidence.items()}
    parts = {  # one that is None is left out
        "format": one_line(VERSION),
        "fingerprint": one_line(model.fingerprint),
        "target": one_line(model.target),
        "control": one_line(model.control) if model.control != Control() else None,
        "history": one_per_line(map(one_line, model.history)) if model.history else None,
        "origin": one_line(model.origin),
        "imitates": one_line(model.imitation) if model.imitation else None,
        "data": one_line(sources),
        "current": one_line(model.current) if model.current != "development" else None,
        "cross_validation": one_line(model.cross_validation) if model.cross_validation else None,
        "groups": one_line(model.groupings) if model.groupings else None,
        "tradeoff": one_line(model.tradeoff) if model.tradeoff else None,
        "columns": one_per_line(map(one_line, model.columns.values())),
    }
    if isinstance(model.body, Policy):
        parts |= _policy(model, model.body)
    else:
        parts["ensemble"] = _ensemble(model, model.body)
    if model.current_evidence and model.current_evidence.profile:
        parts["profile"] = _profile(model.current_evidence.profile)
    return "{\n" + ",\n".join(f'"{key}": {text}' for key, text in parts.items() if text) + "\n}\n"


def one_line(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


def one_per_line(items: Iterable[str]) -> str:
    return "[\n  " + ",\n  ".join(items) + "\n]"


def when(model: RuleSet, boxes: tuple[Box, ...]) -> Entry:
    """A rule's conditions as data."""
    first, *others = (
        [to_data(condition, model.columns[name]) for name, condition in box.items()]
        for box in boxes
    )
    return {"when": first, "or": others} if others else {"when": first}


def _policy(model: RuleSet, policy: Policy) -> dict[str, str]:
    conclusions = (
        {"id": rule.id, "then": rule.then}
        | ({"probabilities": rule.probabilities} if rule.probabilities else {})
        | ({"reason": rule.reason} if rule.reason else {})
        | figures
        for rule, figures in zip(policy.rules, _figures(model), strict=False)
    )
    listed = [one_line(when(model, boxes) | next(conclusions)) for boxes in policy.listed]
    if listed and len(policy.tree) == 1:
        return {"rules": one_per_line([*listed, one_line(next(conclusions))])}
    tree = {"tree": _tree(model, policy.tree, conclusions)}
    return {"rules": one_per_line(listed)} | tree if listed else tree


def _ensemble(model: RuleSet, ensemble: Ensemble) -> str:
    figures, members = _figures(model), []
    for index, (tree, values) in enumerate(zip(ensemble.trees, ensemble.values, strict=True)):
        leaves = ({"add": row} | next(figures) for row in values.tolist())
        member: Entry = {"score": ensemble.first_score[index]}
        if ensemble.weights:
            member["weights"] = ensemble.weights[index].tolist()
        members.append(f'{one_line(member)[:-1]}, "tree": {_tree(model, tree, leaves)}}}')
    head = ensemble.head
    settings: Entry = {"link": head.link, "base": ensemble.base}
    settings |= {"divisor": head.divisor, "scale": head.scale, "cut": head.cut}
    if head.threshold:
        settings["threshold"] = head.threshold
    parts = f', "parts": {one_per_line(map(one_line, head.parts))}' if head.parts else ""
    return f'{one_line(settings)[:-1]}{parts}, "trees": {one_per_line(members)}}}'


def _profile(profile: Profile) -> str:
    lists = {"inputs": profile.inputs, "scores": profile.scores}
    parts = [f'"{key}": {one_per_line(map(one_line, own))}' for key, own in lists.items() if own]
    return "{" + ", ".join(parts) + "}"


def _tree(model: RuleSet, tree: Tree, conclusions: Iterator[Entry]) -> str:
    nodes: list[Entry] = [{"depth": 0}]
    nodes += [
        {"depth": depth, "when": to_data(edge, model.columns[edge.column])}
        for depth, edge in zip(tree.depth[1:].tolist(), tree.edges, strict=True)
    ]
    for leaf in tree.leaves:
        nodes[leaf] |= next(conclusions)
    # All are encoded at once. A text cannot hold what parts them, since its quotes are escaped.
    return one_per_line([one_line(nodes)[1:-1].replace('}, {"depth": ', '},\n  {"depth": ')])


def _figures(model: RuleSet) -> Iterator[Entry]:
    """For each rule, its figures in every sample."""
    samples = {name: _sample(evidence) for name, evidence in model.evidence.items()}
    if not samples:
        yield from repeat({})
    for _ in range(model.rule_count):
        own = {name: next(sample) for name, sample in samples.items()}
        entry: Entry = {name: own.pop(name) for name in ("development", "holdout") if name in own}
        yield entry | {"samples": own} if own else entry


def _sample(evidence: Evidence) -> Iterator[Entry]:
    for rule, rows in enumerate(evidence.covered.tolist()):
        entry: Entry = {"rows": rows}
        if evidence.counts is not None:
            entry["classes"] = evidence.counts[rule].tolist()
        if evidence.moments is not None and rows:
            entry["mean"], entry["sd"] = evidence.moments[rule].tolist()
        yield entry
