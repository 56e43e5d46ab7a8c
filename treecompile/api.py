"""The ways to get a model. Heavy libraries are imported by the first call that needs them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from treecompile.errors import TreecompileError, log
from treecompile.files import PathLike
from treecompile.importers.registry import DECISION_TABLE, Stated
from treecompile.ir.load import load as load_rules
from treecompile.ir.schema import Label
from treecompile.keywords import (
    Algorithm,
    Binning,
    Branching,
    Columns,
    Criterion,
    Prune,
    Task,
    Way,
    given,
    with_spelling_help,
)
from treecompile.model import Model
from treecompile.remote import in_database

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

    from treecompile.review.diff import Difference


@with_spelling_help
def train(
    data: Any = None,
    target: str | ArrayLike = "",
    *,
    db: Any = None,
    table: str | None = None,
    sample: int | Literal["all"] | None = None,
    algorithm: Algorithm = "cart",
    criterion: Criterion | None = None,
    branching: Branching | None = None,
    prune: Prune | None = None,
    task: Task | None = None,
    max_rules: int | None = None,
    max_depth: int | None = None,
    min_leaf: int | None = None,
    min_split: int = 2,
    min_gain: float = 0,
    min_cv: float = 0,
    bins: int | None = None,
    binning: Binning | None = None,
    rebin: bool = False,
    exclude: Columns = (),
    categorical: Columns = (),
    exact: Columns = (),
    ordinal: Mapping[str, Sequence[Any]] | None = None,
    special: Mapping[str, Sequence[float]] | None = None,
    derive: Mapping[str, str] | None = None,
    weights: str | ArrayLike | None = None,
    directions: Mapping[str, Way] | None = None,
    event: Label | None = None,
    holdout: float = 0,
    cross_validate: bool = False,
    seed: int = 0,
) -> Model:
    """Learn a tree from a DataFrame or a file. `docs/training.md` explains the options.

    `target` is the name of a column or, as in `train(X, y)`, a value for each row.

    Given `db` and `table` instead, it learns from a `sample` of rows and measures the rules on all
    of them. With `sample="all"`, the database counts every row for the tree, and none leaves it.
    """
    options = given(locals(), "data", "target", "db", "table", "sample")
    if in_database(data, db, table):
        if sample == "all":
            from treecompile.remote.grow.training import grow_there

            return Model(grow_there(db, table or "", _named(target), options))
        from treecompile.remote.train import train_there

        return Model(train_there(db, table or "", _named(target), sample, options))
    from treecompile.learn.train import train, train_on_arrays

    if _is_name(target):
        return Model(train(data, str(target), options)[0])
    return Model(train_on_arrays(data, target, options))


def _is_name(target: object) -> bool:
    return isinstance(target, str) or not hasattr(target, "__len__")


def _named(target: object) -> str:
    if not _is_name(target):
        raise TreecompileError("Give the target as the name of one of the table's columns.")
    return str(target)


def from_model(
    source: Any,
    data: Any = None,
    target: str | None = None,
    classes: Sequence[Label] | None = None,
    allow_pickle: bool = False,
    *,
    columns: Sequence[str] | None = None,
    missing: float | None = None,
) -> Model:
    """Compile another library's model, or its file or folder, and check the result.

    It may be from scikit-learn, XGBoost, LightGBM, CatBoost, Spark ML or MLflow.

    `classes` names the numbered classes of a saved booster, and `columns` the columns of a model
    that was fitted on an array, in order. `missing` is the number that XGBoost took for missing:
    0 if it was fitted on a sparse matrix, and NaN if there is none.
    """
    from treecompile.importers.checking import checked_import

    stated = Stated(classes, columns, missing, allow_pickle)
    return Model(checked_import(source, data, target, stated).model)


def from_sql(
    text: str,
    dialect: str = "postgres",
    data: Any = None,
    target: str | None = None,
    *,
    column: str | None = None,
) -> Model:
    """Read a CASE expression or a file of SQL, with SQL's own treatment of NULL.

    `column` names the one to import, where the SQL works out several.
    """
    from treecompile.importers.sql.importing import from_sql

    return Model(from_sql(text, dialect, data, target, column).model)


def from_table(
    path: PathLike, data: Any = None, target: str | None = None, *, new_decision: bool = False
) -> Model:
    """Read the decision table of a workbook that `export` wrote, edited or not.

    Gaps, overlaps and rows that no case can reach are logged as warnings, with their cells.
    An outcome that looks like a known one, mistyped, is refused unless `new_decision` is set.
    """
    result = DECISION_TABLE.read(path, data, target, Stated(new_decision=new_decision))
    for problem in result.problems:
        log.warning("%s", problem)
    return Model(result.model)


def diff(old: Model, new: Model, data: Any = None) -> Difference:
    """Compare two models by their outcomes: on every possible row, and on `data`."""
    from treecompile.review.diff import diff

    return diff(old.ruleset, new.ruleset, data)


@with_spelling_help
def splits(
    data: Any = None,
    target: str = "",
    *,
    db: Any = None,
    table: str | None = None,
    criterion: Criterion | None = None,
    branching: Branching | None = None,
    task: Task | None = None,
    bins: int | None = None,
    binning: Binning | None = None,
    exclude: Columns = (),
    categorical: Columns = (),
    exact: Columns = (),
    ordinal: Mapping[str, Sequence[Any]] | None = None,
    special: Mapping[str, Sequence[float]] | None = None,
    derive: Mapping[str, str] | None = None,
    weights: str | ArrayLike | None = None,
) -> pd.DataFrame:
    """Every split that the root could take, with the score that a textbook would print."""
    options = given(locals(), "data", "target", "db", "table")
    if in_database(data, db, table):
        from treecompile.remote.grow.training import splits_there

        return splits_there(db, table or "", _named(target), options)
    from treecompile.learn.candidates import splits

    return splits(data, _named(target), options)


def load(path: PathLike) -> Model:
    """Open a rules file."""
    return Model(load_rules(path))
