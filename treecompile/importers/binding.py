"""Which of the table's columns each of a model's columns is."""

from collections.abc import Sequence

from treecompile.data.sources import TableSource
from treecompile.errors import TreecompileError, some
from treecompile.importers.opening import ModelReader


def own_names(reader: ModelReader, columns: Sequence[str] | None, target: str | None) -> list[str]:
    """The names that the user gives, or else the model's, or else its library's numbered ones."""
    if not 0 < reader.width <= 1_000_000 or len(reader.names) not in (0, reader.width):
        raise TreecompileError(f"Cannot read the model: it claims {reader.width:,} columns.")
    if columns is None:
        return reader.names or [reader.default_name.format(n) for n in range(reader.width)]
    names = [columns] if isinstance(columns, str) else [*map(str, columns)]
    if target in names:
        raise TreecompileError(f"--columns names the target, {target!r}. Give only the inputs.")
    if len(names) != reader.width:
        raise TreecompileError(
            f"The model has {reader.width} columns, and --columns names {len(names)}."
        )
    if reader.names and not are_same_names(names, reader.names):
        raise TreecompileError(
            f"The model names its own columns: {some(reader.names)}. Leave out --columns."
        )
    return names


def names_in(
    table: TableSource, names: list[str], target: str | None, is_unnamed: bool
) -> list[str]:
    """The model's columns as the table spells them. Unnamed ones go by position."""
    others = [name for name in table.names if name != target]
    if is_unnamed and not set(names) <= set(others):
        if len(others) != len(names):
            raise unsettled_columns(
                f"There are {len(names)}, and {table.name} has {len(others)} besides the target."
            )
        return others
    spelled = {_joined(name): name for name in others} | {name: name for name in others}
    return [spelled.get(name, name) for name in names]


def are_same_names(first: Sequence[str], second: Sequence[str]) -> bool:
    return [*map(_joined, first)] == [*map(_joined, second)]


def _joined(name: str) -> str:
    """As LightGBM saves it."""
    return name.replace(" ", "_")


def unsettled_columns(cause: str) -> TreecompileError:
    return TreecompileError(
        f"The model's columns have no names. {cause} Name them in the order of training, with "
        "--columns (in Python, columns=[...])."
    )
