"""Attempts to rebuild a batch's hardest window from weight updates.

A dense layer's gradient is the sum of its inputs, each times that window's error. Late in training
one hard window often outweighs the rest, so the gradient holds its activations.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from hfedsl.arrays import Floats, Int8s
from hfedsl.model.layer_table import Kind, LayerTable, Row, Tensor
from hfedsl.model.updates import TALLY_BYTES
from hfedsl.study.audit.cut_attempts import MOST_KNOWN_WINDOWS, top_tenth
from hfedsl.study.audit.decoders import Clues, Rebuilt, rebuild
from hfedsl.study.audit.probe import Probe, Sighting
from hfedsl.study.audit.truth import Truth
from hfedsl.study.methods.method import Setting
from hfedsl.study.progress import Progress

SIGHTINGS = 12_000
# Of other windows' activations and of noise, against the hardest window's.
BLURS = ((0.1, 0.0), (0.4, 0.0), (0.2, 1.0), (0.2, 3.0))


class _Reading(NamedTuple):
    number: int
    evidence: Floats
    exposure: float


def update_attempts(
    setting: Setting, rounds: int, progress: Progress, *, split: bool
) -> tuple[dict[str, Rebuilt], Truth]:
    """`setting` starts from the final model. `rounds` is how many the run played."""
    probe = Probe(setting, split=split)
    reader = _Reader(setting, probe.truth, probe.bits, split=split)
    readings: dict[str, list[_Reading]] = {}
    rounds = min(rounds, -(-SIGHTINGS // len(probe.gateways)))
    for number in range(1, rounds + 1):
        for sighting in probe.play_round(number):
            readings.setdefault(sighting.source, []).append(reader.read(sighting))
        progress("Probing updates", number, rounds)
    attempts = {}
    for source, found in readings.items():
        numbers, evidence, exposure = map(np.array, zip(*found, strict=True))
        exposed = (
            each.only(top_tenth(exposure)).tempered(probe.truth)
            for each in reader.decoders(Clues(numbers, evidence))
        )
        attempts[f"{source}, most exposed tenth"] = max(exposed, key=lambda each: each.r2)
    return attempts, probe.truth


def _unit(values: Floats) -> Floats:
    scaled: Floats = values / (np.linalg.norm(values, axis=-1, keepdims=True) + 1e-20)
    return scaled


class _Reader:
    def __init__(self, setting: Setting, truth: Truth, bits: int, *, split: bool) -> None:
        self._truth, self._width = truth, np.dtype(f"<i{bits // 8}")
        self._whole, self._parameters = setting.architecture.whole, setting.initial_parameters
        self._table = setting.architecture.on_wearable(split=split)
        weighted = [row for row in self._table.rows if row.kind is Kind.CONV]
        # The dense layer that reads the signal, or else the first one.
        dense = [row for row in weighted if row.input.length == 1]
        self._row = next(iter([*filter(self._reads_signal, dense), *dense]), None)
        self._at_cut = split and self._row is weighted[-1]
        if not split:
            scores = self._activations(self._whole.rows[-1], truth.windows)
            picks = np.minimum(truth.labels, len(truth.classes) - 1)[:, None]
            self._losses = -np.take_along_axis(log_softmax(scores, axis=1), picks, 1)[:, 0]

    def read(self, sighting: Sighting) -> _Reading:
        numbers, gradients = sighting.numbers, sighting.gradients
        hardness = np.linalg.norm(gradients, axis=1) if gradients.size else self._losses[numbers]
        hardest = int(hardness.argmax())
        count = self._table.parameter_count
        values = np.frombuffer(sighting.update, self._width, count, TALLY_BYTES).astype(np.float32)
        if (row := self._row) is None:
            return _Reading(numbers[hardest], _unit(values), hardness[hardest])
        before = self._table.rows[: self._table.rows.index(row)]
        layer = values[sum(other.parameter_count for other in before) :][: row.parameter_count]
        weights, errors = np.split(layer, [row.fan_in * row.output.channels])
        if self._at_cut:
            # The gateway made its own batch's errors, and turns away from the other windows'.
            spread = gradients.T @ gradients
            others = np.eye(len(spread)) * (spread.trace() / len(spread) * sighting.members + 1e-30)
            direction = np.linalg.solve(spread + others, gradients[hardest]).astype(np.float32)
        else:
            direction = errors
        inputs = _unit(direction) @ weights.reshape(-1, row.fan_in)
        # The more of the gradient lies along this window's error, the more it dominates.
        exposure = hardness[hardest] * float(
            np.linalg.norm(inputs) / (np.linalg.norm(weights) + 1e-9)
        )
        return _Reading(
            numbers[hardest], _unit(inputs[: self._table.feeders(row)[0].size]), exposure
        )

    def decoders(self, received: Clues) -> Iterator[Rebuilt]:
        """One learns from other gateways' readings. The others learn from activations that the
        attacker works out, blurred as a sum blurs them."""
        yield rebuild(self._truth, received, received)
        if self._row is None:
            return
        numbers, windows = self._truth.augmented_sample(MOST_KNOWN_WINDOWS, "updates")
        source = self._table.feeders(self._row)[0]
        feeder = self._maker_of(source)
        own = windows[:, source.offset : source.offset + source.size]
        inputs = self._activations(feeder, windows) if feeder else own
        inputs = _unit(inputs.astype(np.float32))
        random = np.random.default_rng(0)
        for mixing, noise in BLURS:
            shares = mixing * random.standard_normal((3, len(inputs), 1), np.float32)
            others = sum(share * random.permutation(inputs) for share in shares)
            others += noise * _unit(random.standard_normal(inputs.shape, np.float32))
            yield rebuild(self._truth, Clues(numbers, _unit(inputs + others)), received)

    def _reads_signal(self, row: Row) -> bool:
        source = self._table.feeders(row)[0]
        maker = self._maker_of(source)
        return self._reads_signal(maker) if maker else source is self._table.inputs[0]

    def _maker_of(self, tensor: Tensor) -> Row | None:
        return next((row for row in self._table.rows if row.output is tensor), None)

    def _activations(self, row: Row, windows: Int8s) -> Floats:
        table = LayerTable(self._whole.inputs, self._whole.rows[: self._whole.rows.index(row) + 1])
        levels = table.run(table.quantize(self._parameters[: table.parameter_count]), windows)
        return row.output.real(levels)
