"""A derived column's formula in one line, for the workbook and the page's form."""

from treecompile.document.wording import Wording
from treecompile.ir.formulas import columns_in, spelled


def definition(words: Wording, name: str) -> str:
    formula = words.model.formulas[name]
    names = {column: words.input(column) for column in columns_in(formula)}
    return f"{words.input(name)} = {spelled(formula, names)}"
