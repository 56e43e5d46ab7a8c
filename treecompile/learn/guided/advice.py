"""Where `guided` cannot stand in for `cart`, and where it is likely to do better."""

from treecompile.errors import log
from treecompile.ir.model import RuleSet
from treecompile.learn.options import Options
from treecompile.rules.figures import error_sums, squared_errors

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


def point_to_guided(model: RuleSet, options: Options) -> None:
    """A teacher helps where there is a signal, noise around it, and too few rows to part them."""
    evidence, options = model.evidence["development"], options.for_task(not model.target.classes)
    if options.algorithm != "cart" or unsuited(options) or model.rule_count < 2:
        return
    most_rows = _MOST_ROWS_FOR_FEW if 0 < options.max_rules < _FEW_RULES else _MOST_ROWS
    if not _FEWEST_ROWS <= evidence.rows <= most_rows or len(model.columns) < _FEWEST_COLUMNS:
        return
    sums = error_sums(evidence)
    if squared_errors(sums).sum() > _CLEAN * squared_errors(sums.sum(0, keepdims=True))[0]:
        log.warning("On a table like this, algorithm guided often gives rules that predict better.")
