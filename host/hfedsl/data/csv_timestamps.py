"""Dates and times of day as people spell them."""

import re
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_DAY_S = 86_400
_MINUTE_S = 60
# Whatever stands before and after the seconds, which may have a comma or a colon as their mark.
_SECONDS = re.compile(r"(.*?\d:\d\d?):(\d\d?)(?:[.,:](\d+))?(.*)")
_MINUTES_SECONDS = re.compile(r"(\d+):(\d\d)[.,](\d+)")
_ISO_LENGTH = len("2024-03-04 23:59:58")
_ELAPSED = re.compile(r"(?:(\d+) days?,? )?(\d+):(\d\d?)")


class Clock:
    """Splits each stamp into its minute and its seconds.

    A file has few distinct minutes, so a thorough parser can be spent on each, and the order of
    day and month can be judged from all of them.
    """

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._runs: list[NDArray[np.intp]] = []  # a minute's number, and its count of rows

    def add(self, cells: "pd.Series[str]") -> NDArray[np.float64]:
        """The seconds within each minute, or NaN where the cell is no time."""
        codes, distinct, seconds = _split_iso(cells) or _split_any(cells)
        timed = [text if ":" in text else "" for text in distinct]
        is_time = np.isfinite(_minutes_s(timed, day_first=False))[codes]
        numbers = np.array([self._numbers.setdefault(x, len(self._numbers)) for x in distinct])
        numbers = numbers[codes[is_time]]
        starts = np.flatnonzero(np.diff(numbers, prepend=-1))
        self._runs.append(np.array([numbers[starts], np.diff(starts, append=numbers.size)]))
        return np.where(is_time, seconds, np.nan)

    def minutes_s(self, notes: list[str]) -> NDArray[np.float64]:
        """For each time that was added, the seconds from the earliest minute to its own."""
        numbers, counts = np.hstack(self._runs)
        codes, numbers = pd.factorize(numbers)
        texts = np.array(list(self._numbers), object)[numbers].tolist()
        month_first, day_first = (_minutes_s(texts, day_first=each) for each in (False, True))
        # The wrong order turns a step of a day into one of a month.
        chosen = min(month_first, day_first, key=np.ptp)
        if np.ptp(month_first - day_first) > 0:
            order = "day/month" if chosen is day_first else "month/day"
            notes.append(f"dates were read as {order}, which puts them closest together")
        minutes_s = (chosen - chosen.min())[codes]
        if not any(re.search(r"\d[-/. ]\w+[-/., ]+\d|day", text) for text in texts):
            minutes_s = np.unwrap(minutes_s, _DAY_S - 3600, period=_DAY_S)  # past midnight
        return np.repeat(minutes_s, counts)


class _Stamps(NamedTuple):
    codes: NDArray[np.intp]  # into `minutes`
    minutes: list[str]
    seconds: NDArray[np.float64]


def _split_iso(cells: "pd.Series[str]") -> _Stamps | None:
    """None unless all are whole ISO 8601 stamps, which pandas reads several times faster."""
    if not re.match(r"\d{4}-\d\d-\d\d[T ]", cells.iloc[0]):
        return None
    stamps = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce", cache=False)
    if stamps.hasnans or min(map(len, np.asarray(cells))) < _ISO_LENGTH:
        return None
    floors = stamps.dt.floor("min")
    codes, minutes = pd.factorize(floors)
    seconds = np.asarray((stamps - floors) / pd.Timedelta(seconds=1))
    return _Stamps(codes, minutes.strftime("%Y-%m-%d %H:%M").tolist(), seconds)


def _split_any(cells: "pd.Series[str]") -> _Stamps:
    texts, seconds = zip(*map(_split, cells.fillna("").tolist()), strict=True)
    codes, minutes = pd.factorize(np.array(texts, object))
    return _Stamps(codes, minutes.tolist(), np.array(seconds))


def _split(cell: str) -> tuple[str, float]:
    cell = cell.strip()[:100]
    if match := _SECONDS.fullmatch(cell):
        return match[1] + match[4], float(f"{match[2]}.{match[3] or 0}")
    if match := _MINUTES_SECONDS.fullmatch(cell):
        return "0:00", int(match[1]) * _MINUTE_S + float(f"{match[2]}.{match[3]}")
    return cell, 0.0


def _minutes_s(texts: list[str], *, day_first: bool) -> NDArray[np.float64]:
    seconds = np.full(len(texts), np.nan)
    dates = {}
    for index, text in enumerate(texts):
        if match := _ELAPSED.fullmatch(text):
            days, hours, minutes = (int(each or 0) for each in match.groups())
            seconds[index] = days * _DAY_S + (hours * 60 + minutes) * _MINUTE_S
        else:
            dates[index] = text.replace("_", " ")
    year_first = any(re.match(r"\d{4}", text) for text in dates.values())
    with warnings.catch_warnings(action="ignore"):  # that an impossible order was swapped
        parsed = pd.to_datetime(
            list(dates.values()),
            format="mixed",
            dayfirst=day_first and not year_first,
            utc=True,
            errors="coerce",
        )
    seconds[list(dates)] = (parsed - pd.Timestamp(0, tz="UTC")).total_seconds()
    return seconds
