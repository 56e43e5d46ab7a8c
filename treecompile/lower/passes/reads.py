"""Reading each value from the row only once on a path."""

from msgspec.structs import replace as changed

from treecompile.lower.program import Expression, Input, Program, Steps, apply, parts, with_parts


def read_once(program: Program) -> Program:
    """A value that will be tested again is kept in a variable."""
    return program.with_steps(_with_variables)


def _with_variables(steps: Steps) -> Steps:
    read_by: list[dict[str, int]] = []  # by depth: each column read so far, and the step that did
    held: list[set[str]] = []  # by step: its columns that earlier steps have read
    kept: dict[int, str] = {}  # each step that must keep what it reads, with the column
    for index, step in enumerate(steps):
        del read_by[step.depth + 1 :]
        if step.depth == len(read_by):
            read_by.append(dict(read_by[-1]) if read_by else {})
        readers = read_by[-1]
        within = [] if step.when is None else parts(step.when)
        columns = [part.column for part in within if isinstance(part, Input)]
        held.append(readers.keys() & columns)
        for column in held[-1]:
            kept[readers[column]] = column
        if columns and columns[0] not in readers:  # only the first test is sure to be made
            readers[columns[0]] = index
            if columns[0] in columns[1:]:
                kept[index] = columns[0]
    return tuple(
        changed(step, when=_reading(step.when, held[index], kept.get(index)))
        if step.when is not None and (held[index] or index in kept)
        else step
        for index, step in enumerate(steps)
    )


def _reading(test: Expression, held: set[str], to_keep: str | None) -> Expression:
    """The test, which keeps a column at its first use and so adds it to `held`."""
    if not isinstance(test, Input):
        return with_parts(test, lambda part: _reading(part, held, to_keep))
    if test.column in held:
        return Input(test.column, is_held=True)
    if test.column != to_keep:
        return test
    held.add(test.column)
    return apply("keep", Input(test.column, is_held=True), test)
