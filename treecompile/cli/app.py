"""What every command shares: its registration, its notes and progress, and how it fails."""

import functools
import inspect
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Annotated, Any

import typer

from treecompile.errors import TreecompileError, log, visible

_FINDING, _BAD_INPUT = 1, 2
_spinner = ExitStack()  # holds the one that is turning, if any

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"treecompile {version('treecompile')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Compile a decision tree to rules, Python, SQL and a policy document that all agree."""


def command(name: str, **groups: dict[str, Any]) -> Callable[[Callable[..., None]], None]:
    """Register a command. Each group of shared options reaches it as one dict of those given."""

    def register(function: Callable[..., None]) -> None:
        @functools.wraps(function)
        def run(**arguments: Any) -> None:
            for group, options in groups.items():
                values = {option: arguments.pop(option) for option in options}
                arguments[group] = {name: v for name, v in values.items() if v is not None}
            try:
                with _reporting():
                    function(**arguments)
            except BrokenPipeError:
                raise  # the reader has what it wanted
            except (TreecompileError, MemoryError, OSError) as error:
                print(f"Error: {visible(str(error) or 'Out of memory.')}", file=sys.stderr)
                raise typer.Exit(_BAD_INPUT) from None

        own = [p for p in inspect.signature(function).parameters.values() if p.name not in groups]
        shared = [
            inspect.Parameter(option, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for options in groups.values()
            for option, kind in options.items()
        ]
        run.__signature__ = inspect.Signature(own + shared)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + shared}
        app.command(name)(run)

    return register


def fail_unless(is_sound: bool) -> None:
    """A command that has printed a finding exits with 1."""
    if not is_sound:
        raise typer.Exit(_FINDING)


class _Reporter(logging.Handler):
    """Notes go to stderr, each once. On a terminal, progress is a spinner."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = visible(record.getMessage())
        if record.levelno >= logging.WARNING and message not in self.said:
            self.said.add(message)
            print(f"Note: {message}", file=sys.stderr)
        elif record.levelno == logging.INFO and sys.stderr.isatty():
            from rich.console import Console
            from rich.text import Text

            end_progress()
            _spinner.enter_context(Console(stderr=True).status(Text(message)))


def notes_said() -> list[str]:
    reporters = [handler for handler in log.handlers if isinstance(handler, _Reporter)]
    return [f"Note: {message}" for reporter in reporters for message in reporter.said]


def end_progress() -> None:
    _spinner.close()


@contextmanager
def _reporting() -> Iterator[None]:
    reporter, level = _Reporter(), log.level
    log.addHandler(reporter)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        end_progress()
        log.removeHandler(reporter)
        log.setLevel(level)
