"""The passes, in the order in which they run. Each maps a Program to one with the same answers."""

from dataclasses import replace

from treecompile.lower.passes.layout import join_arms, lay_out, limit_nesting
from treecompile.lower.passes.trees import drop_unreachable, merge_branches, order_branches
from treecompile.lower.program import Backend, Pass, Program

# Lowering runs these, once for all outputs.
FIRST_PASSES: tuple[Pass, ...] = (drop_unreachable, merge_branches, order_branches, lay_out)
