"""Where `guided` cannot stand in for `cart`, and where it is likely to do better."""

from treecompile.errors import log
from treecompile.learn.grown import Grown
from treecompile.learn.options import Options
from treecompile.learn.sample import Sample
from treecompile.learn.search.split import LEAF

_FEWEST_ROWS, _MOST_ROWS = 200, 10_000
_FEW_RULES, _MOST_ROWS_FOR_FEW = 16, 2_000  # a few large leaves are well fed sooner
_FEWEST_COLUMNS = 4
_CLEAN = 0.05  # of a single rule's squared error


def unsuited(options: Options) -> list[str]:
    """The options in force that `guided` could not obey."""
    applies = {
        f"criterion {options.criterion}": options.criterion not in ("gini", "sse"),
        f"branching {options.branching}": options.branching != "binary",
        f"prune {options.prune}": options.prune != "cost-complexity",
        "min_gain": options.min_gain > 0,
        "min_cv": options.min_cv > 0,
        "rebin": options.rebin,
    }
    return [what for what, is_set in applies.items() if is_set]


def point_to_guided(grown: Grown, sample: Sample) -> None:
    """A teacher helps where there is a signal, noise around it, and too few rows to part them."""
    options = sample.options
    if options.algorithm != "cart" or unsuited(options) or grown.leaf_count() < 2:
        return
    most_rows = _MOST_ROWS_FOR_FEW if 0 < options.max_rules < _FEW_RULES else _MOST_ROWS
    if not _FEWEST_ROWS <= len(sample.y) <= most_rows or len(sample.features) < _FEWEST_COLUMNS:
        return
    grown = grown.compacted()
    loss = grown.loss(grown.stats)
    if loss[grown.column == LEAF].sum() > _CLEAN * loss[0]:
        log.warning("On a table like this, algorithm guided often gives rules that predict better.")
