"""From text to statements, with errors that give a line and no word of the parser."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from sqlglot import Dialect as Grammar
from sqlglot import Token, TokenType

from treecompile.errors import TreecompileError, visible

MOST_CHARACTERS = 5_000_000

_BATCH_END = re.compile(r"(?im)^(?=[ \t]*(go( \d+)?|/)[ \t]*;?\r?$)")  # SQL Server's and Oracle's
_BATCH_MARK = "; --\0"
_EXPECTED = re.compile(r"Expect(?:ing|ed) ([()\]]|END|THEN|table name)")


class Unparsed(TreecompileError):
    def __init__(self, line: int | None, problem: str) -> None:
        super().__init__(f"The SQL does not parse{f' at line {line}' if line else ''}{problem}.")
        self.line = line


def parse(text: str, dialect: str) -> Any:
    statements = split(text, dialect)
    if len(statements) != 1:
        raise TreecompileError(f"Give one SQL expression, not {len(statements)}.")
    return parsed(statements[0], text, dialect)


def split(text: str, dialect: str) -> list[list[Token]]:
    """The tokens of each statement."""
    if len(text) > MOST_CHARACTERS:
        raise TreecompileError(f"The limit for SQL to read is {MOST_CHARACTERS:,} characters.")
    tokenizer = Grammar.get_or_raise(dialect).tokenizer()
    try:
        tokens = tokenizer.tokenize(text)
    except Exception:  # noqa: BLE001 (on odd input sqlglot raises more than its own errors)
        line = tokenizer.tokens[-1].line if tokenizer.tokens else 1
        raise Unparsed(line, ": from there on, a quote or a comment is left open") from None
    if _BATCH_MARK in text:
        for token in tokens:  # a line of a long string is no end of a batch
            token.text = token.text.replace(_BATCH_MARK, "")
    groups = groupby(tokens, lambda token: token.token_type == TokenType.SEMICOLON)
    return [list(group) for is_end, group in groups if not is_end]


def with_batches_ended(text: str) -> str:
    """A line that says GO ends a statement as a semicolon does."""
    return _BATCH_END.sub(
        lambda line: _BATCH_MARK if line[1] != "/" or _follows_an_end(line) else "", text
    )


def _follows_an_end(line: re.Match[str]) -> bool:
    return line.string[: line.start()].rstrip().endswith(";")


def parsed(tokens: list[Token], text: str, dialect: str) -> Any:
    try:
        with _quiet():
            (statement,) = Grammar.get_or_raise(dialect).parser().parse(tokens, text)
    except Exception as error:  # noqa: BLE001
        if isinstance(error, RecursionError) or isinstance(error.__cause__, RecursionError):
            raise RecursionError from None
        raise _explained(error, tokens, dialect) from None
    if statement is None:
        raise _explained(None, tokens, dialect)
    return statement


def _explained(error: Exception | None, tokens: list[Token], dialect: str) -> Unparsed:
    causes = getattr(error, "errors", None)
    if not causes or not causes[0].get("line"):
        return Unparsed(tokens[0].line if tokens else None, f", as {dialect}")
    cause = causes[0]
    expected = _EXPECTED.match(cause["description"])
    lack = f", where it needs {expected[1].replace('table', 'a table')}" if expected else ""
    near = visible(cause["highlight"][:40])
    return Unparsed(cause["line"], f", near `{near}`{lack}. It was read as {dialect}")


@contextmanager
def _quiet() -> Iterator[None]:
    """sqlglot logs each statement that it passes over."""

    def drop(record: logging.LogRecord) -> bool:
        return False

    logging.getLogger("sqlglot").addFilter(drop)
    try:
        yield
    finally:
        logging.getLogger("sqlglot").removeFilter(drop)
