"""A round on the Arm code beside the same round of a dry run, as the energy model sees it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from arm_wearable import ArmTransport, Count
from hfedsl.data import AnyRecording, load
from hfedsl.link.lockstep import run
from hfedsl.link.wearable import Wearable
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe_file import load_recipe
from hfedsl.study.energy.meter import Meter
from hfedsl.study.energy.units import Units
from hfedsl.study.methods.federation import federate
from hfedsl.study.methods.method import SHARED_MODEL, Setting
from hfedsl.study.output.starting import initial_parameters
from hfedsl.study.parts.splits import all_parts
from hfedsl.study.parts.tailoring import tailored
from hfedsl.study.wearables.bench import Bench
from m4cycles import RunError

SEED = 0
EARLIER_ROUNDS = 2  # played first, so that weights come as changes
# Small stores then still take whole batches.
PLENTY: dict[str, object] = {"privacy.max_releases": 1_000_000}


@dataclass(frozen=True)
class Case:
    recipe: str
    split: bool = True
    wearers: int = 48
    minutes: float = 1
    from_run: str | None = None  # a trained model finds most windows easy
    settings: dict[str, object] = field(default_factory=dict)


# The paper's five epochs repeat one step, so two steps stand for them.
PAPER: dict[str, object] = {"training.local_epochs": 0, "training.local_steps": 2}
OTHER_MODEL: dict[str, object] = {
    "model.signal": [
        {"conv": 12, "kernel": 9, "stride": 2},
        {"conv": 20, "kernel": 4},
        {"max_pool": 4},
    ],
    "model.features": [{"dense": 20}],
    "model.joint": [{"dense": 24}, {"dense": 10, "relu": False}],
    "training.batch": 20,
}
CASES = {
    "ecg": Case("ecg", from_run="pretrained"),
    "activity": Case("activity", minutes=4),
    "ecg-paper": Case("ecg-paper", wearers=2, settings=PAPER),
    "ecg-paper fedavg": Case("ecg-paper", split=False, wearers=2, settings=PAPER),
    "ppg": Case("ppg", wearers=12, minutes=10),
    # The energy model's constants were set without this one.
    "other": Case("ecg", wearers=12, settings=OTHER_MODEL),
}


class CountedRound:
    """The first wearable of a synthetic cohort runs the Arm code, and every mask is real."""

    def __init__(self, case: Case) -> None:
        recipe = load_recipe(case.recipe, PLENTY | case.settings)
        dataset = load(f"synthetic:{case.wearers}x{case.minutes}", recipe.signal.kind)
        self.recipe = recipe = tailored(recipe, dataset)
        self.architecture = architecture = Architecture.of(recipe)
        self.recording: AnyRecording = dataset.recordings[0]
        self.transport = ArmTransport(SEED, self.recording.rate_hz)
        self.wearable = Wearable(self.transport)
        parts = all_parts(dataset, recipe.data)
        initial = initial_parameters(recipe, architecture, SEED, case.from_run)
        dry = Setting(recipe, architecture, parts, Bench(seed=SEED), initial)
        self.real = federate(replace(dry, bench=Bench([self.wearable], SEED)), split=case.split)
        self._dry, self._rounds = federate(dry, split=case.split), 0
        for _ in range(EARLIER_ROUNDS):
            self.play()

    def compare(self) -> tuple[dict[str, Any], Count]:
        """Plays the next round."""
        gateways, usage = self._dry.gateways, self._dry.usage
        meter = Meter(gateways, usage, counted_masks=self.recipe.privacy.masks != "off")
        link = self.wearable.channel
        bytes_before = link.bytes_sent + link.bytes_received
        with self.transport.counting() as count:
            self.play()
        cycles, sent = count.causes.total(), link.bytes_sent + link.bytes_received - bytes_before
        counts = meter.take(list(range(len(gateways))))[0]
        modelled = {name: round(counts @ price) for name, price in usage.prices.cycles.items()}
        units = Units(*map(round, counts))
        return {
            "cycles": cycles,
            "modelled_cycles": sum(modelled.values()),
            "cycles_error": round(sum(modelled.values()) / cycles - 1, 4),
            "bytes": sent,
            "modelled_bytes": units.link_bytes,
            "bytes_error": round(units.link_bytes / sent - 1, 4),
            "counts": units._asdict(),
            "cycles_by_cause": dict(count.causes.most_common()),
            "modelled_cycles_by_cause": modelled,
        }, count

    def play(self) -> None:
        self._rounds += 1
        for federation in (self.real, self._dry):
            federation.play_round(self._rounds)
        real, dry = (each.models()[SHARED_MODEL] for each in (self.real, self._dry))
        if real.tobytes() != dry.tobytes():
            raise RunError(f"round {self._rounds} differs between the Arm code and a dry run")

    @contextmanager
    def open_round(self) -> Iterator[None]:
        """One that the Arm code alone begins, and that takes no step. None can be played after."""
        table = self.architecture.wearable
        weights = table.quantize(self.real.models()[SHARED_MODEL][: table.parameter_count])
        self._rounds += 1
        run(self.wearable.load(weights))
        run(self.wearable.begin(self._rounds))
        yield
        run(self.wearable.load(weights))
