"""Reads the columns that a CSV header names, a block of lines at a time."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_any_real_numeric_dtype, union_categoricals

from hfedsl.data import csv_timestamps
from hfedsl.data.csv_header import ENCODING, Column, Header, not_text
from hfedsl.data.csv_texts import Coded
from hfedsl.data.files import printable
from hfedsl.data.limits import MAX_LINE_CHARACTERS
from hfedsl.errors import HfedslError

_BLOCK_CHARACTERS = 2_000_000
_MISSING = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-", "?")
_MOST_BROKEN = 0.05  # of the rows; more than that is a misread format, and no accident


@dataclass(frozen=True, eq=False)
class Table:
    """The rows that have a time. A number that is absent or unreadable is NaN."""

    times: NDArray[np.float64]  # timestamps become seconds from the earliest minute
    sensors: tuple[NDArray[np.float32], ...]
    tasks: dict[str, Coded] = field(default_factory=dict)

    def __getitem__(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> "Table":
        tasks = {task: Coded(x.names, x.codes[rows]) for task, x in self.tasks.items()}
        return Table(self.times[rows], tuple(values[rows] for values in self.sensors), tasks)

    def only(self, kept: NDArray[np.bool_]) -> "Table":
        return self if kept.all() else self[kept]


def read(header: Header, notes: list[str]) -> tuple[Table, dict[Column, pd.Categorical]]:
    """The numbers, and for the same rows the cells of the wearer and the labels."""
    numeric = [column for sensor in header.sensors for column in sensor.values()]
    texts: dict[Column, list[pd.Categorical]] = {
        column: [] for column in (*header.tasks.values(), header.wearer) if column
    }
    decimal = _decimal_mark(header, [*numeric, header.time])
    clock = csv_timestamps.Clock()
    faults = _Faults(header)
    # These grow in place, where joining blocks would hold everything twice.
    all_times, all_values = bytearray(), bytearray()
    for block in _blocks(header, numeric, list(texts), decimal):
        numbers = np.array([faults.numbers(block, column, decimal) for column in numeric]).T
        values = np.where(np.abs(numbers) < 1e30, numbers, np.nan).astype(np.float32)
        if header.has_timestamps:
            cells = block[header.time.index]
            if header.date and not re.search(r"\d{4}", cells.iloc[-1].split(":")[0]):
                cells = block[header.date.index] + " " + cells
            times = clock.add(cells)
        else:
            times = faults.numbers(block, header.time, decimal)
        timed, known = np.isfinite(times), np.isfinite(numbers)
        faults.check_row_ends(block, values)
        faults.add(~timed & known.any(axis=1), block, header.time)
        faults.next_block(known)
        kept = slice(None) if timed.all() else timed
        all_times += times[kept].tobytes()
        all_values += values[kept].tobytes()
        for column, parts in texts.items():
            parts.append(pd.Categorical(block[column.index])[kept])
    if not faults.rows:
        raise HfedslError(f"{header.path}: no rows of numbers below the header{faults.example}")
    faults.report(notes)
    times = np.frombuffer(all_times)
    if header.has_timestamps:
        times += clock.minutes_s(notes)
    values = np.frombuffer(all_values, np.float32).reshape(-1, len(numeric))
    edges = np.cumsum([len(sensor) for sensor in header.sensors])[:-1]
    table = Table(times, tuple(np.split(values, edges, axis=1)))
    return table, {column: union_categoricals(parts) for column, parts in texts.items()}


def _decimal_mark(header: Header, columns: list[Column]) -> str:
    """Decided by the numbers in which the mark cannot be one that groups thousands."""
    votes = [
        match[1]
        for cell in header.first_cells(*columns)
        if (match := re.fullmatch(r"\D?[\d., ]*([.,])\d+(e.\d+)?", cell[:50], re.IGNORECASE))
        and not re.fullmatch(rf"\D?[1-9]\d?\d?(\{match[1]}\d\d\d)+", cell)
    ]
    return max((",", ".") if header.separator == ";" else (".", ","), key=votes.count)


def _blocks(
    header: Header, numeric: list[Column], textual: list[Column], decimal: str
) -> Iterator[pd.DataFrame]:
    """Frames indexed by line, with one more column for what a row holds past its end."""
    stamps = [header.time, *filter(None, [header.date])] if header.has_timestamps else []
    kinds = {column.index: "str" for column in textual + stamps}
    used = {header.time.index, header.width, *kinds, *(column.index for column in numeric)}
    names = header.separator.join(map(str, range(header.width + 1)))
    line = header.line + 1
    for text in _texts(header):
        try:
            block = pd.read_csv(
                io.BytesIO(f"{names}\n{text}".encode()),
                sep=header.separator,
                header=0,
                names=range(header.width + 1),
                usecols=sorted(used),
                index_col=False,
                dtype=kinds,
                decimal=decimal if decimal != header.separator else ".",
                keep_default_na=False,
                na_values=dict.fromkeys(used - {*kinds}, _MISSING) | {header.width: ("",)},
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
            )
        except pd.errors.ParserError as error:
            cause = "a quotation mark is never closed" if "EOF" in str(error) else printable(error)
            raise HfedslError(f"{header.path}: after line {line - 1:,}, {cause}") from error
        block.index += line
        line += len(block)
        yield block


def _texts(header: Header) -> Iterator[str]:
    """Blocks that end with a line, outside quotation marks."""
    try:
        with header.path.open(encoding=ENCODING) as file:
            for _ in islice(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), header.line):
                pass
            while text := file.read(_BLOCK_CHARACTERS):
                text += (rest := file.readline(MAX_LINE_CHARACTERS))
                if len(rest) == MAX_LINE_CHARACTERS:
                    raise HfedslError(f"{header.path}: a line is over {len(rest):,} characters")
                if '"' in text and text.count('"') % 2:  # finding is ten times quicker
                    text += file.readline(MAX_LINE_CHARACTERS)
                yield text.replace(";\n", "\n").removesuffix(";") if ";" in text else text
    except UnicodeDecodeError as error:
        raise not_text(header.path) from error


class _Faults:
    """Counts the rows that cannot be read whole, and remembers the first."""

    def __init__(self, header: Header) -> None:
        self.header = header
        self.rows = self.broken = self.incomplete = 0
        self.example = ""
        self._in_block: NDArray[np.bool_] | np.bool_ = np.False_

    def numbers(self, block: pd.DataFrame, column: Column, decimal: str) -> NDArray[np.float64]:
        cells = block[column.index]
        if is_any_real_numeric_dtype(cells):
            return np.asarray(cells, np.float64)
        cells = cells.astype("str").fillna("").str.strip()
        group = "," if decimal == "." else "."
        grouped = cells.str.fullmatch(rf"\D?[1-9]\d?\d?(\{group}\d\d\d)+(\{decimal}\d*)?")
        plain = cells.mask(grouped, cells[grouped].str.replace(group, ""))
        plain = plain.str.translate(str.maketrans(",\u2212", ".-", " '\u2019\xa0\u202f"))
        numbers = np.asarray(pd.to_numeric(plain, errors="coerce"), np.float64)
        unread = np.isnan(numbers)
        unread[unread] = ~cells[unread].str.lower().isin(_MISSING)
        self.add(unread, block, column)
        return numbers

    def check_row_ends(self, block: pd.DataFrame, values: NDArray[np.float32]) -> None:
        """With a field too many, no value of the row can be trusted to be in its column."""
        too_long = np.asarray(block[self.header.width].notna())
        values[too_long] = np.nan
        self.add(too_long, block, None)

    def add(self, flags: NDArray[np.bool_], block: pd.DataFrame, column: Column | None) -> None:
        self._in_block = self._in_block | flags
        if flags.any() and not self.example:
            line = block.index[flags.argmax()]
            fault = "more fields than the header; is a decimal comma also the separator?"
            if column:
                cell = block.at[line, column.index]
                fault = f"{printable(cell)[:40]!r}" if pd.notna(cell) else "nothing"
                fault += f" under {printable(column.title)}"
            self.example = f" (line {line:,} has {fault})"

    def next_block(self, known: NDArray[np.bool_]) -> None:
        self.rows += int(known.any(axis=1).sum())
        lead = known[:, : len(self.header.sensors[0])]
        self.incomplete += int((lead.any(axis=1) & ~lead.all(axis=1) & ~self._in_block).sum())
        self.broken += int(self._in_block.sum())
        self._in_block = np.False_

    def report(self, notes: list[str]) -> None:
        if self.broken > max(10, _MOST_BROKEN * self.rows) or self.broken >= self.rows:
            raise HfedslError(
                f"{self.header.path}: {self.broken:,} rows cannot be read{self.example}"
            )
        if self.broken:
            notes.append(f"broken rows skipped: {self.broken:,}{self.example}")
        if self.incomplete:
            notes.append(f"skipped rows with an empty field: {self.incomplete:,}")
