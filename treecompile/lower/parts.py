"""Cutting a long decision into functions, of which each may end by calling another.

The JVM refuses a method of 64 KB, and compiles none of over 8,000 bytes. Other compilers grow slow.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from msgspec.structs import replace as changed

from treecompile.errors import TreecompileError
from treecompile.lower.program import Decision, Expression, Operation, Step, Steps, any_of

T = TypeVar("T")


class Measure(NamedTuple):
    """How large code is. A step counts as one more than its test."""

    of_test: Callable[[Expression], int]
    largest_part: int
    largest_test: int
    of_call: int


def _comparisons(test: Expression) -> int:
    match test:
        case Operation("and" | "or" | "not", tests):
            return sum(map(_comparisons, tests))
        case Operation("< <" | "< <=" | "<= <" | "<= <="):
            return 2
    return 1


_IN_COMPARISONS = Measure(_comparisons, largest_part=400, largest_test=2_000, of_call=1)


@dataclass
class _Tail:
    """The end of a block, with its last step first."""

    steps: list[Step] = field(default_factory=list)
    size: int = 0


def in_parts(decision: Decision, measure: Measure = _IN_COMPARISONS) -> list[Steps]:
    """The last part is the entry. The result `len(decision.results) + n` calls part `n`."""
    parts: list[Steps] = []
    largest, call = measure.largest_part, measure.of_call

    def moved_out(tail: _Tail) -> int:
        depth = tail.steps[0].depth
        parts.append(tuple(changed(step, depth=step.depth - depth) for step in tail.steps[::-1]))
        return len(decision.results) + len(parts) - 1

    tails: dict[int, _Tail] = {}  # by depth
    steps = [short for whole in decision.steps for short in _shortened(whole, measure)]
    for step in reversed(steps):
        tail, block = tails.setdefault(step.depth, _Tail()), tails.pop(step.depth + 1, _Tail())
        size = 1 + _size(step, measure)
        if block.size > tail.size and tail.size + block.size + size > largest:
            step, block = changed(step, result=moved_out(block)), _Tail(size=call - 1)
        if tail.size > call and tail.size + block.size + size > largest:
            tail = tails[step.depth] = _Tail([Step(step.depth, None, moved_out(tail))], call)
        tail.steps += [*block.steps, step]
        tail.size += block.size + size
    moved_out(tails[0])
    return parts


def with_short_blocks(steps: Steps, most_arms: int, measure: Measure) -> Steps:
    """In a longer block, a row is first asked whether any test of a run holds, and then which."""

    def size_of(arm: list[Step]) -> int:
        """In the test of its run, an arm also takes an OR."""
        return 2 + _size(arm[0], measure)

    def flat(arms: list[list[Step]]) -> list[Step]:
        if len(arms) > most_arms:
            runs = in_runs(arms[:-1], size_of, measure.largest_part)
            arms = [*map(_under_one_test, runs), arms[-1]]
        return [step for arm in arms for step in arm]

    blocks: dict[int, list[list[Step]]] = {}  # by depth, each with its last arm first
    for step in reversed(steps):
        inner = flat(blocks.pop(step.depth + 1, [])[::-1])
        blocks.setdefault(step.depth, []).append([step, *inner])
    return tuple(flat(blocks[0][::-1]))


def in_runs(items: Sequence[T], size_of: Callable[[T], int], largest: int) -> list[list[T]]:
    """The items in order, in runs of at most that size. A larger item is a run by itself."""
    runs: list[list[T]] = []
    size = 0
    for item in items:
        if not runs or size + size_of(item) > largest:
            runs.append([])
            size = 0
        runs[-1].append(item)
        size += size_of(item)
    return runs


def _under_one_test(arms: list[list[Step]]) -> list[Step]:
    """The arms as a block that opens if any of their tests holds. The last then needs no test."""
    if len(arms) == 1:
        return arms[0]
    *others, (last, *its_block) = arms
    opening = Step(last.depth, any_of([arm[0].when for arm in arms if arm[0].when]), None)
    tested = [changed(step, depth=step.depth + 1) for arm in others for step in arm]
    return [opening, *tested, *(its_block or [changed(last, depth=last.depth + 1, when=None)])]


def _shortened(step: Step, measure: Measure) -> Iterator[Step]:
    """A rule with very many alternatives becomes a step for each."""
    size = _size(step, measure)
    match step.when:
        case Operation("or", tests) if size > measure.largest_part and step.result is not None:
            half = len(tests) // 2
            for some in (tests[:half], tests[half:]):
                yield from _shortened(changed(step, when=any_of(some)), measure)
        case _ if size > measure.largest_test:
            raise TreecompileError(
                f"One test of this model makes {size:,} comparisons, and code in this language "
                f"can hold {measure.largest_test:,}."
            )
        case _:
            yield step


def _size(step: Step, measure: Measure) -> int:
    return 0 if step.when is None else measure.of_test(step.when)
