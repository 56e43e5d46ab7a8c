"""The files that a command is given: what kind each is, and which must not be written over."""

from pathlib import Path

from treecompile.errors import TreecompileError
from treecompile.files import explained
from treecompile.generated import (
    fingerprint_in,
    has_content,
    is_decision_table,
    is_rules_file,
    not_ours,
)


def file_kind(path: str) -> str:
    """A "table" of data, a "rules" file, "sql", our own "sheet" or another library's "model"."""
    if path.lower().endswith(".sql"):
        return "sql"
    if not Path(path).is_file():
        return "table"
    if is_decision_table(Path(path)):
        return "sheet"
    with explained("read", path), open(path, "rb") as file:
        head = file.read(4096).removeprefix(b"\xef\xbb\xbf")
    if head.lstrip().startswith(b"{"):
        return "model" if b"learner" in head[:40] else "rules"
    is_model = head.splitlines()[:1] == [b"tree"] or head.startswith(b"\x80")
    return "model" if is_model or path.endswith((".skops", ".joblib", ".pkl")) else "table"


def is_workbook(path: str) -> bool:
    return path.lower().endswith((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"))


def protect(outputs: list[Path], *inputs: Path | str | None) -> None:
    """Refuse to write over an input."""
    for output in filter(Path.is_file, outputs):
        if any(path and Path(path).is_file() and output.samefile(path) for path in inputs):
            raise TreecompileError(f"{output} is an input. Choose another output.")


def protect_rules(output: Path, force: bool) -> None:
    """Write over nothing but a rules file that a new run could make again."""
    from treecompile.ir.load import holds_edits

    if force or not has_content(output):
        return
    if not is_rules_file(output):
        raise not_ours(output, "a rules file")
    if holds_edits(output):
        raise TreecompileError(f"{output} holds edits. Choose another output, or pass --force.")


def protect_code(outputs: list[Path]) -> None:
    """For the files that a command names itself, in a folder that may hold the user's own."""
    for output in filter(has_content, outputs):
        if not fingerprint_in(output):
            raise not_ours(output, "a file that treecompile generated")
