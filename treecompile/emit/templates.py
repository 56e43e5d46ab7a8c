"""Rendering a template: a built-in one, or the user's of the same name, in Jinja's sandbox."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from treecompile.errors import TreecompileError
from treecompile.files import PathLike


class Templates:
    def __init__(self, folder: PathLike | None) -> None:
        if folder is not None and not Path(folder).is_dir():
            raise TreecompileError(f"There is no templates folder {folder}.")
        self.folder = folder
        self.environment = _built_in() if folder is None else _sandboxed(folder)

    def source(self, name: str) -> str | None:
        """The text of a file that is no template, such as a catalogue."""
        assert self.environment.loader is not None
        try:
            return self.environment.loader.get_source(self.environment, name)[0]
        except jinja2.TemplateNotFound:
            return None

    def render(self, name: str, /, **context: Any) -> str:
        try:
            return self.environment.get_template(name).render(context)
        except Exception as error:  # a user's template can fail in any way
            if self.folder is None:
                raise
            line = f", line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else ""
            raise TreecompileError(
                f"Cannot render {name} from {self.folder}{line}: {error}."
            ) from error


@cache
def _built_in() -> jinja2.Environment:
    """Our own templates need no sandbox, which halves their speed."""
    return _environment(jinja2.Environment)


def _sandboxed(folder: PathLike) -> jinja2.Environment:
    return _environment(ImmutableSandboxedEnvironment, jinja2.FileSystemLoader(folder))


def _environment(kind: type[jinja2.Environment], *own: jinja2.BaseLoader) -> jinja2.Environment:
    return kind(
        loader=jinja2.ChoiceLoader([*own, jinja2.PackageLoader("treecompile.templates", ".")]),
        autoescape=jinja2.select_autoescape(["html.j2", "svg.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
