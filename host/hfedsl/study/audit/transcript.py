"""Plays a run again and keeps the cut vectors that its gateways received."""

from functools import partial
from typing import NamedTuple

import numpy as np

from hfedsl.arrays import Floats, Int8s, Integers
from hfedsl.study.audit.taps import Batch, TappedBench
from hfedsl.study.audit.truth import Truth
from hfedsl.study.methods.federation import federate
from hfedsl.study.methods.method import SHARED_MODEL, Setting
from hfedsl.study.progress import Progress

PHASES = 3
EVEN_ROUNDS = 6
EARLY_SHARES = (0.0, 0.01, 0.03)


class Snapshot(NamedTuple):
    """The first step of one round, and the model that was published for it."""

    round: int
    parameters: Floats
    numbers: Integers
    windows: Int8s  # as augmented
    cuts: Int8s
    hardness: Floats  # the size of each vector's gradient


class Transcript:
    def __init__(
        self, setting: Setting, bench: TappedBench, rounds: int, progress: Progress
    ) -> None:
        """`rounds` is how many the run played."""
        federation = federate(setting, split=True)
        self.truth = truth = Truth(setting, bench.tapped)
        shape = (len(truth.labels), setting.architecture.wearable.output.size)
        self.latest = np.zeros(shape, np.int8)
        self.releases = np.zeros((len(truth.labels), PHASES), np.float32)
        # Without noise, repeats tell no more than one release does.
        noised = setting.recipe.privacy.noise > 0
        self.sums = np.zeros((shape[0], PHASES, shape[1] * noised), np.float32)
        for wearable, start in zip(bench.tapped, truth.starts, strict=False):
            wearable.on_batch = partial(self._hear, int(start))

        self.even_rounds = {
            -(-rounds * (2 * i + 1) // (2 * EVEN_ROUNDS)) for i in range(EVEN_ROUNDS)
        }
        wanted = self.even_rounds | {1 + int(share * rounds) for share in EARLY_SHARES}
        self.snapshots: list[Snapshot] = []
        for number in range(1, rounds + 1):
            self._phase = (number - 1) * PHASES // rounds
            published = federation.models()[SHARED_MODEL]
            for wearable in bench.tapped:
                wearable.forget_round(keep_windows=number in wanted)
            federation.play_round(number)
            if number in wanted and any(wearable.first_batch for wearable in bench.tapped):
                self.snapshots.append(self._snapshot(number, published, bench))
            progress("Replaying the run", number, rounds)
        self.final_parameters = federation.models()[SHARED_MODEL]

    def _hear(self, start: int, batch: Batch) -> None:
        numbers = start + batch.rows
        self.latest[numbers] = batch.cuts
        self.releases[numbers, self._phase] += 1
        if self.sums.size:
            self.sums[numbers, self._phase] += batch.cuts

    def _snapshot(self, number: int, parameters: Floats, bench: TappedBench) -> Snapshot:
        heard = [
            (start + batch.rows, batch.windows, batch.cuts, np.linalg.norm(batch.gradients, axis=1))
            for wearable, start in zip(bench.tapped, self.truth.starts, strict=False)
            if (batch := wearable.first_batch)
        ]
        return Snapshot(number, parameters, *map(np.concatenate, zip(*heard, strict=True)))
