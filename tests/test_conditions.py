"""The algebra against membership of sample values."""

import math

from hypothesis import given
from hypothesis import strategies as st

from treecompile.ir.boxes import part_outside
from treecompile.ir.conditions import Categories, Ranges, below, bounds, overlap, union

MARKS = [-1.5, below(0.0), 0.0, 1.0, below(2.0), 2.0, 1e300]
NUMBERS = [None, -math.inf, math.inf, *MARKS, *(math.nextafter(m, math.inf) for m in MARKS)]
TEXTS = [None, "a", "b", "c", "unseen"]

ranges = st.builds(
    Ranges,
    st.just("x"),
    st.sets(st.sampled_from(MARKS)).map(sorted).map(tuple),
    st.booleans(),
    st.booleans(),
)
categories = st.builds(
    Categories, st.just("t"), st.frozensets(st.sampled_from("abc")), st.booleans(), st.booleans()
)


def members(condition):
    return {
        value for value in (NUMBERS if condition.column == "x" else TEXTS) if value in condition
    }


@given(st.tuples(ranges, ranges) | st.tuples(categories, categories))
def test_operators_act_on_members(pair):
    a, b = pair
    assert members(a & b) == members(a) & members(b)
    assert members(a | b) == members(a) | members(b)
    assert members(a & ~b) == members(a) - members(b)
    assert bool(a) == bool(members(a))
    assert (a == b) == (members(a) == members(b))


@given(st.lists(ranges, min_size=1, max_size=5) | st.lists(categories, min_size=1, max_size=5))
def test_union_and_overlap_of_many(conditions):
    everyone = [value for condition in conditions for value in members(condition)]
    assert members(union(conditions)) == set(everyone)
    assert (overlap(conditions) is None) == (len(everyone) == len(set(everyone)))


@given(
    st.lists(
        st.fixed_dictionaries({}, optional={"x": ranges, "t": categories}), min_size=1, max_size=5
    )
)
def test_part_outside_finds_a_row_whenever_one_exists(boxes):
    def rows(box):
        return {
            (x, t)
            for x in NUMBERS
            for t in TEXTS
            if x in box.get("x", NUMBERS) and t in box.get("t", TEXTS)
        }

    free = rows(boxes[0]).difference(*map(rows, boxes[1:]))
    part = part_outside(boxes[0], boxes[1:])
    assert bool(free) == (part is not None)
    assert part is None or set() < rows(part) <= free


def test_a_bound_is_spelled_the_short_way():
    assert bounds((below(0.3), 35.0)) == [(">=", 0.3), ("<=", 35.0)]
    assert bounds((20.0, below(0.0))) == [(">", 20.0), ("<", 0.0)]
