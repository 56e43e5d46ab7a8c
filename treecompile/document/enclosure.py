"""What a decision table's cells cannot carry. It travels on a hidden sheet of the workbook."""

import base64
import zlib
from collections.abc import Iterable

import msgspec

from treecompile.errors import TreecompileError

_CELL_LENGTH = 30_000  # Excel's limit is 32,767
_MOST_BYTES = 10**9


class Enclosure(msgspec.Struct, frozen=True):
    rules: str  # the rules file that the table was written from
    catalogue: dict[str, str]  # so that no templates folder is needed to read the table
    fields: dict[str, str]  # each input's heading
    figures: list[str]  # the headings of the columns that decide nothing

    def packed(self) -> list[str]:
        """As letters and digits, which no spreadsheet alters, and with zlib's checksum."""
        text = base64.b64encode(zlib.compress(msgspec.json.encode(self))).decode()
        return [text[at : at + _CELL_LENGTH] for at in range(0, len(text), _CELL_LENGTH)]

    @classmethod
    def unpacked(cls, cells: Iterable[str]) -> "Enclosure":
        try:
            stream = zlib.decompressobj()
            content = stream.decompress(base64.b64decode("".join(cells)), _MOST_BYTES)
            if stream.eof:
                return msgspec.json.decode(content, type=cls)
        except (ValueError, zlib.error, msgspec.DecodeError):
            pass
        raise TreecompileError(
            "The workbook's hidden sheet is damaged. Export the rules again, and copy the edited "
            "rows into the new workbook."
        )
