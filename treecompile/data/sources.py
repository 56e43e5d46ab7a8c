"""The one way in for every table: a path, standard input, or something that pandas can hold."""

import gzip
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import duckdb
import numpy as np
import pandas as pd

from treecompile.data import workbooks
from treecompile.data.frames import FrameSource
from treecompile.data.layout import DELIMITERS, Layout, sniff
from treecompile.data.sheets import Sheet
from treecompile.data.stored import FileSource, ParquetSource
from treecompile.data.table import Table
from treecompile.data.text import TextSource
from treecompile.data.typed import Spelling
from treecompile.errors import TreecompileError, unknown
from treecompile.files import PathLike, explained
from treecompile.ir.reading import Percent

_HEAD = 2**20  # how much of a file shows its encoding and layout
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]

TableSource = Table | FrameSource | FileSource  # each has a `name`, column `names` and `read`


@dataclass(frozen=True)
class File:
    """A path, with what the file's own cells cannot show. The path "-" is standard input."""

    path: PathLike
    decimal: str | None = None
    day_first: bool | None = None
    sheet: str | None = None
    percent: Percent = ""  # "fraction" if 12% is 0.12, or "points" if it is 12


@contextmanager
def open_table(data: Any, names: Sequence[str] = ()) -> Iterator[TableSource]:
    """`names` are given to the columns of a bare array."""
    if isinstance(data, str | os.PathLike | File):
        with open_file(data) as source:
            yield source
    elif isinstance(data, TableSource):
        yield data
    else:
        yield FrameSource(frame_of(data, names))


def frame_of(data: Any, names: Sequence[str]) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if hasattr(data, "to_pandas"):
        return pd.DataFrame(data.to_pandas())
    if isinstance(data, np.ndarray) and data.shape[1:] == (len(names),):
        return pd.DataFrame(data, columns=list(names), copy=False)
    if isinstance(data, list) and all(isinstance(row, Mapping) for row in data):
        return pd.DataFrame(data)
    if isinstance(data, Mapping) and len({np.shape(cells) for cells in data.values()}) == 1:
        is_one_row = all(np.ndim(cells) == 0 for cells in data.values())
        return pd.DataFrame([data] if is_one_row else dict(data), copy=False)
    raise TreecompileError(
        f"Cannot use this {type(data).__name__} as a table. Give a DataFrame, a path, "
        "a mapping of equally long columns or a list of rows."
    )


@contextmanager
def open_file(data: PathLike | File) -> Iterator[FileSource]:
    file = data if isinstance(data, File) else File(data)
    if file.decimal not in (None, ".", ","):
        raise TreecompileError(f"The decimal mark must be '.' or ',', not {file.decimal!r}.")
    if file.percent not in ("", "fraction", "points"):
        raise unknown("meaning of percent", file.percent, ("fraction", "points"))
    path, sheet = Path(file.path), Sheet(is_sheet=False)
    name = "standard input" if file.path == "-" else path.name
    with tempfile.TemporaryDirectory(prefix="treecompile-") as folder:
        scratch = Path(folder)
        with explained("read", file.path):
            if file.path == "-" or not path.is_file():
                path = _spooled(file.path, scratch / "piped")
            with path.open("rb") as stream:
                magic = stream.read(4)
            if magic in workbooks.MAGIC:
                sheet = workbooks.write_as_csv(path, name, file.sheet, scratch / "sheet.csv")
                path = scratch / "sheet.csv"
        source = ParquetSource(name, scratch) if magic == b"PAR1" else TextSource(name, scratch)
        try:
            if isinstance(source, ParquetSource):
                source.open(path)
            else:
                layout = _copy_rows(path, magic, name, source.body)
                source.open(layout, Spelling(file.decimal, file.day_first, file.percent), sheet)
            yield source
        except duckdb.Error as error:
            raise source.explain(error) from None
        finally:
            source.connection.close()


def _spooled(path: PathLike, copy: Path) -> Path:
    """A pipe can be read only once."""
    with copy.open("wb") as out:
        if path == "-":
            shutil.copyfileobj(sys.stdin.buffer, out)
        else:
            with open(path, "rb") as stream:
                shutil.copyfileobj(stream, out)
    return copy


def _copy_rows(path: Path, magic: bytes, name: str, body: Path) -> Layout:
    """Write the table's rows alone to `body`, in UTF-8."""
    opener: Any = gzip.open if magic[:2] == b"\x1f\x8b" else open
    try:
        with opener(path, "rb") as stream:
            encoding = _encoding(stream.read(_HEAD))
        with opener(path, "rt", encoding=encoding) as text:
            layout = sniff(text.read(_HEAD), "," if magic in workbooks.MAGIC else DELIMITERS)
            empty_row = re.compile(rf"\n[ \t{layout.delimiter}]+(?=\n|\Z)")
            text.seek(0)
            with body.open("w", encoding="utf-8", newline="\n") as out:
                list(islice(text, layout.first_row))  # skips the titles and the header
                while lines := text.read(_HEAD) + text.readline():
                    out.write(empty_row.sub("\n", f"\n{lines}")[1:])
    except UnicodeError:
        raise TreecompileError(
            f"Cannot read {name}: its text encoding is unclear. Save it as UTF-8."
        ) from None
    except (TreecompileError, OSError, EOFError, zlib.error) as error:
        raise TreecompileError(f"Cannot read {name}: {error}.") from None
    return layout


def _encoding(head: bytes) -> str:
    # Whole lines, so that no character is cut in two. UTF-16 has a zero beside each newline.
    lines = head if len(head) < _HEAD or b"\0" in head else head.rpartition(b"\n")[0]
    found = charset_normalizer.from_bytes(lines, cp_isolation=_ENCODINGS, threshold=10).best()
    return "utf_8_sig" if not found or found.encoding == "utf_8" else found.encoding
