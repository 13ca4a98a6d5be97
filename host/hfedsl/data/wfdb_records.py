"""Gathers WFDB files into records, and reads each as a recording."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hfedsl.data import conventions, leads, wfdb_beats, wfdb_signal
from hfedsl.data.files import names_of, some_of
from hfedsl.data.limits import MAX_SAMPLES, RATES_HZ
from hfedsl.data.recording import Dataset, EcgRecording
from hfedsl.data.wfdb_files import Folder
from hfedsl.data.wfdb_signal import Header
from hfedsl.errors import HfedslError

SUFFIXES = (".hea", ".dat", ".atr")


def parts(path: Path) -> list[Path]:
    """The header of the record that `path` names, by its stem or by any of its files."""
    if not path.parent.is_dir():
        return []
    folder = Folder(path.parent)
    is_part = path.suffix.lower() in SUFFIXES
    if is_part and not folder.find(path.name):
        return []
    stem = path.stem if is_part else path.name
    for suffix in SUFFIXES:
        if found := folder.find(stem + suffix):
            return [folder.require(f"{stem}.hea", found)]
    return []


def claim(paths: Sequence[Path]) -> list[Path]:
    return [path for path in paths if path.suffix.lower() in SUFFIXES]


def read(paths: Sequence[Path], notes: list[str]) -> Dataset[EcgRecording]:
    folders = {parent: Folder(parent) for parent in {path.parent for path in paths}}
    headers = [
        wfdb_signal.read_header(path, folders[path.parent])
        for path in paths
        if path.suffix.lower() == ".hea"
    ]
    _account_for_strays(paths, headers, folders, notes)
    headers = _without_repeats(headers, notes)

    # Everything that headers and file sizes can tell is checked before any signal is read.
    chosen = []
    own_notes: list[str] = []
    samples = 0
    for name, header in zip(names_of([each.path for each in headers]), headers, strict=True):
        lead = _choose_lead(name, header, own_notes)
        if lead is None:
            continue
        files = wfdb_signal.whole_files(header, folders[header.path.parent])
        frames = header.frames or max(path.stat().st_size for path in files.values())
        samples += frames * (header.channels[lead].samples_per_frame or 1)
        if samples > MAX_SAMPLES:
            raise HfedslError(f"{header.path}: takes the data past {MAX_SAMPLES:,} samples")
        chosen.append((name, header, files, lead))
    recordings = tuple(
        _read_record(name, header, files, lead, folders[header.path.parent], own_notes)
        for name, header, files, lead in chosen
    )
    notes += _merged(own_notes)
    return Dataset("wfdb", recordings)


def _merged(notes: list[str]) -> list[str]:
    """One line for all the records of which the same is said."""
    names_by_text: dict[str, list[str]] = {}
    for name, _, text in (note.partition(": ") for note in notes):
        names_by_text.setdefault(text, []).append(name)
    return [f"{some_of(names)}: {text}" for text, names in names_by_text.items()]


def _account_for_strays(
    paths: Sequence[Path], headers: list[Header], folders: dict[Path, Folder], notes: list[str]
) -> None:
    """A signal and its annotations without a header are a broken record. One alone is clutter."""
    claimed = {
        folders[header.path.parent].find(channel.file_name)
        for header in headers
        for channel in header.channels
    }
    for path in paths:
        folder = folders[path.parent]
        if path in claimed or folder.find(f"{path.stem}.hea"):
            continue
        if folder.find(f"{path.stem}.dat") and folder.find(f"{path.stem}.atr"):
            folder.require(f"{path.stem}.hea", path)
        notes.append(f"{path.name}: skipped, it has no header ({path.stem}.hea)")


def _without_repeats(headers: list[Header], notes: list[str]) -> list[Header]:
    """Leave out headers whose signal another record holds: it would count as a second wearer."""
    segments = {segment.path for header in headers for _, segment in header.segments}
    places = {(header.path.parent, header.path.stem.lower()): header for header in headers}
    stems = {stem for _, stem in places}
    kept = []
    for header in headers:
        original = places.get((header.path.parent, header.record_name.lower()), header)
        if original is not header and original.channels == header.channels:
            notes.append(f"{header.path.name}: skipped, a copy of {original.path.name}")
        elif (source := conventions.excerpt_source(header.path.stem)) in stems:
            notes.append(f"{header.path.name}: skipped, an excerpt of record {source}")
        elif header.path not in segments:
            kept.append(header)
    return kept


def _choose_lead(name: str, header: Header, notes: list[str]) -> int | None:
    names = header.channel_names
    lead = leads.choose(names, [channel.units for channel in header.channels])
    if lead is None:
        found = [f"{n} in {c.units}" for n, c in zip(names, header.channels, strict=True)]
        notes.append(f"{name}: skipped, no ECG lead in volts among: {', '.join(found) or 'none'}")
        return None
    lowest_hz, highest_hz = RATES_HZ["ecg"]
    if not lowest_hz <= header.rate_hz(lead) <= highest_hz:
        raise HfedslError(
            f"{header.path}: sampled at {header.rate_hz(lead):g} Hz; "
            f"ECG is read from {lowest_hz} to {highest_hz:,} Hz"
        )
    if not leads.is_lead_ii(names[lead]):
        notes.append(f"{name}: no lead MLII or II, using {names[lead]}")
    return lead


def _read_record(
    name: str, header: Header, files: dict[str, Path], lead: int, folder: Folder, notes: list[str]
) -> EcgRecording:
    rate_hz = header.rate_hz(lead)
    convention = conventions.of(name, rate_hz)
    signal_mv = wfdb_signal.read_lead_mv(header, files, lead, notes)
    samples, labels = np.empty(0, np.int64), np.empty(0, "U1")
    if annotations := folder.find(f"{header.path.stem}.atr"):
        samples, labels = wfdb_beats.read(
            annotations, header.path, rate_hz, convention.unlabelled_symbols
        )
        if not samples.size:
            notes.append(f"{name}: {annotations.name} marks no beats")
        elif header.frames is None and samples.max() > signal_mv.size:
            # With no length in the header, the beats are the only witness.
            signal_file = files.get(header.channels[lead].file_name, header.path)
            raise HfedslError(f"{signal_file}: truncated: {annotations.name} runs past its end")
    else:
        notes.append(f"{name}: no annotation file (.atr), so no beats")
    usable = _usable_beats(name, samples, signal_mv.size, notes)
    return EcgRecording(
        name=name,
        wearer=convention.wearer,
        person=convention.person,
        rate_hz=rate_hz,
        channel=header.channel_names[lead],
        signal_mv=signal_mv,
        beat_samples=samples[usable],
        beat_labels=labels[usable],
    )


def _usable_beats(
    name: str, samples: NDArray[np.int64], length: int, notes: list[str]
) -> NDArray[np.intp]:
    """Indices of the beats inside the signal, in time order, one to a sample."""
    distinct, first = np.unique(samples, return_index=True)
    inside = first[(distinct >= 0) & (distinct < length)]
    if repeated := samples.size - distinct.size:
        notes.append(f"{name}: beats skipped as repeats on one sample: {repeated}")
    if outside := distinct.size - inside.size:
        notes.append(f"{name}: beats skipped as outside the signal: {outside}")
    return inside
