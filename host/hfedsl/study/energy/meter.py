"""Reads gateways' counters into a run's usage."""

from collections.abc import Sequence

import numpy as np

from hfedsl.gateway.gateway import Gateway
from hfedsl.link.traffic import RADIO_PACKET_BYTES
from hfedsl.study.energy.units import Amounts, Units, amounts, counts_of
from hfedsl.study.energy.usage import Usage

# Framed, both ways. Counted masks send none of these, so they are added here.
INTRODUCTION_BYTES = 186
REVEAL_BYTES = 70  # without the seeds
SEED_BYTES_PER_NEIGHBOR = 64

_UPDATES, _NEIGHBORS, _NOISED = map(Units._fields.index, ("updates", "neighbors", "noised_updates"))
_ON_AIR = amounts(link_bytes=1, packets=1).astype(bool)


def introductions(count: int) -> Amounts:
    return count * amounts(introductions=1, link_bytes=INTRODUCTION_BYTES, packets=2, exchanges=1)


class Meter:
    """What was done before it was made, such as replaying a recording, is not training."""

    def __init__(self, gateways: Sequence[Gateway], usage: Usage, *, counted_masks: bool) -> None:
        self.usage, self._gateways, self._counted_masks = usage, gateways, counted_masks
        self._before = counts_of(gateways)
        self.joules = np.zeros(len(gateways))  # each wearable's

    def take(self, places: list[int]) -> Amounts:
        """Each one's counts since its last reading. Updates read together are one group's."""
        now = counts_of([self._gateways[place] for place in places])
        counts, self._before[places] = now - self._before[places], now
        if np.count_nonzero(counts[:, _UPDATES]) < self.usage.prices.noised_below:
            counts[:, _NOISED] = counts[:, _UPDATES]
        if self._counted_masks:
            reveal = amounts(link_bytes=REVEAL_BYTES, packets=2, exchanges=1)
            seeds = SEED_BYTES_PER_NEIGHBOR * amounts(link_bytes=1, packets=1 / RADIO_PACKET_BYTES)
            counts += np.outer(counts[:, _UPDATES], reveal) + np.outer(counts[:, _NEIGHBORS], seeds)
        return counts

    def read(self, places: list[int], links: Amounts) -> Amounts:
        """Gives each one's seconds since its last reading. A weak link sends packets again."""
        counts = self.take(places)
        counts[:, _ON_AIR] /= links[:, None]
        self.usage.counts += counts.sum(axis=0)
        self.joules[places] += self.usage.joules_of(counts)
        return counts @ self.usage.prices.seconds
