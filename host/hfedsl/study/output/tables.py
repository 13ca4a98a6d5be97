"""CSV files that are safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from hfedsl.folders import write_atomically


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from taking a user's text for a formula."""
    is_formula = cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return "'" + cell if is_formula and not re.fullmatch(r"-\d+", cell) else cell


def write_table(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """All rows have the same keys. None becomes an empty cell."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    lines: list[Iterable[object]] = [rows[0], *(row.values() for row in rows)]
    for cells in lines:
        writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in cells)
    write_atomically(path, text.getvalue().encode())
