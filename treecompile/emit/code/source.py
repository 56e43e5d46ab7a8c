"""A model as one file with no dependency, in a language other than Python."""

from pathlib import Path

from treecompile.emit.code.languages import syntax_for
from treecompile.emit.code.source_context import interface
from treecompile.emit.code.source_rules import of_rules
from treecompile.emit.code.source_sums import of_sums
from treecompile.emit.templates import Templates
from treecompile.files import PathLike
from treecompile.ir.bodies import Policy
from treecompile.ir.model import RuleSet
from treecompile.lower.lower import column_names, lower, with_lookups
from treecompile.lower.program import Program


def to_source(
    model: RuleSet,
    path: Path,
    package: str | None = None,
    templates: PathLike | None = None,
    program: Program | None = None,
) -> str:
    """The suffix picks the language. `program` is the model lowered, if it has been."""
    syntax = syntax_for(path, package)
    if isinstance(model.body, Policy):
        outputs, parts_of = with_lookups(model, model.body.main_outputs), of_rules
    else:
        outputs, parts_of = model.outputs, of_sums
    program = (program or lower(model, outputs)).only(column_names(model, outputs))
    context = interface(model, syntax) | parts_of(program, syntax)
    return Templates(templates).render(f"code/{syntax.templates}/file.j2", **context)
