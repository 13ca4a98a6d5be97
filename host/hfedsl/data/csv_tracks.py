"""One wearer's rows of a CSV file as sessions of tracks, in seconds, mV and g."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hfedsl.data import leads, timeline, units
from hfedsl.data.csv_header import Header
from hfedsl.data.csv_table import Table
from hfedsl.data.csv_texts import Coded
from hfedsl.data.recording import ACC_CHANNELS
from hfedsl.data.resampling import Track, nominal_rate_hz, whole_rows
from hfedsl.data.timeline import Rows, Times
from hfedsl.errors import HfedslError

_GRAVITY_G = np.array([0, 0, 1], np.float32)


@dataclass(frozen=True, eq=False)
class Session:
    """From one start of the clock."""

    tracks: list[Track]
    tasks: dict[str, Coded]  # for the rows of the first track
    rate_hz: float


def sessions(header: Header, table: Table, notes: list[str]) -> list[Session]:
    """A session in which time does not advance is left out."""
    found = []
    for part in _in_time_order(table, notes):
        # An ECG's beat may be marked on a row that has no sample.
        own = [
            part if header.signal == "ecg" else part.only(whole_rows(values))
            for values in part.sensors
        ]
        tracks = [_track(x.times, x.sensors[index], notes) for index, x in enumerate(own)]
        if tracks[0].period_s:
            found.append((tracks, own[0].tasks))
    if not found:
        return []
    longest = max((tracks[0] for tracks, _ in found), key=lambda track: track.times_s.size)
    time_unit = "s" if header.has_timestamps else header.time.unit
    seconds = units.seconds_per(time_unit, longest.period_s, header.signal, notes)
    units.check_rate(rate_hz := 1 / (longest.period_s * seconds), header.signal)
    if header.signal == "motion" and units.lacks_gravity(longest.values, rate_hz):
        # A wearable takes a window without gravity for a dead sensor's.
        g_per = units.g_per_without_gravity(header.sensors[0][ACC_CHANNELS[0]].unit, notes)
        for tracks, _ in found:
            tracks[0] = Track(tracks[0].times_s, tracks[0].values * np.float32(g_per) + _GRAVITY_G)
        scales = [1.0] * len(table.sensors)
    else:
        scales = [_scale(header, index, own, notes) for index, own in enumerate(table.sensors)]
    return [
        Session(
            [track.scaled(seconds, scale) for track, scale in zip(tracks, scales, strict=True)],
            tasks,
            nominal_rate_hz(tracks[0].period_s * seconds),
        )
        for tracks, tasks in found
    ]


def _in_time_order(table: Table, notes: list[str]) -> list[Table]:
    """One for each start of the clock."""
    if (table.times[1:] >= table.times[:-1]).all():
        return [table]
    parts = _without_copies(timeline.sessions(table.times), table.times, table.sensors[0], notes)
    if len(parts) > 1:
        notes.append("time starts again within a wearer's rows; each start is a new recording")
    return [table[rows] for rows in parts]


def _without_copies(
    parts: list[Rows], times: Times, values: NDArray[np.float32], notes: list[str]
) -> list[Rows]:
    """Rows that were pasted twice look like a restarted clock, but hold nothing new."""
    if len(parts) == 1:
        return parts
    rows = np.concatenate(parts)
    repeated = pd.DataFrame(np.column_stack([times[rows], values[rows]])).duplicated().to_numpy()
    flags = np.split(repeated, np.cumsum([part.size for part in parts])[:-1])
    overlaps = [
        own[: max(1, int(np.searchsorted(times[part], times[before[-1]], "right")))].all()
        for before, part, own in zip(parts, parts[1:], flags[1:], strict=False)
    ]
    if not all(overlaps):
        return parts
    notes.append(f"rows skipped as copies of others: {np.count_nonzero(repeated):,}")
    rows = rows[~repeated]
    return [rows[np.argsort(times[rows], kind="stable")]]


def _track(times: Times, values: NDArray[np.float32], notes: list[str]) -> Track:
    if (firsts := timeline.packets(times, values)) is not None:
        if timeline.is_mixture(firsts, values):
            raise HfedslError(
                "rows with the same time seem to come from different devices; "
                "tell them apart in a `wearer` column"
            )
        notes.append("many rows share a time; they were spaced evenly, in the file's order")
        times = timeline.spread(times, firsts)
    return Track(times, values)


def _scale(header: Header, sensor: int, values: NDArray[np.float32], notes: list[str]) -> float:
    channel, column = next(iter(header.sensors[sensor].items()))
    if header.signal == "ecg":
        return leads.millivolts_per(column.unit) or 1.0
    if channel in ACC_CHANNELS and (whole := values[whole_rows(values)]).size:
        return units.g_per(column.unit, whole, notes)
    return 1.0
