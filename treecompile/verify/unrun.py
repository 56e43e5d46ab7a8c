"""Checking the files that cannot be run."""

from collections.abc import Iterator
from pathlib import Path

from treecompile.formats import content
from treecompile.generated import is_as_sealed, read_text
from treecompile.verify.checks import Check, compared
from treecompile.verify.verifier import Verifier


def of_table(verifier: Verifier, path: Path) -> Iterator[Check]:
    fresh = str(content(verifier.model, path)).replace("\r\n", "\n")
    yield compared(path.name, read_text(path) == fresh, "is the rule table as it stands")


def of_document(verifier: Verifier, path: Path) -> Iterator[Check]:
    is_whole = is_as_sealed(path, verifier.model.fingerprint)
    if is_whole is False:
        error = "its text no longer matches its checksum"
        yield Check(path.name, error=error, is_run=False, remark="was changed by hand")
    else:
        text = "is unchanged" if is_whole else "was not compared"
        yield Check(path.name, is_run=False, remark=f"has the rules' fingerprint. Its text {text}")
