"""Replacing a file only if no other command has changed it in the meantime.

The lock is held just for the last look and the write. The system frees it when its holder dies.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from treecompile.cli.paths import protect, protect_rules
from treecompile.errors import TreecompileError
from treecompile.files import explained, read_bytes, write_all

if TYPE_CHECKING:
    from treecompile.ir.model import RuleSet

_PATIENCE, _PAUSE = 20, 0.02  # seconds


class Revision:
    """Where a changed rules file goes. Make it before anything else reads that file."""

    def __init__(self, rules: Path, output: Path | None, data: str | None, force: bool) -> None:
        self.path = output or rules
        self.seen = content_of(self.path)
        protect([self.path], data)
        if self.path.resolve() != rules.resolve():
            protect_rules(self.path, force)

    def save(self, model: "RuleSet") -> None:
        from treecompile.ir.save import dumps

        with unchanged(self.path, self.seen):
            write_all({self.path: dumps(model)})


def content_of(path: Path) -> bytes | None:
    return read_bytes(path) if path.is_file() else None


@contextmanager
def unchanged(path: Path, seen: bytes | None) -> Iterator[None]:
    """Run the block while `path` still holds what was `seen`, and no other edit can write it."""
    if path.exists() and not path.is_file():
        yield  # a device or a pipe holds nothing to lose
        return
    with explained("write", path):
        path.resolve().parent.mkdir(parents=True, exist_ok=True)
        lock = _wait_for_lock(path)
    try:
        if content_of(path) != seen:
            raise TreecompileError(
                f"{path} changed while this edit ran, so nothing was written. Run it again."
            )
        yield
    finally:
        os.close(lock)


def _wait_for_lock(path: Path) -> int:
    deadline = time.monotonic() + _PATIENCE
    while (lock := _try_lock(path.resolve())) is None:
        if time.monotonic() > deadline:
            raise TreecompileError(
                f"Cannot write {path}: its folder is locked or read-only. Try again, or use -o."
            )
        time.sleep(_PAUSE)
    return lock


if sys.platform == "win32":

    def _try_lock(path: Path) -> int | None:
        """Windows cannot lock a folder, but it deletes this file when it is closed."""
        try:
            flags = os.O_CREAT | os.O_EXCL | os.O_TEMPORARY
            return os.open(path.with_name(f".{path.name}.lock"), flags)
        except (FileExistsError, PermissionError):  # the second, while it is being deleted
            return None

else:
    import fcntl

    def _try_lock(path: Path) -> int | None:
        """The folder is locked, since saving puts a new file in the place of the old one."""
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(folder)
            return None
        except OSError:
            pass  # some network drives lock no folder, and the last look must do alone
        return folder
