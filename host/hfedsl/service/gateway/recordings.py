"""Recordings that stand in for the sensors of bench wearables."""

import time
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from hfedsl.data import load
from hfedsl.data.files import some_of
from hfedsl.errors import HfedslError
from hfedsl.link.lockstep import Procedure
from hfedsl.link.wearable import Wearable
from hfedsl.model.recipe import Recipe
from hfedsl.study.parts.roles import assign_roles
from hfedsl.study.parts.splits import Part, all_parts, by_wearer
from hfedsl.study.wearables.bench import replay_of


class Feed(NamedTuple):
    wearer: str
    place: int  # among the data's wearers, as a dry run counts them
    parts: list[Part]


def feeds_for(
    wearers: Sequence[str], data: str | Path, recipe: Recipe, split: str | None
) -> list[Feed]:
    """Each wearer's own recordings; with a `split`, only what a dry run would train on."""
    dataset = load(data, recipe.signal.kind)
    parts = all_parts(dataset, recipe.data)
    if split:
        parts = assign_roles(dataset, recipe, split, can_label=False, has_reference=True).training
    feeds = {
        name: Feed(name, place, own) for place, (name, own) in enumerate(by_wearer(parts).items())
    }
    if len(wearers) == len(feeds) == 1:
        return list(feeds.values())
    if missing := [wearer for wearer in wearers if wearer not in feeds]:
        raise HfedslError(
            f"{dataset.name} has no {'training ' if split else ''}wearer {missing[0]!r}; enroll "
            f"under its names ({some_of(list(feeds), 5)}), or give the data of one wearer"
        )
    return [feeds[wearer] for wearer in wearers]


class Playback:
    """Plays a wearer's recordings over and over in real time, for the page to show."""

    def __init__(self, parts: list[Part], recipe: Recipe) -> None:
        self.started_unix_s = 0.0
        self._parts, self._recipe = cycle(parts), recipe
        self._played: int | None = None

    def interrupt(self) -> None:
        self._played = None

    def advance(self, wearable: Wearable) -> Procedure[None]:
        if self._played is None:
            part = next(self._parts)
            self._replay = replay_of(part, self._recipe, "detected")
            yield from wearable.sense(self._replay.sensing, classify=True)
            yield from wearable.watch()
            self._played, self.started_unix_s = 0, time.time()
            self._rate_hz = part.recording.rate_hz
        samples = self._replay.samples
        due = min(len(samples), int((time.time() - self.started_unix_s) * self._rate_hz))
        if due > self._played:
            yield from wearable.feed(samples[self._played : due], last=due == len(samples))
        self._played = max(self._played, due) if due < len(samples) else None
