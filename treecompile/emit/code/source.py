"""A model as one file with no dependency, in a language other than Python."""

from pathlib import Path

from treecompile.emit.code.languages import syntax_for
from treecompile.emit.code.omission import is_explained, omission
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
    explain: bool | None = None,
) -> str:
    """The suffix picks the language. `program` is the model lowered, if it has been."""
    syntax = syntax_for(path, package)
    is_policy, has_reasons = isinstance(model.body, Policy), is_explained(model, explain)
    outputs = with_lookups(model, model.body.main_outputs) if is_policy else model.outputs
    program = (program or lower(model, outputs)).only(column_names(model, outputs))
    parts = of_rules(program, syntax) if is_policy else of_sums(program, syntax, has_reasons)
    context = interface(model, syntax) | parts | {"omission": omission(model, explain)}
    return Templates(templates).render(f"code/{syntax.templates}/file.j2", **context)
