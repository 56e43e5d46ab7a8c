"""Reading and writing files so that a failure is one message and loses nothing."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from treecompile.errors import TreecompileError

PathLike = str | os.PathLike[str]

MOST_MODEL_BYTES = 10**9
_FORMULA = re.compile(r"(?![-+][0-9.]+\Z)\s*[-+=@].", re.DOTALL)


@contextmanager
def explained(action: str, path: PathLike) -> Iterator[None]:
    """Turn what the system refuses into an error that names the file."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise TreecompileError(f"Cannot {action} {path}: {error.strerror or error}.") from error


def read_bytes(path: PathLike) -> bytes:
    with explained("read", path):
        if Path(path).stat().st_size > MOST_MODEL_BYTES:
            raise TreecompileError(f"{path} is past the limit of 1 GB for a model or rules file.")
        return Path(path).read_bytes()


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a draft to write. It takes the place of `path` only if the block succeeds."""
    with explained("write", path):
        if Path(path).exists() and not Path(path).is_file():
            yield Path(path)  # a device or a pipe is written to, never replaced
            return
        final = Path(path).resolve()
        final.parent.mkdir(parents=True, exist_ok=True)
        draft = final.with_name(f".{secrets.token_hex(6)}.draft")
        try:
            draft.touch()
            if final.exists():
                shutil.copymode(final, draft)
            yield draft
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)


def write_all(contents: Mapping[Path, str | bytes]) -> None:
    """Write several files, replacing none until every one is on disk."""
    with ExitStack() as drafts:
        for path, content in contents.items():
            draft = drafts.enter_context(replacing(path))
            draft.write_bytes(content.encode() if isinstance(content, str) else content)


def as_cell(value: object) -> object:
    """A value for a CSV file, marked as text if a spreadsheet would run it as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
