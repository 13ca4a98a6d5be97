"""A wearable as its gateway sees it: firmware/core/protocol/wearable.cddl, message by message."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hfedsl.arrays import Floats, Int8s, Integers, Labels
from hfedsl.link.beats import Beats
from hfedsl.link.changes import changes_between
from hfedsl.link.channel import Message
from hfedsl.link.hardware import battery_share
from hfedsl.link.lockstep import Procedure
from hfedsl.link.requests import Request
from hfedsl.link.worn_device import Sensing as Sensing
from hfedsl.link.worn_device import WornDevice
from hfedsl.native import core

MARKS_PER_REPLAY = 32
SAMPLES_PER_REPLAY = (core.MAX_DATA_BYTES - 4 * MARKS_PER_REPLAY) // 2


class Status(NamedTuple):
    bench: bool
    labelled: int  # windows in the store
    turned_away: int  # labelled windows that the store had no room or write budget for
    unusable: int  # beats where the signal was missing, flat or saturated
    epoch: int  # with `drawn`, how far it is in going through its store
    drawn: int
    can_draw: bool  # false once every window has had its releases
    public_key: bytes
    model_labelled: int  # of those that are labelled
    battery_millivolts: int  # 0 if it has no battery
    fresh: int  # labelled windows with a release left

    @property
    def battery(self) -> float:
        """The share of its charge that is left; 1 if it has no battery."""
        return battery_share(self.battery_millivolts)


class Models(NamedTuple):
    classifies: bool
    holds_private: bool
    uses_private: bool  # false while the shared model has other windows or classes


class Verdict(NamedTuple):
    kept: bool
    held_back: int  # windows in the check
    frozen_layers: int  # the first ones, which there was no memory to train


class Plan(NamedTuple):
    window_bytes: int
    layers: bytes
    batch: int
    multi_step: bool
    local_rate: float
    proximal: float
    mean_of_steps: bool
    class_weights: bytes
    augmentation: bytes
    noise: float
    max_releases: int
    min_group: int
    update_clip: float
    update_bits: int
    dp_noise: float
    small_group_noise: float
    masks: bool
    thinned: bool


@dataclass(frozen=True)
class Replay:
    """A recording as sensor input."""

    sensing: Sensing
    samples: NDArray[np.int16]  # a column for each channel, if there are several
    beat_samples: Integers
    beat_labels: Labels


class Wearable(WornDevice):
    def status(self) -> Procedure[Status]:
        return Status(*(yield from self._ask(Request.HELLO)))

    def erase(self) -> Procedure[None]:
        yield from self._ask(Request.ERASE)

    def sense(self, sensing: Sensing, *, classify: bool) -> Procedure[None]:
        yield from self._ask(Request.SENSE, *sensing, classify)

    def self_label(self, confidence: float) -> Procedure[None]:
        """After a sense that stores: the installed model labels the beats that it is sure of."""
        yield from self._ask(Request.SELF_LABEL, float(confidence))

    def watch(self) -> Procedure[None]:
        """After a sense that classifies: raise alerts too."""
        yield from self._ask(Request.WATCH)

    def feed(self, samples: NDArray[np.int16], *, last: bool) -> Procedure[Beats]:
        """Samples as sensor input. Gives the beats classified meanwhile."""
        return self._feed(_pieces(samples, np.zeros(0, np.int64), np.zeros(0, np.uint8), last))

    def replay(self, replay: Replay, *, classify: bool = False) -> Procedure[Beats]:
        """Stores the beats' windows, or classifies them and gives the beats."""
        yield from self.sense(replay.sensing, classify=classify)
        return (yield from self.play(replay))

    def play(self, replay: Replay) -> Procedure[Beats]:
        """Feeds the whole recording to a wearable that is sensing."""
        return self._feed(_pieces(replay.samples, replay.beat_samples, replay.beat_labels, True))

    def _feed(self, pieces: Iterable[Message]) -> Procedure[Beats]:
        classified = yield from self._ask_each(Request.REPLAY, pieces)
        return self._read(Beats.read, b"".join(classified))

    def deposit(self, labels: Labels, windows: Int8s) -> Procedure[None]:
        rows = np.column_stack([labels.view(np.int8), windows])
        parts = _parts(rows.tobytes(), core.MAX_DATA_BYTES // rows.shape[1] * rows.shape[1])
        yield from self._ask_each(Request.DEPOSIT, ((windows.shape[1], part) for _, part in parts))

    def install(self, image: bytes) -> Procedure[None]:
        """The shared model in use stays until the whole of this one is in flash."""
        yield from self._ask_each(Request.INSTALL, ((len(image), *part) for part in _parts(image)))

    def models(self) -> Procedure[Models]:
        return Models(*(yield from self._ask(Request.LIST)))

    def personalize(self, settings: bytes) -> Procedure[None]:
        yield from self._ask(Request.PERSONALIZE, settings)

    def tune(self, steps: int, batch: int) -> Procedure[None]:
        at_once = core.MAX_BATCH // batch
        for done in range(0, steps, at_once):
            yield from self._ask(Request.TUNE, min(at_once, steps - done))

    def conclude(self) -> Procedure[Verdict]:
        return Verdict(*(yield from self._ask(Request.CONCLUDE)))

    def discard(self) -> Procedure[None]:
        """Erases the private copy."""
        yield from self._ask(Request.DISCARD)

    def adopt(self, plan: Plan) -> Procedure[None]:
        yield from self._ask(Request.PLAN, *plan)

    def load(self, weights: bytes) -> Procedure[None]:
        yield from self._ask_each(Request.WEIGHTS, _parts(weights))

    def amend(self, old: bytes, new: bytes) -> Procedure[None]:
        """As `load`, in fewer bytes, for a wearable that holds the old weights."""
        yield from self._ask_each(Request.AMEND, changes_between(old, new))

    def begin(self, round_number: int, epoch: int = 0, drawn: int = 0) -> Procedure[None]:
        """Given an earlier status's epoch and draws, the wearable first catches up with it."""
        yield from self._ask(Request.BEGIN, round_number, epoch, drawn)

    def forward(self) -> Procedure[tuple[Labels, Int8s]]:
        """The labels and the flat cut vectors of a new batch; empty if no window may be drawn."""
        labels, vectors, remaining = [], [], 1
        while remaining:
            remaining, some_labels, some_vectors = yield from self._ask(Request.FORWARD)
            labels.append(some_labels)
            vectors.append(some_vectors)
        return np.frombuffer(b"".join(labels), np.uint8), np.frombuffer(b"".join(vectors), np.int8)

    def backward(self, scales: Floats, gradients: Int8s) -> Procedure[None]:
        """A row that is wider than a message goes in pieces, each with the row's scale."""
        step = max(1, core.MAX_DATA_BYTES // (gradients.shape[1] + scales.itemsize))
        room = core.MAX_DATA_BYTES - scales.itemsize
        pieces = [
            (scales[start : start + step].tobytes(), piece)
            for start in range(0, len(scales), step)
            for _, piece in _parts(gradients[start : start + step].tobytes(), room)
        ]
        yield from self._ask_each(Request.BACKWARD, pieces)

    def train(self) -> Procedure[int]:
        """One step through the whole model. Gives the number of windows in it."""
        (count,) = yield from self._ask(Request.TRAIN)
        return int(count)

    def trust(self, authority: bytes) -> Procedure[None]:
        yield from self._ask(Request.TRUST, authority)

    def introduce(self, certificate: bytes) -> Procedure[None]:
        yield from self._ask(Request.INTRODUCE, certificate)

    def finish(self, weight: float, session: int, group: int, value_bytes: int) -> Procedure[bytes]:
        """Ends the round's steps, and gives the update, masked for the group."""
        parts = yield from self._ask(Request.FINISH, float(weight), session, group)
        offsets = range(0, value_bytes, core.MAX_DATA_BYTES)
        parts += yield from self._ask_each(Request.FETCH, zip(offsets))
        return b"".join(parts)

    def reveal(self, session: int, remaining: int) -> Procedure[bytes]:
        (seeds,) = yield from self._ask(Request.REVEAL, session, remaining)
        return bytes(seeds)


def _parts(data: bytes, size: int = core.MAX_DATA_BYTES) -> list[tuple[int, bytes]]:
    """Each after its offset."""
    return [(offset, data[offset : offset + size]) for offset in range(0, len(data), size)]


def _pieces(
    samples: NDArray[np.int16], marked: Integers, labels: Labels, last: bool
) -> Iterator[Message]:
    """The fields of each replay request: its samples, the marks among them, and whether it ends."""
    start, first, total = 0, 0, len(samples)
    while start < total:
        end = min(total, start + SAMPLES_PER_REPLAY // samples[0].size)
        if first + MARKS_PER_REPLAY < len(marked):
            end = min(end, int(marked[first + MARKS_PER_REPLAY]))
        after = int(marked.searchsorted(end))
        marks = np.empty((after - first, 2), np.uint16)
        marks[:, 0], marks[:, 1] = marked[first:after] - start, labels[first:after]
        yield samples[start:end].tobytes(), marks.tobytes(), last and end == total
        start, first = end, after
