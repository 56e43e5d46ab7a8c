"""Passes over a program's named values."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from msgspec.structs import replace as changed

from treecompile.ir.curves import EXP_LIMIT
from treecompile.ir.simplify import merged
from treecompile.lower.curves import Named
from treecompile.lower.head import STAGED, SUMS, TOP, item
from treecompile.lower.passes.layout import tree_steps
from treecompile.lower.program import (
    Addend,
    Choice,
    Constant,
    Expression,
    Operation,
    Program,
    TreeSum,
    Variable,
    parts,
    with_parts,
)


def drop_clamps(program: Program) -> Program:
    """Where no score can be large, EXP cannot overflow, and needs no guards. A curve's can."""
    if any(own.source.reach >= EXP_LIMIT / 2 or own.source.head.parts for own in program.sums()):
        return program

    def unguarded(part: Expression) -> Expression:
        match part:
            case Operation("clamp", (value, _, _)) | Operation("-", (value, Variable(TOP.name))):
                return value
        return part

    return program.rewritten(unguarded).only(program.outputs)


def choose_by_place(program: Program) -> Program:
    """Where scores cannot be kept, comparing each with the greatest would add it up again."""
    top = program.values.get(TOP.name)

    def by_place(part: Expression) -> Expression:
        if not isinstance(part, Choice) or part.subject != TOP or not isinstance(top, Operation):
            return part
        arms = tuple((Constant(place), label) for place, (_, label) in enumerate(part.arms, 1))
        return Choice(arms, part.otherwise, Operation("place of max", top.operands))

    return program.rewritten(by_place).only(program.outputs)


def split_sums(program: Program) -> Program:
    """A sum of many scores becomes several sums, each as wide as the backend can carry."""
    whole = program.values.get(SUMS.name)
    if not isinstance(whole, TreeSum) or whole.width == 1:
        return program
    scores, width = range(whole.width), sum_width(program, whole)
    sums: Named = {}
    items = []
    for own in (scores[first : first + width] for first in scores[::width]):
        name = f"sum_{own.start + 1}"
        sums[name] = some_scores(whole, own, name)
        items += [item(Variable(name), at, len(own)) for at in range(len(own))]

    def from_its_own_sum(part: Expression) -> Expression:
        match part:
            case Operation("item", (Variable(SUMS.name), Constant(index))):
                return items[int(index)]
        return part

    program = program.rewritten(from_its_own_sum)
    return replace(program, values={**sums, **program.values}).only(program.outputs)


def sum_width(program: Program, whole: TreeSum) -> int:
    return program.backend.sum_width if whole.source.adds_to_every_score else 1


def some_scores(whole: TreeSum, scores: range, name: str) -> TreeSum:
    """The sum for these scores alone, without the trees that add nothing to them."""

    def narrowed(addend: Addend) -> Addend | None:
        decision = addend.decision
        own = slice(max(0, scores.start - addend.first), max(0, scores.stop - addend.first))
        results = [adds[own] for adds in decision.results]
        if not any(map(any, results)):
            return None
        shape, steps = decision.shape, decision.steps
        if len(set(results)) < len(set(decision.results)):
            shape = merged(shape, results)
            steps = steps if shape is decision.shape else tree_steps(shape)
        decision = changed(decision, shape=shape, results=results, steps=steps)
        return Addend(addend.number, 0, decision)

    groups = tuple(tuple(filter(None, map(narrowed, group))) for group in whole.groups)
    start = Constant(whole.source.base[scores.start : scores.stop])
    return TreeSum(name, len(scores), start, groups, whole.source)


def inline_formulas(program: Program) -> Program:
    """Only a value that adds up trees or ranks reasons, or a stage of a head with parts, is worth
    keeping, and then only if the backend can."""
    if not program.backend.keeps_values and not program.backend.binds_values:
        return _inlined(program, program.values.keys())
    has_parts = any(own.source.head.parts for own in program.sums())
    costly = {
        name
        for name, value in program.values.items()
        if any(map(_is_costly, parts(value))) or (has_parts and name.startswith(STAGED))
    }
    return _inlined(program, program.values.keys() - costly)


def _is_costly(part: Expression) -> bool:
    is_rank = isinstance(part, Operation) and part.operator == "strongest"
    return is_rank or isinstance(part, TreeSum)


def inline_single_uses(program: Program) -> Program:
    """The subject of a choice is compared with each arm, so it keeps its name."""
    uses = Counter(part.name for part in program.parts() if isinstance(part, Variable))
    return _inlined(program, {name for name in program.values if uses[name] == 1} - {TOP.name})


def _inlined(program: Program, names: Collection[str]) -> Program:
    """With each of these values written out where it is used."""
    values: Named = {}

    def written_out(part: Expression) -> Expression:
        if isinstance(part, Variable) and part.name in names:
            return values[part.name]
        return with_parts(part, written_out)

    for name, value in program.values.items():
        values[name] = written_out(value)
    outputs = {name: written_out(output) for name, output in program.outputs.items()}
    kept = {name: value for name, value in values.items() if name not in names}
    return replace(program, values=kept, outputs=outputs)
