"""What a run has used so far, and its report."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from hfedsl.link.traffic import RADIO_PACKET_BYTES
from hfedsl.study.energy.prices import Prices
from hfedsl.study.energy.units import Amounts, Units, amounts

DAY_S = 86400
UPLOAD_BYTES = 4096  # in one exchange; a wearable that trains nothing has the RAM for long ones


class Usage:
    """Counts are summed over all wearables. `seconds` is on the run's virtual clock."""

    def __init__(self, prices: Prices, wearables: int) -> None:
        self.prices, self.counts, self.seconds = prices, amounts(), 0.0
        self.others: list[Usage] = []  # of those among them who pay other prices
        self._wearables, self._uploads = wearables, False
        self._unit_joules: Amounts = np.sum(list(prices.wearable_joules.values()), axis=0)

    def add_upload(self, size_bytes: int) -> None:
        """Raw signal, sent by all wearables side by side. The other tiers are not modelled."""
        self._uploads = True
        exchanges = math.ceil(size_bytes / UPLOAD_BYTES)
        packets = math.ceil(size_bytes / RADIO_PACKET_BYTES) + exchanges
        upload = amounts(link_bytes=size_bytes, packets=packets, exchanges=exchanges)
        self.counts += upload
        self.seconds += float(upload @ self.prices.seconds) / self._wearables

    def joules_of(self, counts: Amounts) -> Amounts:
        return counts @ self._unit_joules

    def joules(self) -> dict[str, float]:
        """All that training adds on the wearables. Flash counts as compute."""
        total = sum(float(own.joules_of(own.counts)) for own in (self, *self.others))
        radio = self._priced(lambda own: own.wearable_joules)["radio"]
        return {"compute": total - radio, "radio": radio, "total": total}

    def report(self) -> dict[str, Any]:
        prices, total = self.prices, self.joules()["total"]
        counts = sum((other.counts for other in self.others), self.counts)
        a_day = {
            "training": total / self._wearables / max(1, self.seconds / DAY_S),
            "sensing": prices.sensing_watts * DAY_S,
            "sleep": prices.sleep_watts * DAY_S,
        }
        others = {} if self._uploads else self._priced(lambda own: own.other_tiers_joules)
        return {
            "modelled": True,
            "joules_by_cause": self._priced(lambda own: own.wearable_joules),
            "joules_by_tier": {"wearable": total, **others},
            "training_seconds": self.seconds,
            "wearable_joules_a_day": a_day,
            "battery_share_a_day": {name: j / prices.battery_joules for name, j in a_day.items()},
            "cycles": sum(self._priced(lambda own: own.cycles).values()),
            "counts": dict(zip(Units._fields, map(round, counts.tolist()), strict=True)),
        }

    def _priced(self, table_of: Callable[[Prices], dict[str, Amounts]]) -> dict[str, float]:
        parts = [(own.counts, table_of(own.prices)) for own in (self, *self.others)]
        return {name: sum(float(n @ table[name]) for n, table in parts) for name in parts[0][1]}
