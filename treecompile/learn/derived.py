"""The derived columns that a user asks for, checked against the table."""

from collections.abc import Sequence

from treecompile.data.table import Table
from treecompile.errors import TreecompileError
from treecompile.ir.formulas import Formula, Term, columns_in, parse, refuse_twins, with_quotes
from treecompile.ir.schema import has_column
from treecompile.learn.options import Options


def named_in_formulas(names: Sequence[str], options: Options) -> set[str]:
    """The columns that must be read, even if they are excluded from the splits."""
    formulas = _parsed({name: Term(name) for name in names}, options)
    return {name for formula in formulas.values() for name in columns_in(formula)}


def formulas_for(table: Table, target: str, options: Options) -> dict[str, Formula]:
    if target in named_in_formulas(table.names, options):
        raise TreecompileError(f"No column can be derived from the target, {target!r}.")
    terms: dict[str, Formula | None] = {
        name: Term(name, tuple(options.special.get(name, ()))) if cells.kind == "number" else None
        for name, cells in table.cells.items()
    }
    return _parsed(terms, options)


def _parsed(terms: dict[str, Formula | None], options: Options) -> dict[str, Formula]:
    """A formula may name an earlier one, which is then written out in it."""
    formulas = {}
    for name, text in options.derive.items():
        if has_column(name, terms):
            raise TreecompileError(f"There is a column {name!r} already. Derive it by a new name.")
        formulas[name] = terms[name] = parse(with_quotes(text, list(terms)), terms)
    refuse_twins(formulas)
    return formulas
