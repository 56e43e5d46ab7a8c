"""The output formats, by file suffix. Each module is imported only when it is asked for."""

import inspect
from importlib import import_module
from pathlib import Path
from typing import Any

from treecompile.errors import TreecompileError, unknown
from treecompile.files import PathLike
from treecompile.generated import sealed
from treecompile.ir.model import RuleSet

FORMATS = {
    ".py": ("emit.code.python", "to_python"),
    ".sql": ("emit.sql.forms", "to_sql"),
    ".csv": ("emit.listing", "to_csv"),
    ".json": ("emit.listing", "to_paths"),
    ".md": ("document.pages", "to_markdown"),
    ".html": ("document.pages", "to_html"),
    ".pdf": ("document.pdf", "to_pdf"),
    ".docx": ("document.word", "to_word"),
    ".xlsx": ("document.excel", "to_excel"),
}
_FOR_ANY_FORMAT = ("dialect", "lang", "templates")  # so that one call can serve several files


def content(model: RuleSet, path: PathLike, **options: Any) -> str | bytes:
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise unknown("output format", suffix, FORMATS)
    module, function = FORMATS[suffix]
    emit = getattr(import_module(f"treecompile.{module}"), function)
    accepted = inspect.signature(emit).parameters
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() - {*accepted, *_FOR_ANY_FORMAT}:
        raise TreecompileError(f"The option {name!r} does not apply to a {suffix} file.")
    result: str | bytes = emit(model, **{name: given[name] for name in given.keys() & accepted})
    return sealed(result, suffix, model.fingerprint) if isinstance(result, str) else result
