"""Knowing our own files on disk: the fingerprint that each carries, and a document's checksum."""

import hashlib
import re
import zipfile
import zlib
from pathlib import Path

from treecompile.errors import TreecompileError
from treecompile.files import explained, read_bytes

HIDDEN_SHEET = "treecompile"  # of a workbook whose decision table can be read back

_MARK = re.compile(
    rb"(?:[Gg]enerated by treecompile (?:for \w+ )?from the rules with fingerprint "
    rb"|/\* treecompile |treecompile fingerprint |(?m:^)FINGERPRINT = [\"'])([0-9a-f]{16})\b"
)
_FOOTER = rb"[^<]*\b([0-9a-f]{16})\b"
_FOR_APPS = (".mjs", ".js", ".ts", ".java", ".cs", ".go", ".rs", ".c", ".dmn", ".pmml")
_MARKS = {
    **dict.fromkeys((".py", ".sql", ".md", ".svg", ".pdf", *_FOR_APPS), _MARK),
    ".html": re.compile(_MARK.pattern + rb"|<footer>" + _FOOTER + rb"</footer>"),
    ".json": re.compile(rb'\A\{"fingerprint": "([0-9a-f]{16})"'),
    ".docx": re.compile(rb"<w:t\b[^>]*>" + _FOOTER),
    ".xlsx": re.compile(rb"<oddFooter>" + _FOOTER),
}
_ZIPPED = {".docx": "word/footer1.xml", ".xlsx": "xl/worksheets/sheet1.xml"}
_UNTOUCHED = re.compile(rb"<dcterms:modified[^>]*>2000-01-01")  # as we date a workbook
_SEALS = {".html": "<!-- {} -->\n", ".svg": "<!-- {} -->\n", ".md": "\n[//]: # ({})\n"}
_LARGEST_ZIPPED = 10**8


def fingerprint_in(path: Path) -> str | None:
    """Of the rules that the file was generated from. None if it shows no sign of being ours."""
    suffix = path.suffix.lower()
    if suffix not in _MARKS or not path.is_file():
        return None
    with explained("read", path):
        if suffix == ".json":  # it may be a large table
            content = _head(path)
        else:
            content = _zipped(path, _ZIPPED[suffix]) if suffix in _ZIPPED else path.read_bytes()
    mark = _MARKS[suffix].search(content)
    return mark[mark.lastindex or 0].decode() if mark else None


def not_ours(path: Path, kind: str) -> TreecompileError:
    return TreecompileError(
        f"{path} exists, and is not {kind}. Choose another output or, to replace it, pass --force."
    )


def is_rules_file(path: Path) -> bool:
    """Whether it is meant as one, though it may be damaged."""
    if not _head(path).removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{"):
        return False
    return bool(re.search(rb'"format"\s*:\s*\d', read_bytes(path)))


def has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def holds_other_data(path: Path) -> bool:
    return has_content(path) and not is_rules_file(path)


def protect_code(path: Path) -> None:
    """For a file in a folder that may hold the user's own."""
    if has_content(path) and not fingerprint_in(path):
        raise not_ours(path, "a file that treecompile generated")


def protect_from_export(path: Path) -> None:
    """Refuse to export over a file that may be a user's data, their rules or their app's code."""
    if path.suffix.lower() in _FOR_APPS:
        protect_code(path)
    is_table = path.suffix.lower() in (".csv", ".xlsx", ".json")
    if is_table and has_content(path) and not is_rule_table(path):
        if is_rules_file(path):
            raise TreecompileError(f"{path} is a rules file. Choose another output.")
        raise not_ours(path, "a table as export wrote it")


def is_rule_table(path: Path) -> bool:
    """Whether `export` wrote this table, and nobody has saved it from a spreadsheet since."""
    if path.suffix.lower() == ".csv":
        return _head(path).startswith(b"id,when,then,covered,")
    if path.suffix.lower() == ".xlsx" and not _UNTOUCHED.search(_zipped(path, "docProps/core.xml")):
        return False
    return fingerprint_in(path) is not None


def is_decision_table(path: Path) -> bool:
    """Whether `export` wrote this workbook, though it may have been edited since."""
    with explained("read", path):
        sheets = _zipped(path, "xl/workbook.xml")
    return bool(re.search(rf'sheet [^>]*name="{HIDDEN_SHEET}"'.encode(), sheets))


def sealed(text: str, suffix: str, fingerprint: str) -> str:
    """A document cannot be run, so it ends with a checksum that shows a change by hand."""
    if suffix not in _SEALS:
        return text
    checksum = hashlib.sha256(text.replace("\r\n", "\n").encode()).hexdigest()[:16]
    return text + _SEALS[suffix].format(f"treecompile fingerprint {fingerprint}, text {checksum}")


def is_as_sealed(path: Path, fingerprint: str) -> bool | None:
    """None if it has no checksum."""
    suffix = path.suffix.lower()
    if suffix not in _SEALS:
        return None
    with explained("read", path):
        text = path.read_text(encoding="utf-8", errors="replace")
    start = text.rfind(_SEALS[suffix].partition("{}")[0] + "treecompile fingerprint ")
    return None if start < 0 else sealed(text[:start], suffix, fingerprint) == text


def read_text(path: Path) -> str:
    """As we wrote it, though an editor has saved it since."""
    return read_bytes(path).decode("utf-8-sig", "replace").replace("\r\n", "\n")


def _head(path: Path) -> bytes:
    with explained("read", path), path.open("rb") as stream:
        return stream.read(100)


def _zipped(path: Path, part: str) -> bytes:
    try:
        with zipfile.ZipFile(path) as archive, archive.open(part) as stream:
            return stream.read(_LARGEST_ZIPPED)
    except (zipfile.BadZipFile, zlib.error, KeyError, RuntimeError):  # the last is a password
        return b""
