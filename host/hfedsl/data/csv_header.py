"""Finds a CSV file's header, and what each of its columns holds."""

import csv
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from hfedsl.data import leads
from hfedsl.data.files import printable, some_of
from hfedsl.data.labels import ACTIVITY, PLACEMENT, RHYTHM
from hfedsl.data.limits import MAX_LINE_CHARACTERS, MAX_TITLE_LINES
from hfedsl.data.recording import ACC_CHANNELS, GYRO_CHANNELS, PPG_CHANNEL, Signal
from hfedsl.errors import HfedslError

ENCODING = "utf-8-sig"
_SEPARATORS = (",", ";", "\t", "|", " ")
_SAMPLE_LINES = 200
_UNIT = r"s|secs?|seconds|ms|millis|us|ns|min|g|mg|m_?s_?2|rad_?s|deg_?s|dps|[mu]?v"
# Each role's spellings, the best first, matched on letters and digits alone.
_SPELLINGS = {
    "time": ("time", "timestamp", "datetime", "t", "seconds(elapsed)?", "elapsed(time)?"),
    "date": ("date",),
    "wearer": ("wearer(id)?", "(subject|participant|patient|person|user)(id)?"),
    "ecg": ("e[ck]g", "e[ck]g(signal|raw|lead)?(ii|2)", r"e[ck]g(signal|raw|lead)?(\d|i+)?"),
    PPG_CHANNEL: ("ppg", "pleth|bvp", "ppggreen", r"ppg(signal|raw|ir|red|\d)"),
    **{name: (f"(acc|accel|accelerometer|acceleration|a){name[-1]}",) for name in ACC_CHANNELS},
    **{name: (f"(gyro|gyr|gyroscope){name[-1]}",) for name in GYRO_CHANNELS},
}
_MAIN_TASK: dict[Signal, str] = {"ecg": "beat", "motion": ACTIVITY, "ppg": RHYTHM}


@dataclass(frozen=True)
class Column:
    index: int
    title: str  # as it is written
    name: str  # in lower case, with `_` between words and without its unit
    unit: str  # letters and digits only; empty if the title states none


@dataclass(frozen=True)
class Header:
    path: Path
    line: int  # counted from 1
    separator: str
    width: int
    first_rows: list[list[str]]
    signal: Signal
    time: Column
    date: Column | None
    wearer: Column | None
    sensors: tuple[dict[str, Column], ...]  # by channel; the first sensor sets the rate
    tasks: dict[str, Column]
    unused: tuple[str, ...]

    def first_cells(self, *columns: Column) -> list[str]:
        return [row[x.index] for row in self.first_rows for x in columns if x.index < len(row)]

    @cached_property
    def has_timestamps(self) -> bool:
        cells = [cell for cell in self.first_cells(self.time) if cell]
        return 2 * sum(bool(re.search(r"\d[:T]\d", cell)) for cell in cells) > len(cells)


class NotARecording(HfedslError):
    """In a folder, such a file is passed over."""


def read(path: Path, wanted: Signal | None, *, guess: bool = False) -> Header:
    """With `guess`, a column such as `signal` or `ch1` may be an ECG."""
    with path.open(encoding=ENCODING, errors="replace") as file:
        bounded = iter(lambda: file.readline(MAX_LINE_CHARACTERS), "")
        lines = list(islice(bounded, MAX_TITLE_LINES + _SAMPLE_LINES))
    if any("\0" in line for line in lines[:2]):
        raise not_text(path)
    # The header is the line, and the separator, that give the most of the columns we know.
    known, line, separator, columns = 0, 0, ",", list[Column]()
    for number, text in enumerate(lines[: MAX_TITLE_LINES + 1], 1):
        if known > 1 and re.search(r"\d[.,;\t]-?\d", text):
            break  # the rows have begun
        for each in _SEPARATORS if re.search("[a-zA-Z]", text) else ():
            cells = _cells(text.lstrip("#"), each)
            own = [_column(index, title) for index, title in enumerate(cells) if title]
            if (count := len(_roles(own))) > known:
                known, line, separator, columns = count, number, each, own
    roles = _roles(columns)
    if guess and "time" in roles and (found := [x for x in columns if leads.may_be_lead(x.name)]):
        roles["ecg"] = found[0]
    signal, sensors = _sensors(path, columns, roles, wanted)
    if not (time := roles.get("time") or roles.get("date")):
        raise HfedslError(f"{path}: no `time` column among: {_titles(columns)}")
    date = roles.get("date") if "time" in roles else None
    tasks = _tasks(columns, signal)
    used = [time, date, roles.get("wearer"), *tasks.values()]
    used += [column for sensor in sensors for column in sensor.values()]
    for column in columns:
        if column not in used and any(each and each.name == column.name for each in used):
            raise HfedslError(f"{path}: two columns are named {printable(column.title)}; keep one")
    return Header(
        path,
        line,
        separator,
        columns[-1].index + 1,
        [_cells(text, separator) for text in lines[line:]],
        signal,
        time,
        date,
        roles.get("wearer"),
        sensors,
        tasks,
        tuple(column.title for column in columns if column not in used),
    )


def not_text(path: Path) -> HfedslError:
    return HfedslError(f'{path}: not UTF-8 text; in a spreadsheet, save it as "CSV UTF-8"')


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line.rstrip("\n;")], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _column(index: int, title: str) -> Column:
    text = title[:100].lower().translate(str.maketrans("µμ²°", "uu2d"))
    name, unit = [*re.split(r"[(\[]", text, maxsplit=1), ""][:2]
    name = "_".join(re.findall(r"[^\W_]+", name))
    if not name.startswith("label") and (ending := re.fullmatch(rf"(.+?)_({_UNIT})", name)):
        name, unit = ending.groups()
    return Column(index, title, name, re.sub(r"[\W_]", "", unit))


def _roles(columns: list[Column]) -> dict[str, Column]:
    squeezed = [(each.name.replace("_", ""), each) for each in columns]
    roles: dict[str, Column] = {}
    for role, spellings in _SPELLINGS.items():
        found = (each for s in spellings for name, each in squeezed if re.fullmatch(s, name))
        if column := next(found, None):
            roles[role] = column
    return roles


def _sensors(
    path: Path, columns: list[Column], roles: dict[str, Column], wanted: Signal | None
) -> tuple[Signal, tuple[dict[str, Column], ...]]:
    def axes(names: tuple[str, ...]) -> tuple[dict[str, Column], ...]:
        absent = [name for name in names if name not in roles]
        if 0 < len(absent) < len(names):
            raise HfedslError(f"{path}: no `{absent[0]}` column among: {_titles(columns)}")
        return () if absent else ({name: roles[name] for name in names},)

    held: list[Signal] = [*(("ecg",) if "ecg" in roles else ())]
    held += ["ppg"] if PPG_CHANNEL in roles else []
    held += ["motion"] if roles.keys() & ACC_CHANNELS else []
    signal = wanted if wanted in held else next(iter(held), None)
    if signal == "motion":
        return signal, axes(ACC_CHANNELS) + axes(GYRO_CHANNELS)
    if signal == "ppg":
        return signal, ({PPG_CHANNEL: roles[PPG_CHANNEL]}, *axes(ACC_CHANNELS))
    named = sorted(columns, key=lambda each: not leads.is_lead_ii(each.name))
    if lead := roles.get("ecg") or next((x for x in named if leads.is_lead(x.name)), None):
        return "ecg", ({lead.name: lead},)
    found = f"its columns are {_titles(columns)}" if columns else "it has no such header"
    raise NotARecording(
        f"{path}: a recording needs the columns `time` and either `acc_x acc_y acc_z`, `ppg` "
        f"or `ecg`; {found if path.stat().st_size else 'the file is empty'}"
    )


def _tasks(columns: list[Column], signal: Signal) -> dict[str, Column]:
    """`label` is the signal's main task, and `label_X` or `X_label` is the task X."""
    tasks: dict[str, Column] = {}
    main = _MAIN_TASK[signal]
    for pattern in (r"labels?()", r"label_(.+)|(.+)_label", f"({main}|{PLACEMENT})", "class()"):
        for column in columns:
            if match := re.fullmatch(pattern, column.name):
                tasks.setdefault(match[match.lastindex or 0] or main, column)
    if signal == "ecg":
        return {main: tasks.get(main) or next(iter(tasks.values()))} if tasks else {}
    return tasks


def _titles(columns: list[Column]) -> str:
    return some_of([column.title for column in columns], 12)
