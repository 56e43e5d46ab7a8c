"""The one builder of trees, and its check of each split."""

import pytest

from treecompile.ir.builder import BadSplit, build_tree
from treecompile.ir.conditions import Ranges

LOW, HIGH = Ranges.span("x", None, 1, missing=True), Ranges.span("x", 1, None)
MIDDLE, TOP = Ranges.span("x", 1, 2), Ranges.span("x", 2, None)


def built(lower_split, **options):
    splits = {"root": [(LOW, "low"), (HIGH, "high")], "high": lower_split}
    return build_tree("root", lambda node: splits.get(node, []), **options)


def test_nodes_and_leaves_come_in_preorder():
    tree, leaves = built([(LOW, "a"), (MIDDLE, "b"), (TOP, "c")])
    assert tree.depth.tolist() == [0, 1, 1, 2, 2, 2]
    assert tree.edges == (LOW, HIGH, LOW, MIDDLE, TOP)
    assert leaves == ["low", "a", "b", "c"]


@pytest.mark.parametrize(
    ("tests", "problem", "values"),
    [
        ([HIGH], "two or more branches", None),
        ([LOW, Ranges.span("y", 1, None)], "all on one column", None),
        ([LOW, HIGH, TOP], "two branches", TOP),
        ([MIDDLE, TOP], "no branch", LOW),
    ],
)
def test_a_split_must_share_out_a_column(tests, problem, values):
    with pytest.raises(BadSplit, match=problem) as raised:
        built([(test, "leaf") for test in tests])
    assert (raised.value.node, raised.value.values) == (3, values)


def test_unchecked_branches_may_leave_out_what_cannot_reach_them():
    assert built([(MIDDLE, "b"), (TOP, "c")], check=False)[1] == ["low", "b", "c"]
