"""A federation in one process."""

from itertools import cycle
from typing import Any

import numpy as np

from hfedsl.arrays import Floats
from hfedsl.coordinator.coordinator import Coordinator, RoundSummary, cohorts_of
from hfedsl.coordinator.enrollment import Authority
from hfedsl.errors import HfedslError
from hfedsl.gateway.gateway import Gateway
from hfedsl.gateway.head import HeadTrainer
from hfedsl.link.wearable import Status, Wearable
from hfedsl.model.blocks import Layout
from hfedsl.model.recipe import Recipe
from hfedsl.model.updates import budget_of
from hfedsl.study.energy import Usage
from hfedsl.study.energy.meter import Meter, introductions
from hfedsl.study.energy.prices import Prices
from hfedsl.study.energy.units import amounts
from hfedsl.study.methods.branches import Trained, trained_heads
from hfedsl.study.methods.cuts import choose_splits
from hfedsl.study.methods.fleet import FleetModel
from hfedsl.study.methods.method import SHARED_MODEL, Setting, State
from hfedsl.study.methods.rounds import enroll
from hfedsl.study.methods.timed_rounds import TimedRounds
from hfedsl.study.wearables.bench import run_in_blocks, seeded_bytes
from hfedsl.study.wearables.clients import deal

NO_SERVER = dict.fromkeys(("network_byte_nj", "network_ms", "coordinator_value_nj"), 0)
FEW_WEARERS = "--split windows holds no wearer out, and --method local needs no group"


class Federation:
    """`split` puts the head on the gateways. `alone` gives each client a coordinator of its own."""

    def __init__(
        self, setting: Setting, wearables: dict[str, Wearable], *, split: bool, alone: bool = False
    ) -> None:
        recipe, architecture = setting.recipe, setting.architecture
        if alone:
            energy = recipe.energy.model_copy(update=NO_SERVER)
            recipe = recipe.with_privacy(min_group=1, masks="off")
            recipe = recipe.model_copy(update={"energy": energy})
        # Masks cancel, so among virtual wearables it is enough to count what they would cost.
        if recipe.privacy.masks == "on" and not setting.bench.devices:
            recipe = recipe.with_privacy(masks="counted")
        self.rounds, self._recipe = recipe.training.rounds, recipe
        self._budget = budget_of(recipe, split=split)

        statuses = run_in_blocks(wearable.status() for wearable in wearables.values())
        self.notes = _left_out(statuses)
        names = [name for name, status in zip(wearables, statuses, strict=True) if status.labelled]
        hint = "a lower adaptation.confidence labels more" if setting.labeller else FEW_WEARERS
        _require_groups(len(names), recipe.privacy.min_group, hint)
        self._names, self._layout = names, Layout.of(recipe, architecture, split=split)
        stored = [status.labelled for status in statuses if status.labelled]
        splits = [split] * len(names)
        if recipe.mixing.adaptive_cut:
            fleet = FleetModel(recipe.fleet, len(names), setting.bench.seed)
            charges = fleet.charges(0, np.zeros(len(names)))
            splits = choose_splits(recipe, architecture, fleet.links, charges, stored)
        self.gateways = self._gateways_for(wearables, setting, splits)
        run_in_blocks(gateway.prepare() for gateway in self.gateways)

        self._usages = {
            cut: Usage(Prices(recipe, architecture, split=cut), len(names))
            for cut in dict.fromkeys(splits)
        }
        self.usage, *self.usage.others = self._usages.values()
        self.usage.counts += amounts(stored_windows=sum(stored))
        everyone = dict(zip(names, self.gateways, strict=True))
        teams = (
            {name: {name: everyone[name]} for name in names} if alone else {SHARED_MODEL: everyone}
        )
        self._teams = {name: self._team(setting, own, split=split) for name, own in teams.items()}

    def play_round(self, number: int) -> RoundSummary | None:
        played = (team.play() for team in self._teams.values())
        summaries = [summary for summary in played if summary is not None]
        self.usage.seconds = max(team.now_s for team in self._teams.values())
        if not summaries:
            self.notes.append(f"no group formed: {self._why_no_group()}")
            if number == 1:
                raise HfedslError(self.notes[-1])
            return None
        _, members, loss, accuracy, clipped = np.sum(summaries, axis=0).tolist()
        count = len(summaries)
        return RoundSummary(number, int(members), loss / count, accuracy / count, int(clipped))

    def figures(self) -> dict[str, Any]:
        formed, abandoned = np.sum([(t.groups, t.abandoned) for t in self._teams.values()], 0)
        figures = {"groups": {"formed": int(formed), "abandoned": int(abandoned)}}
        if self._recipe.mixing.adaptive_cut:
            narrow = sum(gateway.split for gateway in self.gateways)
            figures["cuts"] = {"narrow": narrow, "none": len(self.gateways) - narrow}
        spent = self._privacy_spent()
        return figures | {"differential_privacy": spent} if spent else figures

    def _privacy_spent(self) -> dict[str, float] | None:
        if self._budget is None:
            return None
        sums = max(gateway.sums_entered for gateway in self.gateways)
        return {
            "epsilon": self._budget.epsilon(sums),
            "delta": self._budget.delta,
            "noise_multiplier": self._budget.noise_multiplier,
            "rounds": sums,
        }

    def models(self) -> dict[str, Floats]:
        return {name: team.coordinator.parameters for name, team in self._teams.items()}

    def trained_heads(self) -> list[Trained]:
        gateways = dict(zip(self._names, self.gateways, strict=True))
        return trained_heads(self._layout, self._teams[SHARED_MODEL].coordinator, gateways)

    def state(self) -> State | None:
        if self._recipe.is_mixed:  # local blocks and scores stay with their gateways
            return None
        # Otherwise updates wait on wearables between rounds, and no message reads them.
        if self._recipe.schedule.first or not self._recipe.fleet.is_ideal:
            return None
        statuses = run_in_blocks(gateway.wearable.status() for gateway in self.gateways)
        states = [team.state() for team in self._teams.values()]
        return {
            **{key: np.stack([state[key] for state in states]) for key in states[0]},
            "draws": np.array([(status.epoch, status.drawn) for status in statuses]),
            "sums": np.array([gateway.sums_entered for gateway in self.gateways]),
        }

    def restore(self, state: State) -> None:
        for index, team in enumerate(self._teams.values()):
            team.restore({key: state[key][index] for key in team.state()})
        for index, gateway in enumerate(self.gateways):
            gateway.resume_at = tuple(state["draws"][index].tolist())
            gateway.sums_entered = int(state["sums"][index])

    def _gateways_for(
        self, wearables: dict[str, Wearable], setting: Setting, splits: list[bool]
    ) -> list[Gateway]:
        recipe, names = self._recipe, self._names
        trainers = [HeadTrainer(head.architecture.head, head.recipe) for head in self._layout.heads]
        return [
            Gateway(
                wearables[name],
                recipe,
                setting.architecture,
                trainers if cut else [],
                seeded_bytes(setting.bench.seed, f"gateway {name}"),
                head,
            )
            for name, cut, head in zip(names, splits, _deal_heads(recipe, names), strict=True)
        ]

    def _team(self, setting: Setting, members: dict[str, Gateway], *, split: bool) -> TimedRounds:
        recipe, names, gateways = self._recipe, list(members), list(members.values())
        cohorts, authority = _cohorts_by_cut(gateways), Authority()
        for number, cohort in enumerate(cohorts):
            if recipe.privacy.generates_masks:
                enroll(authority, number, {names[place]: gateways[place] for place in cohort})
            if recipe.privacy.masks != "off":
                self.usage.counts += introductions(len(cohort) ** 2)
        # Only now, or the introductions would count twice.
        counted = recipe.privacy.masks == "counted"
        meters = {cut: Meter(gateways, u, counted_masks=counted) for cut, u in self._usages.items()}
        return TimedRounds(
            Coordinator(recipe, setting.architecture, setting.initial_parameters, split=split),
            gateways,
            cohorts,
            recipe,
            FleetModel(recipe.fleet, len(gateways), setting.bench.seed),
            [meters[gateway.split] for gateway in gateways],
        )

    def _why_no_group(self) -> str:
        objection = next((each.objection for each in self.gateways if each.objection), None)
        reason = next(iter(self._teams.values())).why_no_group()
        return f"{reason}; one was unfit, since {objection}" if objection else reason


def federate(setting: Setting, *, split: bool, alone: bool = False) -> Federation:
    wearables = deal(setting.parts, setting.recipe, setting.bench, setting.peaks, setting.labeller)
    return Federation(setting, wearables, split=split, alone=alone)


def _cohorts_by_cut(gateways: list[Gateway]) -> list[list[int]]:
    """Masks cancel only among updates of one length."""
    by_cut = ([p for p, own in enumerate(gateways) if own.split == cut] for cut in (True, False))
    return [[own[i] for i in cohort] for own in by_cut for cohort in cohorts_of(len(own))]


def _deal_heads(recipe: Recipe, names: list[str]) -> list[str]:
    """In turn, to those whom the recipe assigns none."""
    assigned, turns = recipe.mixing.assign, cycle(recipe.head_names)
    if absent := assigned.keys() - set(names):
        raise HfedslError(f"mixing.assign names {min(absent)!r}, who does not train in this run")
    return [assigned.get(name) or next(turns) for name in names]


def _require_groups(wearables: int, min_group: int, hint: str) -> None:
    smallest = min(map(len, cohorts_of(wearables)), default=0)
    if smallest < min_group:
        where = "have windows to train on" if smallest == wearables else "share a cohort"
        raise HfedslError(
            f"only {smallest} wearables {where}, and privacy.min_group is {min_group}; {hint}"
        )


def _left_out(statuses: list[Status]) -> list[str]:
    counts = {
        "wearables had no labelled window and were left out": sum(not s.labelled for s in statuses),
        "windows lay in missing, flat or saturated signal": sum(s.unusable for s in statuses),
        "labelled windows found no room in a store": sum(s.turned_away for s in statuses),
    }
    return [f"{count} {what}" for what, count in counts.items() if count]
