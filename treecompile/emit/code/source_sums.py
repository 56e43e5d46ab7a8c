"""What a language's template is told of an ensemble: its tables, and the code round their walk."""

from collections.abc import Iterable, Iterator, Mapping

from treecompile.emit.code.printer import BracePrinter, Function
from treecompile.emit.code.source_context import Constants, Context, helpers, outcome_type
from treecompile.emit.code.syntax import ResultType, Syntax
from treecompile.errors import TreecompileError
from treecompile.ir.bodies import GROUP_SIZE
from treecompile.ir.curves import EXP_LIMIT
from treecompile.lower.forks import Slot
from treecompile.lower.lower import column_names
from treecompile.lower.names import plain_name
from treecompile.lower.passes import optimised
from treecompile.lower.passes.values import drop_clamps
from treecompile.lower.program import Backend, Program
from treecompile.lower.reason_sums import by_outcome
from treecompile.lower.reason_tables import ReasonTables, reason_tables
from treecompile.lower.tables import IN_STEP, Tables, tabulate
from treecompile.rules.reason_words import MOST_REASONS, listed, reason_outputs

_BACKEND = Backend((drop_clamps,))
_MOST_SCORES = 700  # each has a few lines in one method, and the JVM limits that
_SLOTS_IN_A_FUNCTION = 300


def of_sums(program: Program, syntax: Syntax, has_reasons: bool) -> Context:
    program = optimised(program, _BACKEND)
    printer, (whole,) = BracePrinter(program, syntax), program.sums()
    if whole.width > _MOST_SCORES:
        raise TreecompileError(
            f"An ensemble in {syntax.language} can have {_MOST_SCORES} classes, "
            f"and this one has {whole.width:,}."
        )
    reasons = reason_tables(program.model, whole.source) if has_reasons else None
    tables = tabulate(whole, reasons.tests if reasons else ())
    predict = program.only(["prediction"])
    shares = program.only(column_names(program.model, ["probability"]))
    returning = printer.returning(predict.outputs["prediction"], outcome_type(program.model))
    set_names = {name: f"{plain_name(name)}_set_{n}" for n, name in enumerate(tables.marks, 1)}
    numbers = _functions("read numbers", _number_lines(printer, tables), syntax)
    cells = _functions("read cells", _cell_lines(printer, tables, set_names), syntax)
    lists = {name: Constants.of(name, own, syntax) for name, own in tables.lists.items()}
    if pieces := program.pieces():
        lists["pieces"] = Constants.of("pieces", [each for own in pieces for each in own], syntax)
    if tables.depth and len(tables.slots) < 128:  # far more of them then stay in the cache
        lists["slots"] = lists["slots"]._replace(kind="byte")
    trees = {
        "predict": "\n".join([*printer.assignments(predict), *returning]),
        "before_shares": "\n".join(printer.assignments(shares)),
        "shares": [*map(printer.text, shares.outputs.values())],
        "readers": [(each, "x") for each in numbers] + [(each, "cells") for each in cells],
        "tables": lists,
        "base": [*map(syntax.number, whole.source.base)],
        "width": whole.width,
        "count": tables.count,
        "depth": tables.depth,
        "in_step": IN_STEP,
        "in_group": GROUP_SIZE,
        "slot_bits": tables.slot_bits,
        "slots": 2**tables.slot_bits,
        "exp_limit": syntax.number(EXP_LIMIT),
        "reasons": reasons and _reasons(printer, predict, reasons, tables),
    }
    columns = [*dict.fromkeys(slot.column for slot in tables.slots)]
    sets = {set_names[column]: marks for column, marks in tables.marks.items()}
    return {"trees": trees, **helpers(printer, columns, program.parts(), sets)}


def _reasons(
    printer: BracePrinter, predict: Program, reasons: ReasonTables, tables: Tables
) -> Context:
    model, syntax, find_outcome = predict.model, printer.syntax, []
    if model.outcomes:
        place = by_outcome(model, predict.outputs["prediction"], range(len(model.outcomes)))
        find_outcome = printer.assignments(predict)
        find_outcome += printer.returning(place, ResultType("integer"))
    lists = {**reasons.lists, **tables.of_tests}
    return {
        "find_outcome": "\n".join(find_outcome),
        "tables": [Constants.of(name, own, syntax) for name, own in lists.items()],
        "words": {
            output: Constants.of(f"all {output}", listed(reasons.reasons, output), syntax)
            for output in reason_outputs(model)
        },
        "count": len(reasons.reasons),
        "most": MOST_REASONS,
    }


def _number_lines(printer: BracePrinter, tables: Tables) -> Iterator[str]:
    for column in printer.program.logic.tested:
        value = printer.read(column.name)
        if slot := tables.slots.get(Slot(column.name, "number")):
            yield f"x[{slot}] = {value}"
            value = f"x[{slot}]"
        if slot := tables.slots.get(Slot(column.name, "negative")):
            yield f"x[{slot}] = -{value}"


def _cell_lines(printer: BracePrinter, tables: Tables, sets: Mapping[str, str]) -> Iterator[str]:
    syntax = printer.syntax
    for place, (column, name) in enumerate(sets.items()):
        form = syntax.reads[
            "text cell" if printer.columns[column].kind == "text" else "number cell"
        ]
        cell = form.format(printer.read(column), syntax.set_name(name, place))
        yield f"cells[{tables.slots[Slot(column, 'cell')]}] = {cell}"


def _functions(name: str, statements: Iterable[str], syntax: Syntax) -> list[Function]:
    lines, size = [each + syntax.end for each in statements], _SLOTS_IN_A_FUNCTION
    bodies = ["\n".join(lines[start : start + size]) for start in range(0, len(lines), size)]
    names = [name, *(f"{name} part {number}" for number in range(2, len(bodies) + 1))]
    return [*map(Function, map(syntax.function_case, names), bodies)]
