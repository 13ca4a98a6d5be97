"""What tests in several folders need."""

from functools import cache

import numpy as np

from hfedsl.coordinator.coordinator import Coordinator
from hfedsl.coordinator.enrollment import Authority
from hfedsl.gateway.gateway import Gateway
from hfedsl.gateway.head import HeadTrainer
from hfedsl.gateway.plans import plan_for
from hfedsl.link.lockstep import run, run_together
from hfedsl.link.provisioning import provisioning_record
from hfedsl.link.virtual import VirtualTransport
from hfedsl.link.wearable import Wearable
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe_file import load_recipe
from hfedsl.study.methods.rounds import enroll
from hfedsl.study.wearables.bench import virtual_transport

SMALL_COHORT = "synthetic:8x3"
NO_AUGMENTATION = {
    f"augmentation.{key}": 0 for key in ("flip", "log_gain", "beat_dropout", "feature_noise")
}


def random_windows(count, size, seed=0):
    values = np.random.default_rng(seed).normal(0, 30, (count, size))
    return values.clip(-127, 127).astype(np.int8)


def random_layers(seed):
    """Settings for a model with odd shapes and every kind of layer."""
    random = np.random.default_rng(seed)

    def number(low, high):
        return int(random.integers(low, high + 1))

    def conv(**more):
        padding = ["same", "valid"][number(0, 1)]
        shape = {"conv": number(1, 19), "kernel": number(1, 6), "stride": number(1, 2)}
        return shape | {"padding": padding} | more

    pool = {["max_pool", "average_pool"][number(0, 1)]: number(2, 3)}
    return {
        "model.signal": [conv(relu=bool(number(0, 1))), pool, conv()],
        "model.features": [{"dense": number(5, 20)} for _ in range(number(0, 2))],
        "model.joint": [{"dense": number(6, 40), "relu": False}],
        "model.head": [{"dense": number(8, 30)}],
    }


class Rig:
    """One virtual wearable with a model and a store of random windows."""

    def __init__(self, name="ecg", settings=None, *, count=32, split=True, transport=None):
        self.recipe = load_recipe(name, settings)
        self.architecture = Architecture.of(self.recipe)
        self.table = self.architecture.wearable if split else self.architecture.whole
        self.parameters = self.architecture.initial_parameters(1)
        self.parameters += np.random.default_rng(1).normal(0, 0.02, len(self.parameters))
        self.weights = self.table.quantize(self.parameters[: self.table.parameter_count])
        self.plan = plan_for(
            self.recipe, self.architecture, self.recipe.training.batch, split=split
        )
        self.transport = transport or virtual_transport()
        self.wearable = Wearable(self.transport)
        labels = (np.arange(count) % len(self.recipe.data.classes)).astype(np.uint8)
        run(self.wearable.deposit(labels, random_windows(count, self.table.input_bytes)))
        run(self.wearable.adopt(self.plan))

    def begin(self, round_number=1):
        run(self.wearable.load(self.weights))
        run(self.wearable.begin(round_number))

    def stored(self):
        return self.transport.stored_windows(self.table.input_bytes)

    def drawn_rows(self):
        return np.frombuffer(self.transport.board.batch_rows(), np.uint32)


@cache
def default_head_trainer():
    recipe = load_recipe("ecg")
    return HeadTrainer(Architecture.of(recipe).head, recipe)


class Cohort:
    """Enrolled gateways, each with 64 windows on its wearable, and their coordinator."""

    def __init__(self, size, settings=None, *, bench=True, device=None, fill=None):
        schedule = {"training.rounds": 1, "privacy.max_releases": 9999 if bench else 30}
        self.recipe = load_recipe("ecg", schedule | (settings or {}))
        self.architecture, self.authority = Architecture.of(self.recipe), Authority()
        parameters = self.architecture.initial_parameters(0)
        self.coordinator = Coordinator(self.recipe, self.architecture, parameters, split=True)
        self.gateways = []
        for slot in range(size):
            transport = device if device and slot == 0 else virtual_transport(0, slot)
            windows = random_windows(64, self.architecture.whole.input_bytes, slot)
            if fill is not None:
                windows[:] = fill
            run(Wearable(transport).deposit(np.arange(64, dtype=np.uint8) % 5, windows))
            if not bench:
                # It has no sensor yet, so it is given the flash of one that took windows.
                record = provisioning_record(bench=False, authority=self.authority.public_key)
                filled, transport = transport, VirtualTransport(record, bytes([slot]) * 1024)
                transport.board.take_flash_of(filled.board)
            parts = (self.recipe, self.architecture, [default_head_trainer()], bytes([slot]) * 32)
            self.gateways.append(Gateway(Wearable(transport), *parts))
        run_together(gateway.prepare() for gateway in self.gateways)
        named = {f"wearer {slot}": gateway for slot, gateway in enumerate(self.gateways)}
        self.certificates = enroll(self.authority, 0, named, bench=bench)

    def contribute(self, number, slots):
        """Trains, and gives the group's sum, still empty, and each member's masked updates."""
        model = self.coordinator.publish(number)
        assert all(run_together(self.gateways[slot].train(model) for slot in slots))
        if (group_sum := self.coordinator.form_group(slots)) is None:
            return None, {}
        updates = run_together(self.gateways[slot].contribute(group_sum.group) for slot in slots)
        return group_sum, dict(zip(slots, updates, strict=True))

    def restart(self, slot):
        gateway = self.gateways[slot]
        gateway.wearable.channel.transport.board.reset()
        run(gateway.prepare())
        run(gateway.public_keys(self.authority.public_key))
        run(gateway.meet(self.certificates, slot))
