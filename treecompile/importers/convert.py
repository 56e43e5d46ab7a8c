"""Another library's model or its file in, measured rules out."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from treecompile.data.categories import LOADED_AS_BLANK
from treecompile.data.sources import TableSource, open_table
from treecompile.data.table import Cells, Table
from treecompile.errors import TreecompileError, log, some
from treecompile.importers.binding import names_in, own_names
from treecompile.importers.column_order import check_kinds, check_order
from treecompile.importers.features import Feature
from treecompile.importers.foreign import Foreign, assemble
from treecompile.importers.labels import matched_labels, typed_like
from treecompile.importers.opening import ModelReader, open_model, unreadable
from treecompile.importers.pipelines import Matrix, prepare_splits, raw_feature
from treecompile.importers.registry import Stated
from treecompile.ir.model import RuleSet
from treecompile.ir.schema import Label, Target, find_column, has_column
from treecompile.rules.measure import labelled, measured
from treecompile.rules.readings import with_file_readings


@dataclass(frozen=True)
class Converted:
    model: RuleSet
    reader: ModelReader
    foreign: Foreign
    dtypes: dict[str, np.dtype[Any]]  # that the library is taken to compute in
    partial: Sequence[Feature]  # that some raw values make infinite or blank
    rows: Table | None = None


def convert(source: Any, data: Any, target: str | None, stated: Stated) -> Converted:
    with unreadable(source):
        reader = open_model(source, stated.allow_pickle)
    if stated.missing is not None:
        if not isinstance(stated.missing, Real) or math.isinf(stated.missing):
            raise TreecompileError(f"missing must be a number or nan, not {stated.missing!r}.")
        reader.state_missing(float(stated.missing))
    names = own_names(reader, stated.columns, target)
    is_unnamed = not reader.names and stated.columns is None
    if data is None:
        if is_unnamed:
            note = f"The model's columns have no names, so the rules call them {some(names, 3)}."
            log.warning("%s To name them, pass --columns.", note)
        return _finished(_compiled(source, reader, names, target, None), target, stated.classes)

    with open_table(data, names) as table:
        target = find_column(target, table.names) if target else None
        names = names_in(table, names, target, is_unnamed)
        hints = _readable(table, [name for name in names if has_column(name, table.names)])
        converted = _compiled(source, reader, names, target, hints)
        model, foreign = converted.model, converted.foreign
        truth = table.read({target: "categories"}).cells if target else {}
        if is_unnamed:
            check_kinds(model, hints)
        inputs = table.read({column.name: column for column in model.inputs})
    rows = replace(inputs, cells={**hints.cells, **inputs.cells, **truth})

    # A wrong order and an unstated missing value both spoil the fit. Name the right cause.
    doubt = reader.doubt(model, foreign, rows)
    if is_unnamed:
        check_order(model, foreign, doubt.rows if doubt else rows, target)
        log.warning("The model's unnamed columns are taken to be %s.", some(names, 100))
    if doubt:
        raise doubt.error
    return _finished(replace(converted, rows=rows), target, stated.classes)


def _readable(table: TableSource, names: list[str]) -> Table:
    """A pipeline may drop a column that could not be used, such as one of mixed types."""
    try:
        return table.read(dict.fromkeys(names, "categories"))
    except TreecompileError:
        cells: dict[str, Cells] = {}
        for name in names:
            with suppress(TreecompileError):
                cells |= table.read({name: "categories"}).cells
        return table.read({}).with_cells(cells)


def _compiled(
    source: object, reader: ModelReader, names: list[str], target: str | None, hints: Table | None
) -> Converted:
    cells = hints.cells if hints else {}
    dtypes = dict.fromkeys(names, np.dtype(float))
    dtypes |= {name: each.values.dtype for name, each in cells.items() if each.kind != "text"}
    if len(dtypes) < len(names):
        raise TreecompileError("Two of the model's columns have the same name.")
    with unreadable(source):
        features = [raw_feature(name, cells.get(name)) for name in names]
        matrix = Matrix(features, [*dtypes.values()], has_data=hints is not None)
        foreign = reader.read(matrix, cells)
        prepare_splits(foreign)
        foreign.features = [*matrix.trail.encoded, *foreign.features]
        model = assemble(foreign, names, target or "prediction", cells)
    return Converted(model, reader, foreign, dtypes, matrix.trail.partial)


def _finished(
    converted: Converted, target: str | None, classes: Sequence[Label] | None
) -> Converted:
    model, data = converted.model, converted.rows
    if data:  # the model was fitted on the file as pandas loads it
        model = with_file_readings(model, data, LOADED_AS_BLANK)
    rows = labelled(data, target) if data and target else data
    is_numbered = bool(model.target.classes) and not converted.foreign.knows_labels
    if classes is not None:
        if rows and target:
            classes = typed_like(rows.cells[target], classes)
        if not is_numbered or not len(classes) == len(set(classes)) == len(model.target.classes):
            raise TreecompileError(
                f"The model's classes are {some(model.target.classes)}. Only numbered ones can be "
                "named, with one label each."
            )
    elif is_numbered and rows and target:
        classes = matched_labels(model, rows)
    elif converted.reader.has_text_labels and model.target.classes and rows and target:
        classes = typed_like(rows.cells[target], model.target.classes)
    if classes is not None:
        model = replace(model, target=Target(model.target.name, tuple(classes)))
    if rows:
        model = measured(model, {"development": rows}, has_target=bool(target))
    return replace(converted, model=model)
