"""How a dry run's wearables come, go, lag and drain. Everything is drawn from the run's seed."""

import numpy as np
from numpy.typing import NDArray

from hfedsl.arrays import Flags
from hfedsl.model.round_settings import Fleet

Numbers = NDArray[np.float64]

HOUR_S = 3600
DAY_S = 24 * HOUR_S
AWAY_DAYS, AWAY_EVERY_DAYS = 7, 28
JITTER = 0.1  # of the logarithm of a duration


class FleetModel:
    def __init__(self, fleet: Fleet, count: int, seed: int) -> None:
        self.settings, self._count, self._seed = fleet, count, seed
        self._random = np.random.default_rng([seed, 5])
        self._slowdowns = np.where(self._some(fleet.slow_share), fleet.slowdown, 1.0)
        self.links = np.where(self._some(fleet.weak_share), fleet.weak_link, 1.0)
        self._travels = self._some(fleet.away_share)
        self._leaves_on_day = self._random.integers(0, AWAY_EVERY_DAYS, count)
        self._first_charges = self._random.random(count)

    def reachable(self, now_s: float) -> Flags:
        """Each day a wearer is home for one stretch, from a random time on."""
        day = int(now_s // DAY_S)
        home = ~self._travels | ((day - self._leaves_on_day) % AWAY_EVERY_DAYS >= AWAY_DAYS)
        if self.settings.hours_a_day < 24:
            starts_s = np.random.default_rng([self._seed, 6, day]).uniform(0, DAY_S, self._count)
            home &= (now_s - starts_s) % DAY_S < self.settings.hours_a_day * HOUR_S
        return home

    def charges(self, now_s: float, trained_away: Numbers) -> Numbers:
        """Shares of a full battery. An empty one is exchanged for a full one."""
        if self.settings.battery_hours is None:
            return np.ones(self._count)
        worn_away = now_s / (self.settings.battery_hours * HOUR_S)
        return (self._first_charges - worn_away - trained_away) % 1

    def durations(self, places: list[int], usual_s: Numbers) -> Numbers:
        if self.settings.is_ideal:
            return usual_s
        return usual_s * self._slowdowns[places] * self._random.lognormal(0, JITTER, len(places))

    def drop_out(self, count: int, share_of_round: float) -> Flags:
        """Who falls silent in a part of the round that takes this share of a member's time."""
        return self._random.random(count) < self.settings.dropout * share_of_round

    def _some(self, share: float) -> Flags:
        return self._random.permutation(self._count) < round(share * self._count)
