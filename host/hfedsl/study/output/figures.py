"""Figures as short text, the same on the terminal and in a report."""

import math

MISSING = "-"
SCALES: dict[str, dict[str, float]] = {
    "J": {"MJ": 1e6, "kJ": 1e3, "J": 1, "mJ": 1e-3},
    "B": {"GB": 1e9, "MB": 1e6, "kB": 1e3, "B": 1},
    "s": {"days": 86400, "h": 3600, "min": 60, "s": 1},
}


def written(unit: str, mean: float | None, sd: float | None = None) -> str:
    """`unit` is J, B, s, % for a share, x for a ratio, or empty."""
    if mean is None:
        return MISSING
    if unit == "%":
        scale, decimals, suffix = 0.01, 2, "%"
    elif unit in SCALES:
        scales = SCALES[unit]
        name = next((name for name, size in scales.items() if mean >= size), list(scales)[-1])
        scale, decimals, suffix = scales[name], _decimals(mean / scales[name]), f" {name}"
    else:
        scale, decimals, suffix = 1, _decimals(mean) if unit == "x" else 2, ""
    numbers = (f"{value / scale:z,.{decimals}f}" for value in (mean, sd) if value is not None)
    return " ± ".join(numbers) + suffix


def _decimals(value: float) -> int:
    """For three significant digits."""
    return max(0, 2 - math.floor(math.log10(value))) if value > 0 else 0
