"""The widths of a table's columns on paper: as the table asks, but with room for every word."""

from msgspec.structs import replace

from treecompile.document.blocks import Block, Card, Document, Grid
from treecompile.document.lettering import width_of

_PAGE, _PADDING = 57, 1  # in ems of a table's type
_LONGEST_WORD = 13  # a longer one is broken, or it would starve the other columns
_HEADING_LINES = 3


def fitted(document: Document, page: int = _PAGE) -> Document:
    return replace(document, blocks=[_fitted_block(block, page) for block in document.blocks])


def _fitted_block(block: Block, page: int) -> Block:
    if isinstance(block, Card) and block.figures:
        return replace(block, figures=_fitted_grid(block.figures, page))
    return _fitted_grid(block, page) if isinstance(block, Grid) else block


def _fitted_grid(grid: Grid, page: int) -> Grid:
    asked = [page * width / sum(grid.widths) for width in grid.widths]
    needed = [_longest_word(grid, column) + _PADDING for column in range(len(asked))]
    if grid.role == "rules":  # the conditions get all that the figures can spare
        for column in range(grid.text_columns, len(asked)):
            heading = width_of(grid.header[column]) / _HEADING_LINES
            longest = max(heading, *(width_of(row[column]) for row in grid.rows))
            asked[column] = min(asked[column], longest + _PADDING)
    while sum(needed) > page:  # some word must break, so let it be the longest
        needed[needed.index(max(needed))] *= 0.95
    spare = [max(0, has - needs) for has, needs in zip(asked, needed, strict=True)]
    kept = (page - sum(needed)) / (sum(spare) or 1)
    widths = [needs + kept * extra for needs, extra in zip(needed, spare, strict=True)]
    return replace(grid, widths=[round(1000 * width / page) for width in widths])


def _longest_word(grid: Grid, column: int) -> float:
    words = {word for row in (grid.header, *grid.rows) if row for word in row[column].split()}
    return min(_LONGEST_WORD, max(map(width_of, words), default=0))
