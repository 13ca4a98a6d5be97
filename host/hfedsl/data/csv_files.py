"""Users' own recordings as CSV files."""

import filecmp
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from hfedsl.data import csv_header
from hfedsl.data.csv_header import Header, NotARecording
from hfedsl.data.files import checked_size, names_of, printable, some_of
from hfedsl.data.limits import MAX_TABLE_BYTES
from hfedsl.data.recording import AnyRecording, Dataset, Signal
from hfedsl.errors import HfedslError


def claim(paths: Sequence[Path]) -> list[Path]:
    """A .txt file is more often prose, so it must have a recording's header."""
    return [
        path
        for path in paths
        if path.suffix.lower() in (".csv", ".tsv")
        or (path.suffix.lower() == ".txt" and _has_header(path))
    ]


def _has_header(path: Path) -> bool:
    with suppress(HfedslError):
        return bool(csv_header.read(path, None))
    return False


def read(paths: Sequence[Path], notes: list[str], wanted: Signal | None) -> Dataset[AnyRecording]:
    """Every header and size is checked before any rows are read."""
    headers = _without_copies(_headers(paths, notes, wanted), notes)
    from hfedsl.data.csv_recordings import Importer  # brings pandas

    importer = Importer()
    recordings: list[AnyRecording] = []
    files_by_note: dict[str, list[str]] = {}
    totals: Counter[str] = Counter()
    for header, name in zip(headers, names_of([each.path for each in headers]), strict=True):
        own = [f"columns not used: {some_of(header.unused, 6)}"] if header.unused else []
        if header.wearer and not header.wearer.name.startswith("wearer"):
            own.append(f"wearers are from the column {printable(header.wearer.title)}")
        counts: Counter[str] = Counter()
        recordings += importer.read(header, name, own, counts)
        totals += counts
        for note in dict.fromkeys([*own, *+counts]):
            files_by_note.setdefault(note, []).append(name + header.path.suffix)
    for note, names in files_by_note.items():
        notes.append(
            f"{some_of(names)}: {note}" + (f": {totals[note]:,}" if note in totals else "")
        )
    importer.gyroscopes.convert(notes)
    importer.wearer_spellings.report(notes)
    importer.label_spellings.report(notes)
    return Dataset("csv", tuple(recordings))


def _headers(paths: Sequence[Path], notes: list[str], wanted: Signal | None) -> list[Header]:
    """An ECG's column is guessed only if no file names a signal: tables would pass for one."""
    headers, skipped = _read_headers(paths, wanted, guess=False)
    if not headers and wanted in (None, "ecg"):
        headers, skipped = _read_headers(paths, wanted, guess=True)
        titles = {column.title for each in headers for column in each.sensors[0].values()}
        if titles:
            notes.append(f"no column is named `ecg`, so {some_of(sorted(titles))} was taken for it")
    notes += skipped
    return headers


def _read_headers(
    paths: Sequence[Path], wanted: Signal | None, *, guess: bool
) -> tuple[list[Header], list[str]]:
    headers, skipped = [], []
    for path in paths:
        try:
            headers.append(csv_header.read(path, wanted, guess=guess))
            checked_size(path, MAX_TABLE_BYTES)
        except NotARecording as error:
            skipped.append(str(error).replace(f"{path}:", f"{printable(path.name)}: skipped,", 1))
    return headers, skipped


def _without_copies(headers: list[Header], notes: list[str]) -> list[Header]:
    """A copy under another name would count as a second wearer, and might be tested on."""
    alike: dict[tuple[int, int], list[Header]] = {}
    for header in sorted(headers, key=lambda each: (len(each.path.name), each.path)):
        others = alike.setdefault((header.path.stat().st_size, hash(str(header.first_rows))), [])
        same = (x.path for x in others if filecmp.cmp(x.path, header.path, shallow=False))
        if original := next(same, None):
            notes.append(printable(f"{header.path.name}: skipped, a copy of {original.name}"))
        else:
            others.append(header)
    return sorted((each for kept in alike.values() for each in kept), key=lambda each: each.path)
