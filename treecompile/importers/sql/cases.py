"""A CASE expression as a policy: a tree if each WHEN tests one column, and else a rule list."""

import difflib
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import sqlglot
from msgspec.structs import replace as changed
from sqlglot import exp

from treecompile.data.categories import loose
from treecompile.emit.sql.dialect import Dialect
from treecompile.emit.sql.dialects import find_dialect
from treecompile.emit.sql.recursion import room_to_recurse
from treecompile.errors import TreecompileError, log, some, unknown
from treecompile.importers.sql.formulas import Formulas
from treecompile.importers.sql.predicates import MOST_BOXES, Predicates, any_of
from treecompile.importers.sql.sources import Sources
from treecompile.importers.sql.values import NotConstant, constant, refusal
from treecompile.ir.bodies import Policy, Rule
from treecompile.ir.boxes import Box, narrowed
from treecompile.ir.builder import build_tree
from treecompile.ir.conditions import Categories, Condition
from treecompile.ir.model import RuleSet
from treecompile.ir.reading import FROM_TEXT
from treecompile.ir.schema import Column, Label, one_kind
from treecompile.ir.spelling import one_of
from treecompile.ir.tree import Tree

MOST_CHARACTERS = 5_000_000


class _Step(NamedTuple):
    depth: int
    when: list[Box] | None  # None for ELSE
    then: Any  # a CASE opens a block


def parse(text: str, dialect: str) -> Any:
    if len(text) > MOST_CHARACTERS:
        raise TreecompileError(f"The limit for SQL to read is {MOST_CHARACTERS:,} characters.")
    try:
        statements = [each for each in sqlglot.parse(text, read=dialect) if each]
    except Exception as error:  # noqa: BLE001 (on odd input sqlglot raises more than its own errors)
        if "recursion" in str(error).lower():
            raise RecursionError from None
        problem, place = str(error).partition("\n")[0], ""
        if causes := getattr(error, "errors", None):
            problem = causes[0]["description"]
            if line := causes[0].get("line"):
                place = f" at line {line}, near `{causes[0]['highlight']}`"
        raise TreecompileError(f"The SQL does not parse{place}: {problem[:120]}.") from None
    if len(statements) != 1:
        raise TreecompileError(f"Give one SQL expression, not {len(statements)}.")
    return statements[0]


@room_to_recurse()
def read_condition(text: str, model: RuleSet) -> tuple[list[Box], dict[str, Column]]:
    """The rows that meet it, and the columns with any new ones."""
    columns, tree = model.columns, parse(text, "duckdb")
    if isinstance(tree, exp.Command):  # it begins with a column such as `load` or `show`
        tree = parse(f"({text})", "duckdb")
    formulas = Formulas(find_dialect("duckdb"), dict(columns), text, is_ours=True)
    predicates = Predicates(formulas, model.categories)
    tree = Sources(predicates.dialect, tree).inlined(tree)
    predicates.learn_types(tree)
    boxes = predicates.boxes(tree)
    stored = {name for name, column in predicates.columns.items() if not column.formula}
    for name in sorted(stored - columns.keys()):
        if difflib.get_close_matches(name.lower(), map(str.lower, columns), cutoff=0.8):
            raise unknown("column", name, columns)
        log.warning("%r is a new column, which every table to be scored will need.", name)
        if any(column.reading.takes_text for column in columns.values()):
            predicates.columns[name] = changed(predicates.columns[name], reading=FROM_TEXT)
    for test in (test for box in boxes for test in box.values() if isinstance(test, Categories)):
        _check_categories(predicates.columns[test.column], test)
    return boxes, predicates.columns


def _check_categories(column: Column, test: Categories) -> None:
    """A known category that is mistyped would never match, and the override never apply."""
    alike = {loose(str(level)): level for level in column.levels}
    if not alike:
        return
    for level in sorted(test.levels.difference(column.levels)):
        if loose(level) in alike and not column.reading.exact:
            raise TreecompileError(
                f"The data had no {level!r} in {column.name!r}. Write {alike[loose(level)]!r}, "
                f"or if it is new, first run edit --exact {column.name!r}."
            )
        log.warning("The data had no %r in %r, only %s.", level, column.name, some(column.levels))


@room_to_recurse()
def read_case(
    text: str, dialect: str, columns: Mapping[str, Column], output: str = "prediction"
) -> tuple[Policy, dict[str, Column], str]:
    """The policy, its columns, and its name. Of a SELECT, it is `output` or else the only CASE."""
    predicates = Predicates(Formulas(find_dialect(dialect), dict(columns), text, False), {})
    root = parse(text, predicates.dialect.name)
    select, sources = None, Sources(predicates.dialect, root)
    if isinstance(root, exp.Select):
        select = root
        named = [each for each in root.expressions if each.alias.lower() == output]
        cases = named or [each for each in root.expressions if _is_case(each.unalias())]
        if len(cases) != 1:
            raise TreecompileError(f"The SELECT has {len(cases)} CASE columns. Give just one.")
        root = cases[0]
    name, root = root.alias or output, sources.inlined(root.unalias(), select)
    for case in [case for case in root.find_all(exp.Case) if case.this]:  # CASE x WHEN 1
        for arm in case.args["ifs"]:
            arm.set("this", exp.EQ(this=case.this.copy(), expression=arm.this))
    predicates.learn_types(root)
    steps = _steps(root, predicates)
    outcomes = [step.then for step in steps if not _is_case(step.then)]
    if not one_kind([each for each in outcomes if each is not None]):
        raise TreecompileError("The CASE mixes text, numbers or booleans in its results.")
    rules = tuple(Rule(f"R{number}", then) for number, then in enumerate(outcomes, 1))
    if all(len(s.when) == 1 == len(s.when[0]) for s in steps if s.when is not None):
        return Policy((), _as_tree(steps), rules), predicates.columns, name
    return _as_list(steps, rules, predicates.columns), predicates.columns, name


def _is_case(node: exp.Expression) -> bool:
    return isinstance(node, exp.Expression) and isinstance(node.unnest(), exp.Case | exp.If)


def _steps(root: exp.Expression, predicates: Predicates) -> list[_Step]:
    steps: list[_Step] = []
    pending: list[tuple[int, Any, Any]] = [(0, None, root)]
    while pending:
        depth, test, result = pending.pop()
        when = None if test is None else predicates.boxes(test)
        if not _is_case(result):
            steps.append(_Step(depth, when, _outcome(result, predicates.dialect)))
            continue
        if when is not None:  # an ELSE CASE just continues
            steps.append(_Step(depth, when, result))
            depth += 1
        case = result.unnest()
        if isinstance(case, exp.If):
            arms, default = [case], case.args.get("false")
        else:
            arms, default = case.args["ifs"], case.args.get("default")
        pending.append((depth, None, default or exp.Null()))
        pending += [(depth, arm.this, arm.args["true"]) for arm in reversed(arms)]
    return steps


def _outcome(node: exp.Expression, dialect: Dialect) -> Label | None:
    with suppress(NotConstant):
        value = constant(node)
        is_finite = not isinstance(value, float) or math.isfinite(value)
        if isinstance(value, Label | None) and is_finite:
            return value
    raise refusal(node, "a result must be text, a number, a boolean or NULL", dialect)


def _as_tree(steps: list[_Step]) -> Tree:
    """Each WHEN splits what is left of its block. Its complement takes NULL, as ELSE does."""
    ahead = iter(steps)  # which are in preorder

    def branches(is_result: bool) -> list[tuple[Condition, bool]]:
        if is_result:
            return []
        step = next(ahead)
        if step.when is None:
            return []
        (test,) = step.when[0].values()
        return [(test, not _is_case(step.then)), (~test, False)]

    return build_tree(False, branches)[0]


def _as_list(steps: list[_Step], rules: tuple[Rule, ...], columns: Mapping[str, Column]) -> Policy:
    if not columns:
        raise TreecompileError("The CASE tests no column.")
    never = one_of(next(iter(columns.values())), [])
    listed: list[tuple[Box, ...]] = []
    opened: list[list[Box]] = [[{}]]
    for depth, when, then in steps:
        boxes = opened[depth]
        if when is not None:
            if len(boxes) * len(when) > MOST_BOXES:
                raise TreecompileError(f"A nested WHEN has more than {MOST_BOXES:,} alternatives.")
            boxes = any_of([[narrowed(a, b.values()) for a in boxes for b in when]])
        if _is_case(then):
            opened[depth + 1 :] = [boxes]
        elif boxes:
            listed.append(tuple(box or {never.column: ~never} for box in boxes))
        else:
            listed.append(({never.column: never},))
    return Policy(tuple(listed[:-1]), Tree.single_leaf(), rules)
