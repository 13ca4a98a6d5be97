"""A study's bench wearables, and recordings played to them."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from hfedsl.arrays import UNLABELLED, Floats, Int8s, Labels
from hfedsl.data import ACC_CHANNELS, GYRO_CHANNELS, AnyRecording
from hfedsl.errors import HfedslError
from hfedsl.gateway.sensing import channels_for, sensing_for
from hfedsl.link.addresses import open_transport
from hfedsl.link.lockstep import Procedure, T, run, run_together
from hfedsl.link.provisioning import provisioning_record
from hfedsl.link.transport import Transport
from hfedsl.link.virtual import VirtualTransport
from hfedsl.link.wearable import Replay, Sensing, Wearable
from hfedsl.model.architecture import window_layout
from hfedsl.model.recipe import Recipe
from hfedsl.native import core
from hfedsl.study.parts.splits import Part, by_wearer
from hfedsl.study.wearables.model_labels import ModelLabeller

ENTROPY_BYTES = 1024
FULL_SCALE = 16000  # half of int16, which leaves the filter room
MISSING_SAMPLE = -32768
UNITS_PER_STEP = dict.fromkeys(ACC_CHANNELS, core.G_PER_STEP) | dict.fromkeys(
    GYRO_CHANNELS, core.RAD_S_PER_STEP
)
GLITCH_SPANS = 200  # a range this many times that of 99% of the samples comes from glitches
AT_ONCE = 64  # bounds the recordings held as samples
PEAKS = ("detected", "annotated")


def seeded_bytes(seed: int, purpose: str, size: int = 32) -> bytes:
    """Stands in for a device's entropy, so that a study can be repeated."""
    return hashlib.shake_256(f"{seed}/{purpose}".encode()).digest(size)


def seeded_entropy(seed: int, index: int) -> bytes:
    return seeded_bytes(seed, f"wearable {index}", ENTROPY_BYTES)


def virtual_transport(seed: int = 0, index: int = 0) -> VirtualTransport:
    return VirtualTransport(provisioning_record(bench=True), seeded_entropy(seed, index))


def open_device(url: str, seed: int = 0, index: int = 0) -> Transport:
    return open_transport(url, provisioning_record(bench=True), seeded_entropy(seed, index))


class Bench:
    """The first wearables are the devices that the user named. The rest are virtual."""

    def __init__(self, devices: Sequence[Wearable] = (), seed: int = 0) -> None:
        self.devices, self.seed = devices, seed

    def wearable(self, index: int) -> Wearable:
        if index < len(self.devices):
            return self.devices[index]
        transport = virtual_transport(self.seed, index)
        transport.board.lend_spare_memory()  # saves a second forward pass, and changes no result
        return Wearable(transport)


@contextmanager
def open_bench(urls: Sequence[str], seed: int) -> Iterator[Bench]:
    with ExitStack() as stack:
        devices = []
        for index, url in enumerate(urls):
            transport = open_device(url, seed, index)
            devices.append(Wearable(stack.enter_context(closing(transport))))
            if not run(devices[-1].status()).bench:
                raise HfedslError(f"{url} is not a bench wearable, so it takes no recordings")
        yield Bench(devices, seed)


def run_in_blocks(procedures: Iterable[Procedure[T]]) -> list[T]:
    waiting = iter(procedures)
    blocks = iter(lambda: run_together(islice(waiting, AT_ONCE)), [])
    return list(chain.from_iterable(blocks))


def samples_of(recording: AnyRecording) -> NDArray[np.int16]:
    """As a sensor would give them: a column for each channel, if there are several."""
    steps = np.empty_like(recording.samples)
    for index, (name, signal) in enumerate(
        zip(recording.channels, recording.samples.T, strict=True)
    ):
        if recording.signal != "ecg" and name in UNITS_PER_STEP:
            steps[:, index] = signal / np.float32(UNITS_PER_STEP[name])
        else:
            # The gain is set as one would a recorder's. Windows do not depend on it.
            low, high = _range_of(signal)
            gain = np.float32(2 * FULL_SCALE / max(high - low, 1e-9))
            np.subtract(signal, (low + high) / 2, out=steps[:, index])
            steps[:, index] *= gain
    np.rint(steps, out=steps).clip(-32767, 32767, out=steps)  # in place: it may be a day long
    steps[np.isnan(steps)] = MISSING_SAMPLE
    return (steps if steps.shape[1] > 1 else steps[:, 0]).astype(np.int16)


def _range_of(signal: Floats) -> tuple[float, float]:
    """Glitches, such as a logger's -9999, lie outside it, or they would leave the rest no steps."""
    low, high = np.fmin.reduce(signal), np.fmax.reduce(signal)
    some = signal[:: 1 + len(signal) // 100_000]
    if not (some := some[np.isfinite(some)]).size:
        return low, high
    usual_low, usual_high = np.quantile(some, (0.005, 0.995)).astype(np.float32)
    if not 0 < (room := GLITCH_SPANS * (usual_high - usual_low)) < high - low:
        return low, high
    return max(low, usual_low - room / 4), min(high, usual_high + room / 4)


def sensor_input(
    recording: AnyRecording, recipe: Recipe, *, detect: bool = True
) -> tuple[Sensing, NDArray[np.int16]]:
    """How to sense a recording, and the samples of those channels that the recipe uses."""
    available, samples = len(recording.channels), samples_of(recording)
    sensing = sensing_for(recipe, recording.rate_hz, detect=detect, channels=available)
    return sensing, samples[:, : channels_for(recipe, available)] if available > 1 else samples


def replay_of(part: Part, recipe: Recipe, peaks: str) -> Replay:
    sensing, samples = sensor_input(part.recording, recipe, detect=peaks == "detected")
    return Replay(sensing, samples, part.mark_samples, part.labels)


def fill_store(
    wearable: Wearable,
    parts: Sequence[Part],
    recipe: Recipe,
    peaks: str,
    labeller: ModelLabeller | None = None,
) -> Procedure[None]:
    yield from wearable.erase()
    # Real labels go first, so that they have the first call on the write budget.
    for part in sorted(parts, key=lambda part: not part.labelled.any()):
        replay = replay_of(part, recipe, peaks)
        if labeller and not part.labelled.any():
            yield from labeller.replay(wearable, replay)
        else:
            yield from wearable.replay(replay)
    if labeller:
        yield from labeller.count(wearable)


def windows_by_wearer(
    parts: Sequence[Part], recipe: Recipe, peaks: str, labeller: ModelLabeller | None = None
) -> list[tuple[Labels, Int8s]]:
    """The labelled windows that each wearer's store holds after a replay."""
    window_bytes = sum(tensor.size for tensor in window_layout(recipe))

    def collect(own_parts: list[Part]) -> Procedure[tuple[Labels, Int8s]]:
        transport = virtual_transport()
        yield from fill_store(Wearable(transport), own_parts, recipe, peaks, labeller)
        labels, windows = transport.stored_windows(window_bytes)
        return labels[labels != UNLABELLED], windows[labels != UNLABELLED]

    return run_in_blocks(map(collect, by_wearer(parts).values()))


def pooled_windows(
    parts: Sequence[Part], recipe: Recipe, peaks: str, labeller: ModelLabeller | None = None
) -> tuple[Labels, Int8s]:
    labels, windows = zip(*windows_by_wearer(parts, recipe, peaks, labeller), strict=True)
    return np.concatenate(labels), np.concatenate(windows)
