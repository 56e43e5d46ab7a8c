"""What can be imported, and how each source is known. A module is loaded when it is needed."""

from __future__ import annotations

import codecs
import io
import re
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from treecompile.files import explained
from treecompile.generated import is_decision_table

if TYPE_CHECKING:
    from treecompile.data.table import Table
    from treecompile.importers.sheet.problems import Problem
    from treecompile.ir.model import RuleSet
    from treecompile.ir.schema import Change, Label

_ZLIB_STARTS = (b"x\x01", b"x^", b"x\x9c", b"x\xda")
_PICKLE_STARTS = (b"\x80", *_ZLIB_STARTS, b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"ccopy_reg")
_DUMP_STARTS = {  # in JSON, as text, or as Python shows the list or dict
    "XGBoost": rb"""[\[{\s"']+(nodeid["']:|0:(\[|leaf=))|booster\[0\]:""",
    "LightGBM": rb"""\s*\{\s*["']name["']\s*:\s*["']tree["']""",
}


@dataclass(frozen=True)
class Stated:
    """What the user says of a source. Each importer takes what concerns it."""

    classes: Sequence[Label] | None = None
    columns: Sequence[str] | None = None
    missing: float | None = None
    allow_pickle: bool = False
    dialect: str = "postgres"
    column: str | None = None
    new_decision: bool = False


@dataclass(frozen=True)
class Imported:
    model: RuleSet
    rows: Table | None = None  # the data, as it was read for the model
    checked_rows: int = 0  # on which the rules agree with the library's own model
    changes: Sequence[Change] | None = None  # None unless it is a decision table
    problems: Sequence[Problem] = ()


@dataclass(frozen=True)
class Importer:
    """Its module has `import_from`. The two tests take a file's path and its first bytes."""

    module: str
    owns: Callable[[str, bytes], bool]  # the file is no table of data, and no rules file
    accepts: Callable[[str, bytes], bool]  # enough, where the user asks to import the file

    def load(self) -> ModuleType:
        return import_module(f"treecompile.importers.{self.module}")

    def read(self, source: Any, data: Any, target: str | None, stated: Stated) -> Imported:
        imported: Imported = self.load().import_from(source, data, target, stated)
        return imported


@dataclass(frozen=True)
class Library(Importer):
    """Its module has `SKOPS_TYPES`, and `from_file` and `from_object` for a `ModelReader`."""

    package: str  # that its objects are from
    files: tuple[str, ...]  # as messages call them

    def read(self, source: Any, data: Any, target: str | None, stated: Stated) -> Imported:
        from treecompile.importers.checking import checked_import

        return checked_import(source, data, target, stated)


def is_json(head: bytes) -> bool:
    return head.lstrip().startswith(b"{")


def dumped_by(head: bytes) -> str | None:
    """The library whose `dump_model` wrote this, for people to read."""
    return next((name for name, start in _DUMP_STARTS.items() if re.match(start, head)), None)


def _is_sql(path: str, head: bytes) -> bool:
    return path.lower().endswith(".sql")


def _is_our_workbook(path: str, head: bytes) -> bool:
    return Path(path).is_file() and is_decision_table(Path(path))


def _is_workbook(path: str, head: bytes) -> bool:
    has_suffix = path.lower().endswith((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"))
    return has_suffix or _is_our_workbook(path, head)


def _is_catboost(path: str, head: bytes) -> bool:
    first_keys = rb'\s*\{\s*"(ctr_data|features_info|model_info|oblivious_trees)"'
    return head.startswith(b"CBM1") or bool(re.match(first_keys, head))


def _is_xgboost(head: bytes) -> bool:
    return is_json(head) and b"learner" in head


def _is_lightgbm(path: str, head: bytes) -> bool:
    return head.startswith((b"tree\n", b"tree\r\n")) or dumped_by(head) == "LightGBM"


def _is_mlflow(path: str, head: bytes) -> bool:
    return Path(path).name == "MLmodel" or Path(path, "MLmodel").is_file()


def _is_spark(path: str, head: bytes) -> bool:
    return any(Path(path).glob("metadata/part-*"))


def _is_saved_object(path: str, head: bytes) -> bool:
    has_suffix = path.endswith((".skops", ".joblib", ".pkl")) and Path(path).is_file()
    return head.startswith(b"\x80") or (has_suffix and not is_json(head))


def _may_be_saved_object(path: str, head: bytes) -> bool:
    return head.startswith(_PICKLE_STARTS) or zipfile.is_zipfile(io.BytesIO(head))


SQL = Importer("sql.importing", owns=_is_sql, accepts=_is_sql)
DECISION_TABLE = Importer("sheet.importing", owns=_is_our_workbook, accepts=_is_workbook)
XGBOOST = Library(
    "xgboost",
    owns=lambda path, head: _is_xgboost(head[:40]) or dumped_by(head) == "XGBoost",
    accepts=lambda path, head: _is_xgboost(head),
    package="xgboost",
    files=("XGBoost's JSON",),
)
LIGHTGBM = Library(
    "lightgbm",
    owns=_is_lightgbm,
    accepts=_is_lightgbm,
    package="lightgbm",
    files=("LightGBM's text",),
)
CATBOOST = Library(
    "catboost.reader",
    owns=_is_catboost,
    accepts=_is_catboost,
    package="catboost",
    files=("CatBoost's .cbm or JSON",),
)
SPARK = Library(
    "spark.reader",
    owns=_is_spark,
    accepts=_is_spark,
    package="pyspark",
    files=("a Spark ML folder",),
)
MLFLOW = Library(
    "mlflow",
    owns=_is_mlflow,
    accepts=_is_mlflow,
    package="mlflow",
    files=("an MLflow folder",),
)
SCIKIT_LEARN = Library(
    "scikit_learn",
    owns=_is_saved_object,
    accepts=_may_be_saved_object,
    package="sklearn",
    files=("skops", "a pickle"),
)

# The first that fits wins.
IMPORTERS = [SQL, DECISION_TABLE, CATBOOST, XGBOOST, LIGHTGBM, MLFLOW, SPARK, SCIKIT_LEARN]
LIBRARIES = [each for each in IMPORTERS if isinstance(each, Library)]
MODEL_FILES = [name for library in LIBRARIES for name in library.files]


def head_of(path: str) -> bytes:
    """A file's first bytes. A pipe shows none, as it can be read only once."""
    if not Path(path).is_file():
        return b""
    with explained("read", path), open(path, "rb") as file:
        return file.read(4096).removeprefix(codecs.BOM_UTF8)


def owner_of(path: str) -> Importer | None:
    """For a file that may also be data, or rules."""
    if Path(path).is_dir():
        return importer_for(path)
    head = head_of(path)
    return next((each for each in IMPORTERS if each.owns(path, head)), None)


def importer_for(path: str) -> Importer:
    """For a file that is to be imported. Any library's importer looks again at all of its bytes."""
    head = head_of(path)
    return next((each for each in IMPORTERS if each.accepts(path, head)), SCIKIT_LEARN)


def library_of(model: object) -> Library | None:
    package = type(model).__module__.partition(".")[0]
    return next((each for each in LIBRARIES if each.package == package), None)
