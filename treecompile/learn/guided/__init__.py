"""A tree grown on the scores of a boosted teacher, with every figure taken from real rows.

A small node has too few rows to show its best split. The teacher pools what all rows say, and
scores as many made-up rows as the search can use.
"""

import numpy as np

from treecompile.errors import TreecompileError, log
from treecompile.learn.grown import Grown
from treecompile.learn.guided.advice import unsuited
from treecompile.learn.guided.pupil import best_pupil
from treecompile.learn.guided.rows import thinned, with_made_up_rows
from treecompile.learn.guided.teacher import boosted
from treecompile.learn.in_memory import MemoryGrower
from treecompile.learn.prune.folds import Fold


def guided(grower: MemoryGrower) -> tuple[Grown, list[Fold]]:
    """There are no folds: the teacher has seen every row, so none can test its pupil."""
    if wrong := " or ".join(unsuited(grower.options)):
        raise TreecompileError(f"Algorithm guided does not take {wrong}. Omit that, or use cart.")
    if len(grower.sample.y) < 2:
        return grower.grow(0), []
    random = np.random.default_rng(grower.options.seed)
    known = thinned(grower, random)
    log.info("Boosting the teacher")
    teacher = boosted(known, random)
    log.info("Growing the tree on the teacher's scores")
    has_many_levels = grower.splitter.tasks["rare"] > 0
    lesson = with_made_up_rows(known, teacher.importance, has_many_levels, random)
    return best_pupil(grower, teacher, lesson, random), []
