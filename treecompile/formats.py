"""The outputs, by file suffix. A function is imported only when it is asked for."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from treecompile.errors import TreecompileError, unknown
from treecompile.files import PathLike, read_bytes, write_all
from treecompile.generated import protect_from_export, sealed
from treecompile.ir.model import RuleSet


class Output(NamedTuple):
    emitter: str  # from a model and the options, to text or bytes
    runner: str  # from a file on disk, to what `verify` runs of it or finds in it
    options: tuple[str, ...] = ()
    takes_path: bool = False  # since the file's name says what its class or package is called


_SQL = ("dialect", "table", "keep", "outputs", "form", "name", "layout", "fold_names", "templates")
_DOCUMENT = ("lang", "templates", "merge")
_FOR_ANY_FORMAT = ("dialect", "lang", "templates")  # so that one call can serve several files
_SOURCE = ("explain", "templates")
_CODE = Output("emit.code.source:to_source", "verify.compiled:of_file", _SOURCE, True)
_IN_A_PACKAGE = _CODE._replace(options=("package", *_SOURCE))

FORMATS = {
    ".py": Output("emit.code.python:to_python", "verify.python:of_file", ("batch", *_SOURCE)),
    ".sql": Output("emit.sql.forms:to_sql", "verify.sql:of_file", _SQL),
    **dict.fromkeys((".mjs", ".js", ".ts", ".rs"), _CODE),
    ".c": Output(
        "emit.functions.extension:to_c", "verify.extension:of_file", ("dialect", *_SOURCE), True
    ),
    **dict.fromkeys((".java", ".cs", ".go"), _IN_A_PACKAGE),
    ".dmn": Output("emit.standards.dmn:to_dmn", "verify.dmn:of_file", ("templates",), True),
    ".pmml": Output("emit.standards.pmml:to_pmml", "verify.pmml:of_file", ("templates",), True),
    ".csv": Output("emit.listing:to_csv", "verify.unrun:of_table"),
    ".json": Output("emit.listing:to_paths", "verify.unrun:of_table"),
    ".md": Output("document.pages:to_markdown", "verify.unrun:of_document", _DOCUMENT),
    ".html": Output("document.pages:to_html", "verify.unrun:of_document", _DOCUMENT),
    ".svg": Output("document.pages:to_svg", "verify.unrun:of_document", ("lang", "templates")),
    ".pdf": Output("document.pdf:to_pdf", "verify.unrun:of_document", _DOCUMENT),
    ".docx": Output("document.word:to_word", "verify.unrun:of_document", _DOCUMENT),
    ".xlsx": Output("document.excel:to_excel", "verify.unrun:of_document", _DOCUMENT),
}


def content(model: RuleSet, path: PathLike, **options: Any) -> str | bytes:
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise unknown("output format", suffix, FORMATS)
    output = FORMATS[suffix]
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        if name not in (*output.options, *_FOR_ANY_FORMAT):
            raise TreecompileError(f"The option {name!r} does not apply to a {suffix} file.")
    own = {name: given[name] for name in output.options if name in given}
    if output.takes_path:
        own["path"] = Path(path)
    result: str | bytes = function(output.emitter)(model, **own)
    return sealed(result, suffix, model.fingerprint) if isinstance(result, str) else result


def export(model: RuleSet, path: Path, force: bool, options: dict[str, Any]) -> None:
    if not force:
        protect_from_export(path)
    write_all({path: content(model, path, **options)})
    if path.suffix.lower() == ".sql":
        function("emit.functions.advice:advise_function")(model, options.get("dialect") or "duckdb")


def is_exported(model: RuleSet, path: Path, options: dict[str, Any]) -> bool:
    expected = content(model, path, **options)
    expected = expected.encode() if isinstance(expected, str) else expected
    return path.is_file() and read_bytes(path) == expected


def function(name: str) -> Any:
    return resolve_name(f"treecompile.{name}")
