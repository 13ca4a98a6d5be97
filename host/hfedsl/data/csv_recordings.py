"""One CSV file as recordings."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from hfedsl.data import csv_beats, csv_table, csv_texts, csv_tracks, resampling
from hfedsl.data.csv_gyroscopes import Gyroscopes
from hfedsl.data.csv_header import Header
from hfedsl.data.csv_texts import Coded, Spellings
from hfedsl.data.csv_tracks import Session
from hfedsl.data.files import printable, some_of
from hfedsl.data.labels import LabelRanges
from hfedsl.data.limits import MAX_LABELS, MAX_SAMPLES, MAX_WEARERS
from hfedsl.data.recording import AnyRecording, EcgRecording, MotionRecording, PpgRecording
from hfedsl.data.resampling import Stretch
from hfedsl.data.timeline import Rows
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
        table = csv_table.read(header, notes)
        try:
            return self._recordings(header, table, name, notes, counts)
        except HfedslError as error:
            raise HfedslError(f"{header.path}: {error}") from error

    def _recordings(
        self,
        header: Header,
        table: csv_table.Table,
        name: str,
        notes: list[str],
        counts: Counter[str],
    ) -> list[AnyRecording]:
        tasks = self._tasks(header, table, notes)
        unit = "s" if table.has_timestamps else header.time.unit
        recordings: list[AnyRecording] = []
        for wearer, rows in self._wearers(header, table, name, notes):
            if table.has_timestamps:
                table.times[rows] -= table.times[rows].min()
            sessions = csv_tracks.sessions(header, table.times, table.sensors, rows, unit, notes)
            pieces = self._pieces(header, sessions, counts)
            if not pieces:
                counts["wearers skipped for having too few samples"] += 1
                continue
            for number, (session, stretch) in enumerate(pieces, 1):
                own = name if wearer == name else f"{name}/{wearer}"
                own += f"#{number:0{len(str(len(pieces)))}}" if len(pieces) > 1 else ""
                recordings.append(_recording(header, own, wearer, session, stretch, tasks, notes))
            self.gyroscopes.add(header, wearer, recordings[-len(pieces) :])
        if not recordings:
            raise HfedslError("no samples at two different times; was the time column rounded?")
        _count_flaws(header, recordings, counts)
        return recordings

    def _wearers(
        self, header: Header, table: csv_table.Table, name: str, notes: list[str]
    ) -> Iterator[tuple[str, Rows]]:
        coded = None
        if header.wearer:
            cells = table.texts[header.wearer]
            if len(cells.categories) > MAX_WEARERS:
                raise HfedslError(f"more than {MAX_WEARERS:,} wearers")
            coded = csv_texts.wearers(cells, self.wearer_spellings, notes)
        if not (coded and coded.names):
            yield name, np.arange(table.times.size)
            return
        order = np.argsort(coded.codes, kind="stable")
        edges = np.searchsorted(coded.codes[order], np.arange(len(coded.names)))
        for wearer, rows in zip(coded.names, np.split(order, edges)[1:], strict=True):
            if rows.size:
                yield wearer, rows

    def _tasks(self, header: Header, table: csv_table.Table, notes: list[str]) -> dict[str, Coded]:
        tasks = {}
        for task, column in header.tasks.items():
            if len((cells := table.texts[column]).categories) > MAX_LABELS:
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
            sum(session.rows.size for session in sessions) - rows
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
    tasks: dict[str, Coded],
    notes: list[str],
) -> AnyRecording:
    samples = stretch.samples(session.tracks, header.signal)
    channels = tuple(name for sensor in header.sensors for name in sensor)[: samples.shape[1]]
    common = (name, wearer, wearer, stretch.rate_hz)
    times_s = session.tracks[0].times_s
    if header.signal == "ecg":
        signal_mv = samples[:, 0]
        coded = next(iter(tasks.values()), None)
        rows = session.rows[stretch.rows]
        beats = csv_beats.beats(
            signal_mv,
            stretch.rate_hz,
            times_s[stretch.rows] - stretch.start_s,
            LabelRanges.from_codes(coded.codes[rows], coded.names) if coded else _NO_RANGES,
            notes,
        )
        lead = printable(header.sensors[0][channels[0]].title)
        return EcgRecording(*common, lead, signal_mv, *beats, start_s=stretch.start_s)
    rows = session.rows[stretch.nearest_rows(times_s)]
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
