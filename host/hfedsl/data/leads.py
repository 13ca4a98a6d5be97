"""Picks the ECG lead among a recording's channels."""

import re
from collections.abc import Sequence

_MV_PER_UNIT = {"v": 1e3, "mv": 1.0, "uv": 1e-3, "µv": 1e-3, "μv": 1e-3, "nv": 1e-6}
_LEAD_II = re.compile(r"((ecg|ekg|lead|ml|d)[ _-]*)*ii|ml2", re.IGNORECASE)
_ECG = re.compile(
    r".*(ecg|ekg|lead).*|(ml|d)?i{1,3}|av[rlf]|(v|mv|mcl|ml|cm|cc|cs|d)\d?r?|v[xyz]", re.IGNORECASE
)
# WFDB's default unit is mV, so the unit alone does not rule these out.
_OTHER = re.compile(
    r"e[emo]g|resp|pleth|ppg|spo2|sao2|co2|bp|pap|cvp|press|flow|temp|acc|gyr|eda|pcg|\bart\b",
    re.IGNORECASE,
)


def millivolts_per(unit: str | None) -> float | None:
    """None if the unit is not a voltage."""
    return _MV_PER_UNIT.get((unit or "mV").lower())


def is_lead_ii(name: str) -> bool:
    return _LEAD_II.fullmatch(name.strip()) is not None


def is_lead(name: str) -> bool:
    """Whether a name is beyond doubt that of a lead, where no unit says that it is a voltage."""
    return re.fullmatch(r"(lead_?|ml)?(i{1,3}|av[rlf]|v[1-6])|lead_?\d?", name) is not None


def may_be_lead(name: str) -> bool:
    """Whether a recorder might call its lead so. Other signals go by such names too."""
    plain = r"(signal|value|volt(age|s)?|amplitude|adc|raw|[mu]v|ch|chan(nel)?)_?\d?"
    is_status = re.search("off|status|quality|rate", name)
    return bool(re.fullmatch(plain, name) or (_ECG.fullmatch(name) and not is_status))


def choose(names: Sequence[str], units: Sequence[str | None]) -> int | None:
    """Lead II, else the first named like an ECG lead, else the first voltage that may be one."""
    voltages = [index for index, unit in enumerate(units) if millivolts_per(unit)]
    ranked = (
        [index for index in voltages if is_lead_ii(names[index])]
        + [index for index in voltages if _ECG.fullmatch(names[index].strip())]
        + [index for index in voltages if not _OTHER.search(names[index])]
    )
    return ranked[0] if ranked else None
