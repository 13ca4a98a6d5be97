"""One CSV file as recordings."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from hfedsl.data import csv_beats, csv_table, csv_texts, csv_tracks, resampling
from hfedsl.data.csv_gyroscopes import Gyroscopes
from hfedsl.data.csv_header import Column, Header
from hfedsl.data.csv_table import Table
from hfedsl.data.csv_texts import Coded, Spellings
from hfedsl.data.csv_tracks import Session
from hfedsl.data.files import printable, some_of
from hfedsl.data.labels import LabelRanges
from hfedsl.data.limits import MAX_LABELS, MAX_SAMPLES, MAX_WEARERS
from hfedsl.data.recording import AnyRecording, EcgRecording, MotionRecording, PpgRecording
from hfedsl.data.resampling import Stretch
from hfedsl.errors import HfedslError

_SHORTEST_S = 1.0  # a fragment between two gaps that is shorter holds no window
_NO_RANGES = LabelRanges.of([], [], [])


class Importer:
    """Reads the files of one data set, which share spellings, units and the limit on samples."""

    def __init__(self) -> None:
        self.wearer_spellings, self.label_spellings = Spellings(), Spellings()
        self.gyroscopes = Gyroscopes()
        self._samples = 0

    def read(
        self, header: Header, name: str, notes: list[str], counts: Counter[str]
    ) -> list[AnyRecording]:
        """`counts` receives how often it met each flaw."""
        table, texts = csv_table.read(header, notes)
        try:
            table = replace(table, tasks=self._tasks(header, texts, notes))
            cells = texts[header.wearer] if header.wearer else None
            return self._recordings(
                header, self._wearers(table, cells, name, notes), name, notes, counts
            )
        except HfedslError as error:
            raise HfedslError(f"{header.path}: {error}") from error

    def _recordings(
        self,
        header: Header,
        wearers: Iterator[tuple[str, Table]],
        name: str,
        notes: list[str],
        counts: Counter[str],
    ) -> list[AnyRecording]:
        recordings: list[AnyRecording] = []
        for wearer, table in wearers:
            if header.has_timestamps:
                table.times[:] -= table.times.min()
            pieces = self._pieces(header, csv_tracks.sessions(header, table, notes), counts)
            if not pieces:
                counts["wearers skipped for having too few samples"] += 1
                continue
            for number, (session, stretch) in enumerate(pieces, 1):
                own = name if wearer == name else f"{name}/{wearer}"
                own += f"#{number:0{len(str(len(pieces)))}}" if len(pieces) > 1 else ""
                recordings.append(_recording(header, own, wearer, session, stretch, notes))
            self.gyroscopes.add(header, wearer, recordings[-len(pieces) :])
        if not recordings:
            raise HfedslError("no samples at two different times; was the time column rounded?")
        _count_flaws(header, recordings, counts)
        return recordings

    def _wearers(
        self, table: Table, cells: pd.Categorical | None, name: str, notes: list[str]
    ) -> Iterator[tuple[str, Table]]:
        coded = None
        if cells is not None:
            if len(cells.categories) > MAX_WEARERS:
                raise HfedslError(f"more than {MAX_WEARERS:,} wearers")
            coded = csv_texts.wearers(cells, self.wearer_spellings, notes)
        if not (coded and coded.names):
            yield name, table
        elif len(coded.names) == 1:
            yield coded.names[0], table.only(coded.codes == 0)
        else:
            groups = pd.Series(coded.codes).groupby(coded.codes).indices
            yield from (
                (coded.names[code], table[groups[code]]) for code in sorted(groups) if code >= 0
            )

    def _tasks(
        self, header: Header, texts: dict[Column, pd.Categorical], notes: list[str]
    ) -> dict[str, Coded]:
        tasks = {}
        for task, column in header.tasks.items():
            if len((cells := texts[column]).categories) > MAX_LABELS:
                raise HfedslError(
                    f"{printable(column.title)} has more than {MAX_LABELS} different labels"
                )
            if header.signal == "ecg":
                tasks[task] = csv_beats.labels(cells, notes)
            else:
                tasks[task] = csv_texts.labels(cells, self.label_spellings, notes)
        return tasks

    def _pieces(
        self, header: Header, sessions: list[Session], counts: Counter[str]
    ) -> list[tuple[Session, Stretch]]:
        pieces = []
        for session in sessions:
            lead = session.tracks[0]
            found = list(resampling.stretches(lead.times_s, session.rate_hz))
            pieces += [(session, stretch) for stretch in found]
            whole = int(np.isfinite(lead.values[:, 0]).sum())
            counts["rows skipped for repeating a time"] += whole - lead.usable.times_s.size
            counts["gaps that split a recording"] += max(len(found) - 1, 0)
        kept = [x for x in pieces if x[1].length >= _SHORTEST_S * x[1].rate_hz] or pieces[:1]
        rows = sum(stretch.rows.stop - stretch.rows.start for _, stretch in kept)
        counts["rows skipped as fragments between gaps"] += (
            sum(session.tracks[0].times_s.size for session in sessions) - rows
        )
        self._samples += sum(x.length for _, x in kept) * sum(map(len, header.sensors))
        if self._samples > MAX_SAMPLES:
            raise HfedslError(f"takes the data past {MAX_SAMPLES:,} samples")
        return kept


def _recording(
    header: Header,
    name: str,
    wearer: str,
    session: Session,
    stretch: Stretch,
    notes: list[str],
) -> AnyRecording:
    samples = stretch.samples(session.tracks, header.signal)
    channels = tuple(name for sensor in header.sensors for name in sensor)[: samples.shape[1]]
    common = (name, wearer, wearer, stretch.rate_hz)
    times_s, tasks = session.tracks[0].times_s, session.tasks
    if header.signal == "ecg":
        signal_mv = samples[:, 0]
        coded = next(iter(tasks.values()), None)
        beats = csv_beats.beats(
            signal_mv,
            stretch.rate_hz,
            times_s[stretch.rows],
            LabelRanges.from_codes(coded.codes[stretch.rows], coded.names) if coded else _NO_RANGES,
            notes,
        )
        lead = printable(header.sensors[0][channels[0]].title)
        return EcgRecording(*common, lead, signal_mv, *beats, start_s=stretch.start_s)
    rows = stretch.nearest_rows(times_s)
    labels = {task: LabelRanges.from_codes(x.codes[rows], x.names) for task, x in tasks.items()}
    kind = MotionRecording if header.signal == "motion" else PpgRecording
    return kind(*common, channels, samples, labels, start_s=stretch.start_s)


def _count_flaws(header: Header, recordings: list[AnyRecording], counts: Counter[str]) -> None:
    further = some_of(list(header.sensors[-1]))
    for each in recordings:
        counts["samples missing in short gaps"] += int(np.isnan(each.samples[:, 0]).sum())
        counts[f"recordings without {further}"] += len(each.channels) < sum(
            map(len, header.sensors)
        )
        if not isinstance(each, EcgRecording):
            for ranges in each.labels.values():
                counts["labels on one row only, which cover just that sample"] += int(
                    np.count_nonzero(ranges.stops - ranges.starts == 1)
                )
