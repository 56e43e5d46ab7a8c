"""Reading a rules file. `format.py` checks its shape, and this checks that it makes sense."""

import math
import re
from codecs import BOM_UTF8
from dataclasses import replace
from itertools import pairwise, repeat

import msgspec
import numpy as np

from treecompile.errors import TreecompileError, log, unknown
from treecompile.files import PathLike, read_bytes
from treecompile.ir import format as stored
from treecompile.ir.bodies import Ensemble, Policy, Rule
from treecompile.ir.boxes import Box, narrowed
from treecompile.ir.builder import BadSplit, from_preorder
from treecompile.ir.conditions import Condition
from treecompile.ir.faults import (
    check_columns,
    check_profile,
    check_summaries,
    check_target,
    fault,
    no_repeats,
)
from treecompile.ir.keys import check_blanks, check_spellings
from treecompile.ir.migrate import migrated
from treecompile.ir.model import Evidence, RuleSet, certain
from treecompile.ir.save import one_line
from treecompile.ir.schema import Column, Control, Target, one_kind
from treecompile.ir.spelling import from_data, to_data
from treecompile.ir.tree import Tree

Columns = dict[str, Column]
Leaves = list[tuple[str, stored.Conclusion]]  # each with its place in the file


class _Header(msgspec.Struct):
    format: int


def load(path: PathLike) -> RuleSet:
    content = read_bytes(path)
    try:
        return loads(content)
    except TreecompileError as error:
        raise TreecompileError(f"{path} is not a usable rules file: {error}.") from None


def holds_edits(path: PathLike) -> bool:
    """Whether a person has put work into this file, with `edit` or by hand."""
    content = read_bytes(path)
    try:
        file = _decode(content)
        bare = msgspec.structs.replace(
            file, data={}, cross_validation=None, groups=[], tradeoff=None
        )
        model = _model(bare)
    except TreecompileError:
        return b'"format"' in content
    named = [*file.columns, file.target]
    has_words = any(each.label or each.unit or each.value_names for each in named)
    directions = {column.name: column.direction for column in file.columns if column.direction}
    has_words |= directions != file.origin.get("directions", {})
    has_words |= str(file.target.event) != file.origin.get("event", "None")  # not from training
    has_words |= any(column.has_reason_words for column in file.columns)
    has_words |= any(rule.reason for rule in (*file.rules, *file.tree))
    has_additions = file.history or file.groups or file.data.keys() - {"development", "holdout"}
    is_changed = file.control != Control() or file.fingerprint != model.fingerprint
    return has_words or bool(has_additions) or is_changed


def loads(content: bytes) -> RuleSet:
    return _model(_decode(content))


def _model(file: stored.RulesFile) -> RuleSet:
    columns = {column.name: column for column in file.columns}
    no_repeats([column.name for column in file.columns], "$.columns")
    check_columns(columns)
    target = file.target
    check_target(target, is_sum=file.ensemble is not None)
    if (file.ensemble is None) != bool(file.rules or file.tree):
        raise fault("it needs 'rules' or a 'tree', or else an 'ensemble'", "$")
    total, history = file.ensemble, tuple(file.history)
    body, leaves = _ensemble(total, target, columns) if total else _policy(file, columns)
    model = RuleSet(target, columns, body, {}, file.origin, file.imitates, file.control, history)
    if not one_kind([outcome for outcome in model.outcomes if outcome is not None]):
        raise fault("the outcomes must be all text, all numbers or all booleans", "$.target")
    if not all(change.goal.adds_up() for change in history if change.goal):
        raise fault("a 'goal' does not fit its own decisions", "$.history")
    check_blanks(model)
    check_spellings(model)
    has_figures = file.data or file.cross_validation or file.groups or file.tradeoff
    if has_figures and file.fingerprint != model.fingerprint:
        log.warning("The rules were changed after they were measured: statistics dropped.")
        return model
    check_summaries(file, model)
    evidence = {name: _evidence(file, name, leaves) for name in file.data}
    if file.profile and file.current in evidence:
        check_profile(file.profile, model)
        evidence[file.current] = replace(evidence[file.current], profile=file.profile)
    return replace(
        model,
        evidence=evidence,
        current=file.current if file.current in file.data else next(iter(file.data), "development"),
        cross_validation=file.cross_validation,
        groupings=tuple(file.groups),
        tradeoff=file.tradeoff if _is_as_chosen(model) else None,
    )


def _is_as_chosen(model: RuleSet) -> bool:
    """A policy's bounds are outside its fingerprint, and may have been changed in the file."""
    return model.goal is not None and model.goal.bounds == model.target.bounds


def _decode(content: bytes) -> stored.RulesFile:
    content = content.removeprefix(BOM_UTF8)
    try:
        version = msgspec.json.decode(content, type=_Header).format
        if version > stored.VERSION:
            raise TreecompileError(f"it has format {version}, so it needs a newer treecompile")
        return migrated(msgspec.json.decode(content, type=stored.RulesFile))
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        message = str(error)
        if at := re.search(r"byte (\d+)", message):
            message = message.replace(at[0], f"line {len(content[: int(at[1]) + 1].splitlines())}")
        raise TreecompileError(" ".join(message.split())) from None


def _boxes(rule: stored.Listed, columns: Columns, index: int) -> tuple[Box, ...]:
    return tuple(
        narrowed({}, [_condition(test, columns, "$.rules", index) for test in own])
        for own in (rule.when, *rule.alternatives)
    )


def _condition(test: stored.Test, columns: Columns, place: str, index: int) -> Condition:
    try:
        if test.column not in columns:
            raise unknown("column", test.column, columns)
        return from_data(test, columns[test.column])
    except TreecompileError as error:
        raise fault(error, f"{place}[{index}]") from None


def _policy(file: stored.RulesFile, columns: Columns) -> tuple[Policy, Leaves]:
    leaves: Leaves = [(f"$.rules[{index}]", rule) for index, rule in enumerate(file.rules)]
    listed = [_boxes(rule, columns, index) for index, rule in enumerate(file.rules)]
    if file.tree:
        tree = _tree(file.tree, columns, "$.tree")
        leaves += [(f"$.tree[{leaf}]", file.tree[leaf]) for leaf in tree.leaves]
    else:
        tree = Tree.single_leaf()
        if listed[-1] == ({},):
            listed.pop()
        else:
            leaves.append(("$.rules", stored.Conclusion(id="gap", then=None)))
    for (place, _), boxes in zip(leaves, listed, strict=False):
        if not all(boxes):
            raise fault("only the last rule may have no conditions", place)
    numbered = enumerate(leaves, 1)
    rules = tuple(_rule(leaf, number, file.target, place) for number, (place, leaf) in numbered)
    no_repeats([rule.id for rule in rules], "id")
    if not any(rule.probabilities for rule in rules):
        rules = certain(rules, file.target)
    elif not all(rule.probabilities for rule in rules[len(listed) :]):
        raise fault("if any rule has 'probabilities', every leaf needs them", leaves[-1][0])
    return Policy(tuple(listed), tree, rules), leaves


def _rule(leaf: stored.Conclusion, number: int, target: Target, place: str) -> Rule:
    name, then, classes = (leaf.id or f"R{number}").strip(), leaf.then, target.classes
    if then is msgspec.UNSET:
        raise fault("a rule needs 'then'", place)
    if not classes:
        if isinstance(then, str | bool) or abs(then or 0) > 1e308 or leaf.probabilities:
            raise fault("the target has no 'classes', so a rule gives just a number", place)
        return Rule(name, None if then is None else float(then), (), leaf.reason)
    outcomes, shares = (*target.decisions, *classes, None), leaf.probabilities or ()
    if then not in outcomes:
        raise fault(unknown("class", then, outcomes[:-1]), place)
    if shares and (len(shares) != len(classes) or not math.isclose(sum(shares), 1, abs_tol=1e-6)):
        raise fault("'probabilities' must have one for each class, and add up to 1", place)
    return Rule(name, outcomes[outcomes.index(then)], tuple(shares), leaf.reason)


def _tree(nodes: list[stored.Node], columns: Columns, place: str) -> Tree:
    if nodes[0].depth or nodes[0].when:
        raise fault("the root must have depth 0 and no 'when'", f"{place}[0]")
    edges = []
    for index, (before, node) in enumerate(pairwise(nodes), 1):
        if node.when is None or not 1 <= node.depth <= before.depth + 1:
            raise fault("a node needs 'when', and a parent one level up", f"{place}[{index}]")
        if node.depth > before.depth and (before.then is not msgspec.UNSET or before.add):
            raise fault("only a leaf may have an outcome", f"{place}[{index - 1}]")
        edges.append(_condition(node.when, columns, place, index))
    try:
        return from_preorder([node.depth for node in nodes], edges)
    except BadSplit as error:
        problem = str(error)
        if values := error.values:
            problem = f"{one_line(to_data(values, columns[values.column]))} {problem}"
        raise fault(problem, f"{place}[{error.node}]") from None


def _ensemble(total: stored.Sum, target: Target, columns: Columns) -> tuple[Ensemble, Leaves]:
    scores, head = len(total.base), total.head()
    if not head.fits(scores, len(target.classes)):
        keys = "'parts'" if head.parts else "'threshold'" if head.threshold else "'link'"
        raise fault(f"'base' and {keys} do not fit the target's classes", "$.ensemble")
    trees, values = [], []
    leaves: Leaves = []
    for index, member in enumerate(total.trees):
        place = f"$.ensemble.trees[{index}].tree"
        trees.append(_tree(member.tree, columns, place))
        own = [member.tree[leaf] for leaf in trees[-1].leaves]
        adds = [leaf.add or () for leaf in own]
        if len(set(map(len, adds))) > 1 or not 0 < len(adds[0]) <= scores - member.score:
            raise fault("every leaf must 'add' to the same scores of 'base'", place)
        if member.weights is not None and len(member.weights) != len(own):
            raise fault("'weights' needs one for each leaf", place.removesuffix(".tree"))
        values.append(np.array(adds, np.float64))
        leaves += zip(repeat(place), own)
    first_score = tuple(member.score for member in total.trees)
    are_weighed = all(member.weights for member in total.trees)
    weights = tuple(np.array(member.weights) for member in total.trees if are_weighed)
    ensemble = Ensemble(tuple(trees), tuple(values), first_score, tuple(total.base), head, weights)
    return ensemble, leaves


def _evidence(file: stored.RulesFile, sample: str, leaves: Leaves) -> Evidence:
    source, classes = file.data[sample], len(file.target.classes)
    stated = [leaf.figures_in(sample) for _, leaf in leaves]
    found = [*filter(None, stated)]
    by_class = any(figures.classes for figures in found)
    for (place, _), figures in zip(leaves, stated, strict=True):
        counts = figures.classes if figures and figures.classes else []
        if not figures or (by_class and (len(counts), sum(counts)) != (classes, figures.rows)):
            raise fault(f"the {sample} statistics are absent or do not add up", place)
    if sum(figures.rows for figures in found) % source.rows:
        raise fault("the rules' rows do not add up to this", f"$.data.{sample}.rows")
    has_moments = not classes and any(figures.mean is not None for figures in found)
    covered = np.array([figures.rows for figures in found], np.int64)
    class_counts = np.array([f.classes for f in found], np.int64) if by_class else None
    moments = np.array([(f.mean, f.sd) for f in found], np.float64) if has_moments else None
    return Evidence(source.name, source.rows, covered, class_counts, moments, source.scores)
