"""The things that are counted in a run. Every cost is a sum of these counts, each times a price."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hfedsl.gateway.gateway import Gateway

Amounts = NDArray[np.float64]  # one for each member of Units, along the last axis


class Units(NamedTuple):
    forwards: float = 0
    backwards: float = 0
    steps: float = 0
    loads: float = 0
    updates: float = 0
    neighbors: float = 0
    link_bytes: float = 0  # framed, both ways
    packets: float = 0
    exchanges: float = 0
    introductions: float = 0
    stored_windows: float = 0
    noised_updates: float = 0


def amounts(**named: float) -> Amounts:
    return np.array(Units(**named), np.float64)


def counts_of(gateways: Sequence[Gateway]) -> Amounts:
    """A row for each, of all that its wearable has done in rounds."""
    rows = []
    for gateway in gateways:
        work, link = gateway.work, gateway.wearable.channel
        done = (work.forwards, work.backwards, work.steps, work.loads, work.updates, work.neighbors)
        sent = (link.bytes_sent + link.bytes_received, link.packets, link.exchanges)
        rows.append((*done, *sent, 0, 0, 0))
    return np.array(rows, np.float64).reshape(-1, len(Units._fields))
