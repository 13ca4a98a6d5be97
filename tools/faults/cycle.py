"""A wearable's full cycle, in which every kind of request occurs and everything is stored."""

import struct
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from hfedsl.coordinator.enrollment import Authority
from hfedsl.data import load
from hfedsl.gateway.installing import image_of
from hfedsl.gateway.personalizing import personalize
from hfedsl.gateway.plans import plan_for
from hfedsl.gateway.sensing import sensing_for
from hfedsl.gateway.wearing import start_wearing
from hfedsl.link.hardware import SOURCES
from hfedsl.link.lockstep import Procedure, run
from hfedsl.link.provisioning import link_key_of, provisioning_record
from hfedsl.link.virtual import VirtualTransport
from hfedsl.link.wearable import Replay, Wearable
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe_file import load_recipe
from hfedsl.study.wearables.bench import samples_of, seeded_bytes

START_S = 1_800_000_000
LATER_S, LATER_CLASS = START_S + 5000, 3  # a labelled range that the cycle itself never reaches
FULL_SCALE = 32_000
BATCH = 4
RECIPE = load_recipe(
    "ecg",
    {
        "privacy.min_group": 2,
        "personalization.steps": 4,
        "personalization.rate": 1,
        "personalization.batch": BATCH,
    },
)
ARCHITECTURE = Architecture.of(RECIPE)
WINDOW_BYTES = ARCHITECTURE.whole.input_bytes
RECORDING = load("synthetic:1x1").recordings[0]
SAMPLES, SECOND = samples_of(RECORDING), round(RECORDING.rate_hz)
SENSING = sensing_for(RECIPE, RECORDING.rate_hz, detect=True)
PLAN = plan_for(RECIPE, ARCHITECTURE, BATCH, split=True)
_PARAMETERS = ARCHITECTURE.initial_parameters(0)
WEIGHTS = ARCHITECTURE.wearable.quantize(_PARAMETERS[: ARCHITECTURE.wearable.parameter_count])
RECORD = provisioning_record(bench=True)[:24] + seeded_bytes(0, "keys", 128)
AUTHORITY = Authority()


class PowerCutError(Exception):
    pass


class Line:
    """A virtual wearable with every sensor, behind the real frames and cipher."""

    name = "virtual:"
    link_key: bytes | None = link_key_of(RECORD)

    def __init__(self, flash: bytes | None = None, seed: int = 0) -> None:
        self.virtual = VirtualTransport(RECORD, seeded_bytes(seed, "entropy"))
        self.board = self.virtual.board
        for source in range(len(SOURCES)):
            self.board.sensors.attach(source, SENSING.rate_millihz, FULL_SCALE)
        self.board.watch_nonces()
        if flash is not None:
            self.board.load_flash(flash)
            self.board.reset()

    def write(self, data: bytes) -> None:
        self.virtual.write(data)
        self._check_power()

    def read(self, timeout_s: float) -> bytes:
        return self.virtual.read(timeout_s)

    def close(self) -> None:
        pass

    def sense(self, samples: bytes) -> None:
        self.board.sensors.feed(samples)
        self.board.work()
        self._check_power()

    def _check_power(self) -> None:
        if not self.board.powered:
            raise PowerCutError


class Step(NamedTuple):
    name: str
    action: Callable[[Wearable], Procedure[Any]] | bytes  # requests, or the sensor's samples
    uses_round: int = 0  # which must never begin again once this step is acknowledged

    def take(self, line: Line, wearable: Wearable) -> None:
        if isinstance(self.action, bytes):
            line.sense(self.action)
        else:
            run(self.action(wearable))


def windows(count: int, seed: int) -> Any:
    return np.random.default_rng(seed).integers(-90, 90, (count, WINDOW_BYTES), np.int8)


def model(version: int) -> bytes:
    """Calls every beat ventricular. Its version stands where `describe` shows it."""
    classes, parameters = RECIPE.data.classes, _PARAMETERS * np.float32(0.1)
    parameters[classes.index("V") - len(classes)] = 1
    image = image_of(RECIPE, ARCHITECTURE.whole, parameters)
    return image[:12] + struct.pack("<I", 100 + version) + image[16:]


def sensed(first_s: int, last_s: int) -> Iterator[Step]:
    for start_s in range(first_s, last_s, 3):
        yield Step("sense", SAMPLES[start_s * SECOND :][: 3 * SECOND].tobytes())


def raise_alerts(wearable: Wearable) -> Procedure[None]:
    yield from wearable.sense(SENSING, classify=True)
    yield from wearable.watch()
    yield from wearable.play(_replay(40))


def prepare_round(wearable: Wearable) -> Procedure[None]:
    yield from wearable.adopt(PLAN)
    yield from wearable.load(WEIGHTS)


def begin_round(wearable: Wearable, number: int) -> Procedure[None]:
    yield from prepare_round(wearable)
    yield from wearable.begin(number)


def _replay(seconds: int) -> Replay:
    beats = RECORDING.beat_samples[RECORDING.beat_samples < seconds * SECOND]
    return Replay(SENSING, SAMPLES[: seconds * SECOND], beats, np.zeros(len(beats), np.uint8))


def _enroll(wearable: Wearable) -> Procedure[None]:
    yield from wearable.trust(AUTHORITY.public_key)
    for slot, key in enumerate([(yield from wearable.status()).public_key, bytes([9] * 32)]):
        certificates = AUTHORITY.enroll(str(slot), 0, slot, (key, key), bench=True)
        yield from wearable.introduce(certificates.wearable)


def _acknowledge(wearable: Wearable) -> Procedure[None]:
    yield from wearable.poll(max((yield from wearable.poll()).newest - 1, 0))


def _worn_steps() -> Iterator[Step]:
    yield Step("set time", lambda w: w.set_time(START_S))
    yield Step("install", lambda w: w.install(model(1)))
    yield Step("wear", lambda w: w.wear("ecg", SENSING, 0.5))
    yield Step("label later", lambda w: w.label(LATER_CLASS, LATER_S, LATER_S + 100))
    yield from sensed(0, 21)
    yield Step("label the past", lambda w: w.label(1, START_S + 5, START_S + 25))
    yield from sensed(21, 45)
    yield Step("acknowledge", _acknowledge)
    yield Step("examine", lambda w: w.examine())
    yield Step("describe", lambda w: w.describe())
    yield Step("self-test", lambda w: w.self_test())


def _round_steps(number: int) -> Iterator[Step]:
    table = ARCHITECTURE.wearable
    scales, gradients = np.full(BATCH, 0.01, np.float32), windows(BATCH, 2)[:, : table.output.size]
    value_bytes = table.parameter_count * PLAN.update_bits // 8
    yield Step("deposit", lambda w: w.deposit(np.arange(30, dtype=np.uint8) % 2, windows(30, 1)))
    yield Step("enroll", _enroll)
    yield Step("plan", prepare_round)
    yield Step(
        "amend",
        lambda w: w.amend(
            WEIGHTS, table.quantize(_PARAMETERS[: table.parameter_count] * np.float32(0.9))
        ),
    )
    yield Step("begin", lambda w: w.begin(number), number)
    yield Step("forward", lambda w: w.forward())
    yield from sensed(45, 49)  # so the classifier runs from flash
    yield Step("backward", lambda w: w.backward(scales, gradients))
    yield Step("finish", lambda w: w.finish(1, number + 1, 3, value_bytes), number + 1)
    yield Step("reveal", lambda w: w.reveal(number + 1, 3))
    whole = plan_for(RECIPE, ARCHITECTURE, BATCH, split=False)._replace(multi_step=True)
    yield Step("plan whole", lambda w: w.adopt(whole))
    yield Step("load whole", lambda w: w.load(ARCHITECTURE.whole.quantize(_PARAMETERS)))
    yield Step("begin whole", lambda w: w.begin(number + 2), number + 2)
    yield Step("train", lambda w: w.train())


def _closing_steps() -> Iterator[Step]:
    yield Step("personalize", lambda w: personalize(w, RECIPE, ARCHITECTURE))
    yield Step("install again", lambda w: w.install(model(2)))
    yield Step("list", lambda w: w.models())
    yield Step("discard", lambda w: w.discard())
    yield Step("rest", lambda w: w.rest())
    yield Step("sample", lambda w: w.sample("ecg"))
    yield Step("alert in a replay", raise_alerts)
    yield Step("sense a replay", lambda w: w.sense(SENSING, classify=False))
    yield Step("self-label", lambda w: w.self_label(0.9))
    yield Step("replay", lambda w: w.play(_replay(15)))
    yield Step("wipe", lambda w: w.wipe())
    yield Step("erase", lambda w: w.erase())


def _other_signal_steps(name: str, channels: int) -> Iterator[Step]:
    recipe = load_recipe(name, {"privacy.masks": "off", "data.classes": ["still", "moving"]})
    architecture = Architecture.of(recipe)
    table, parameters = architecture.wearable, architecture.initial_parameters(0)
    wave = 4000 * np.sin(np.arange(3 * SECOND) * 2 * np.pi / SECOND)
    frames = (wave[:, None] + 1000 * np.arange(channels)).astype(np.int16)
    yield Step("install", lambda w: w.install(image_of(recipe, architecture.whole, parameters)))
    yield Step("wear", lambda w: start_wearing(w, recipe, now_s=START_S))
    yield Step("label", lambda w: w.label(0, START_S, LATER_S))
    yield from [Step("sense", frames.tobytes())] * 5
    yield Step("plan", lambda w: w.adopt(plan_for(recipe, architecture, BATCH, split=True)))
    yield Step("load", lambda w: w.load(table.quantize(parameters[: table.parameter_count])))
    yield Step("begin", lambda w: w.begin(1))
    yield Step("forward", lambda w: w.forward())
    sensing = sensing_for(recipe, SECOND, detect=True, channels=channels)
    replay = Replay(sensing, np.tile(frames, (4, 1)), np.zeros(0, np.int64), np.zeros(0, np.uint8))
    yield Step("replay", lambda w: w.replay(replay))
    yield Step("erase", lambda w: w.erase())


# These store nothing of a new kind, but reach other parsers.
OTHER_SIGNAL_STEPS = [*_other_signal_steps("activity", 6), *_other_signal_steps("ppg", 4)]
STEPS = [*_worn_steps(), *_round_steps(1000), *_closing_steps()]
