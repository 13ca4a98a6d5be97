"""Rounds with the final model held still, real masks, and groups as small as the floor allows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hfedsl.arrays import Floats, Integers
from hfedsl.coordinator.coordinator import Coordinator, cohorts_of
from hfedsl.messages import slots_of
from hfedsl.model.updates import update_format
from hfedsl.study.audit.taps import TappedBench
from hfedsl.study.audit.truth import Truth
from hfedsl.study.methods.federation import federate
from hfedsl.study.methods.method import Setting
from hfedsl.study.methods.rounds import play_cohort


class Sighting(NamedTuple):
    """An update or a sum that a gateway can see, beside its own wearable's batch in it."""

    source: str
    members: int
    update: bytes
    numbers: Integers
    gradients: Floats


class Probe:
    def __init__(self, setting: Setting, *, split: bool) -> None:
        recipe, self._bench = setting.recipe, TappedBench(setting.bench.seed + 1)
        if recipe.privacy.masks != "off":
            recipe = recipe.with_privacy(masks="always")
        # A beat turned over is still the beat, so the attempts are spared that disguise.
        upright = recipe.augmentation.model_copy(update={"flip": 0})
        recipe = recipe.model_copy(update={"augmentation": upright})
        setting = replace(setting, recipe=recipe, bench=self._bench)
        self.gateways = federate(setting, split=split).gateways
        self.truth = Truth(setting, self._bench.tapped)
        self.bits = update_format(recipe, split=split).bits
        self._min_group = recipe.privacy.min_group
        self._coordinator = Coordinator(
            recipe, setting.architecture, setting.initial_parameters, split=split
        )
        self._places = {id(each): place for place, each in enumerate(self._bench.tapped)}
        self._random = np.random.default_rng(self._bench.seed)

    def play_round(self, number: int) -> Iterator[Sighting]:
        model = self._coordinator.publish(number)
        for members in cohorts_of(len(self.gateways)):
            cohort = [self.gateways[member] for member in members]
            order = self._random.permutation(len(cohort)).tolist()
            for start in range(0, len(order) - self._min_group + 1, self._min_group):
                invited = order[start : start + self._min_group]
                for slot in invited:
                    self._bench.tapped[self._places[id(cohort[slot].wearable)]].forget_round()
                group_sum = play_cohort(self._coordinator, model, cohort, invited)
                if group_sum is None:
                    continue
                totals = group_sum.open()
                for slot in slots_of(group_sum.group.members):
                    place = self._places[id(cohort[slot].wearable)]
                    wearable = self._bench.tapped[place]
                    if totals and (batch := wearable.first_batch):
                        own = (self.truth.starts[place] + batch.rows, batch.gradients)
                        yield Sighting("one wearable's update", 1, wearable.update, *own)
                        yield Sighting("the smallest group's sum", len(invited), totals[0], *own)
