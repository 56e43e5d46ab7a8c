"""Writing a model: as SQL, code, documents and its rules file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from treecompile.errors import TreecompileError
from treecompile.files import PathLike, write_all
from treecompile.formats import export, is_exported
from treecompile.generated import holds_other_data
from treecompile.ir.save import dumps
from treecompile.keywords import (
    Form,
    Layout,
    given,
    with_spelling_help,
)
from treecompile.model.base import ModelBase


class Writing(ModelBase):
    @with_spelling_help
    def to_sql(
        self,
        dialect: str = "duckdb",
        table: str | None = None,
        keep: Sequence[str] | None = None,
        outputs: Sequence[str] | None = None,
        *,
        form: Form | None = None,
        name: str | None = None,
        layout: Layout = "nested",
        fold_names: bool = False,
        templates: PathLike | None = None,
    ) -> str:
        """A CASE expression or, given a table, a SELECT. `docs/sql.md` explains the options."""
        options = given(locals())
        from treecompile.emit.sql.forms import to_sql

        return to_sql(self.ruleset, **options)

    def register(self, connection: Any, name: str = "policy", output: str = "prediction") -> str:
        """Define a function in a DuckDB or Spark session. Return the SQL that calls it."""
        from treecompile.remote.register import register

        return register(self.scorer, connection, name, output)

    def to_python(
        self, batch: bool = False, templates: PathLike | None = None, explain: bool | None = None
    ) -> str:
        """`explain` says whether an ensemble's file gives reasons. By default its size decides."""
        from treecompile.emit.code.python import to_python

        return to_python(self.ruleset, batch, templates, explain=explain)

    @with_spelling_help
    def export(
        self,
        path: PathLike,
        *,
        force: bool = False,
        dialect: str | None = None,
        table: str | None = None,
        keep: Sequence[str] | None = None,
        outputs: Sequence[str] | None = None,
        form: Form | None = None,
        name: str | None = None,
        layout: Layout | None = None,
        fold_names: bool | None = None,
        batch: bool | None = None,
        explain: bool | None = None,
        package: str | None = None,
        lang: str | None = None,
        merge: bool | None = None,
        templates: PathLike | None = None,
    ) -> None:
        """Write code, a document, a picture or the rule table. The suffix picks the format.

        The options up to `fold_names` are those of `to_sql`. `batch`, `explain` and `package` are
        for code, and `lang` and `merge` for documents. One that does not apply is refused.

        A table or an app's source file that it did not write is replaced only with `force`.
        """
        export(self.ruleset, Path(path), force, given(locals(), "path", "force"))

    @with_spelling_help
    def is_exported(
        self,
        path: PathLike,
        *,
        dialect: str | None = None,
        table: str | None = None,
        keep: Sequence[str] | None = None,
        outputs: Sequence[str] | None = None,
        form: Form | None = None,
        name: str | None = None,
        layout: Layout | None = None,
        fold_names: bool | None = None,
        batch: bool | None = None,
        explain: bool | None = None,
        package: str | None = None,
        lang: str | None = None,
        merge: bool | None = None,
        templates: PathLike | None = None,
    ) -> bool:
        """Whether the file holds just what `export` would write, given the same options."""
        return is_exported(self.ruleset, Path(path), given(locals(), "path"))

    def save(self, path: PathLike) -> None:
        """Write the rules file, from which every output can be made again."""
        if Path(path).suffix.lower() != ".json" and holds_other_data(Path(path)):
            raise TreecompileError(f"{path} exists, and is not a rules file. Choose another path.")
        write_all({Path(path): dumps(self.ruleset)})
