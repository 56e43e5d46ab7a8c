"""A C file: the plain one, or that with a wrapper which PostgreSQL or SQLite can load."""

import re
from pathlib import Path

from treecompile.emit.code.languages import syntax_for
from treecompile.emit.code.readings import tidyings
from treecompile.emit.code.source import to_source
from treecompile.emit.code.source_context import interface
from treecompile.emit.functions.calls import MOST_ARGUMENTS, arguments, check_name, routines
from treecompile.emit.sql.dialects import find_dialect
from treecompile.emit.sql.literals import Literals
from treecompile.emit.templates import Templates
from treecompile.errors import TreecompileError
from treecompile.files import PathLike
from treecompile.ir.bodies import Ensemble
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Column
from treecompile.lower.program import Program

INNER = Path("treecompile.c")  # the rules take a prefix that no engine's header uses

_MOST_STACK = 200_000  # bytes; an engine may call from a thread with little more
_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")
_INTEGER = re.compile(r"0|-?[1-9][0-9]*")


def to_c(
    model: RuleSet,
    path: Path,
    dialect: str = "duckdb",
    templates: PathLike | None = None,
    explain: bool | None = None,
) -> str:
    engine = find_dialect(dialect).name
    if engine not in MOST_ARGUMENTS:
        return to_source(model, path, templates=templates, explain=explain)
    if explain:
        raise TreecompileError(f"A function in {engine} gives no reasons. Export a .sql file.")
    return to_extension(model, path.stem, engine, templates)


def to_extension(
    model: RuleSet,
    name: str,
    dialect: str,
    templates: PathLike | None = None,
    program: Program | None = None,
) -> str:
    syntax, sql = syntax_for(INNER), Literals(find_dialect(dialect))
    check_name(name, {*syntax.reserved, INNER.stem} if dialect == "postgres" else ())
    functions = routines(model, dialect, name)
    explain = False if isinstance(model.body, Ensemble) else None
    rules = to_source(model, INNER, templates=templates, program=program, explain=explain)
    _check_stack(model, rules)
    return Templates(templates).render(
        f"functions/{dialect}.c.j2",
        **interface(model, syntax),
        name=name,
        rules=rules,
        routines=functions,
        trees=len(model.body.trees),
        types=sql.dialect.types._asdict(),
        example=_example(model, sql, name),
        columns=model.columns,
        takes_integers={c.name for c in model.inputs if _takes_numbers(model, c, _INTEGER)},
        takes_reals={c.name for c in model.inputs if _takes_numbers(model, c, None)},
    )


def _check_stack(model: RuleSet, rules: str) -> None:
    """Each text that is trimmed or lowered gets a buffer, in every function that tests it."""
    longest = [each.longest for each in tidyings(model, model.tested_levels).values()]
    if (size := max(longest, default=0) * rules.count("_KEY_SIZE])")) > _MOST_STACK:
        raise TreecompileError(
            f"The function could need {size:,} bytes of stack for its categories, and an engine "
            f"is only sure to have {_MOST_STACK:,}. Export a .sql file instead."
        )


def _example(model: RuleSet, sql: Literals, name: str) -> str:
    """A call for a comment, unless a column's name cannot stand in one or in that engine."""
    try:
        call = f"{sql.name(name.lower())}({', '.join(arguments(model, sql))})"
    except TreecompileError:
        return ""
    return call if call.isprintable() and "??" not in call else ""


def _takes_numbers(model: RuleSet, column: Column, spelling: re.Pattern[str] | None) -> bool:
    """Whether SQLite's text for such a number is sure to be its category's. 7 may be '007'."""
    levels = filter(_NUMBER.fullmatch, model.tested_levels.get(column.name, ()))
    return column.reading.codes or all(spelling and spelling.fullmatch(x) for x in levels)
