"""A run whose coordinator checks its models on a labelled reference set."""

from typing import Any, NamedTuple

from hfedsl.arrays import Floats
from hfedsl.coordinator.coordinator import RoundSummary
from hfedsl.coordinator.release import ReleaseGate
from hfedsl.data import Dataset
from hfedsl.data.synthetic import cohort
from hfedsl.errors import HfedslError
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe import Recipe
from hfedsl.study.methods.method import SHARED_MODEL, Method, Setting, State
from hfedsl.study.parts.roles import Roles
from hfedsl.study.parts.splits import Part, by_wearer, parts_of
from hfedsl.study.wearables.bench import pooled_windows


class Reference(NamedTuple):
    source: str
    parts: list[Part]
    tolerance: float = 0


def choose_reference(given: Dataset | None, roles: Roles, recipe: Recipe) -> Reference | None:
    """Model labels can feed a model its own mistakes, so a run with them always has one."""
    if given is not None:
        return Reference(given.name, parts_of(given, recipe.data))
    if roles.reference:
        # The starting model has likely trained on these very beats, and its successors do not.
        source = f"{len(by_wearer(roles.reference))} labelled wearers set aside"
        return Reference(source, roles.reference, recipe.adaptation.set_aside_tolerance)
    if roles.needs_model_labels:
        # Another seed than that of the data called `synthetic`.
        return Reference("a synthetic cohort", parts_of(cohort(12, 5, seed=1), recipe.data))
    return None


def gate_for(reference: Reference, recipe: Recipe, start: Floats, peaks: str) -> ReleaseGate:
    architecture = Architecture.of(recipe)
    if architecture.excess:
        raise HfedslError(f"models are checked on the reference in int8, but {architecture.excess}")
    labels, windows = pooled_windows(reference.parts, recipe, peaks)
    if not len(labels):
        raise HfedslError(f"no labelled beat of the reference, {reference.source}, is usable")
    return ReleaseGate(architecture.whole, labels, windows, start, reference.tolerance)


def steps_to_check(recipe: Recipe, rounds: int = 0) -> set[int]:
    rounds, checks = rounds or recipe.training.rounds, recipe.adaptation.checks
    return {-(-rounds * (i + 1) // checks) for i in range(checks)}


class Guarded:
    """A method whose model is the last one released. Training goes on from withheld ones."""

    def __init__(self, method: Method, setting: Setting, reference: Reference) -> None:
        self._gate = gate_for(reference, setting.recipe, setting.initial_parameters, setting.peaks)
        self._source, self._due = reference.source, steps_to_check(setting.recipe, method.rounds)
        self._method, self._architecture = method, setting.architecture
        self.rounds, self.notes, self.usage = method.rounds, method.notes, method.usage

    def play_round(self, number: int) -> RoundSummary | None:
        summary = self._method.play_round(number)
        played = number if summary else number - 1
        # A run that stops early has its last model checked too.
        if (summary is None or played in self._due) and played > self._gate.checks[-1].round:
            self._gate.consider(played, self._candidate())
        return summary

    def figures(self) -> dict[str, Any]:
        return self._method.figures() | {"reference": self.report()}

    def models(self) -> dict[str, Floats]:
        return {SHARED_MODEL: self._gate.released}

    def state(self) -> State | None:
        state = self._method.state()
        return None if state is None else {**state, **self._gate.state()}

    def restore(self, state: State) -> None:
        self._method.restore(state)
        self._gate.restore(state)

    def report(self) -> dict[str, Any]:
        gate = self._gate
        return {
            "source": self._source,
            "windows": gate.windows,
            "withheld_models": sum(not check.released for check in gate.checks),
            "released_round": gate.last_release.round,
            "last_candidate_sha256": self._architecture.sha256([self._candidate()]),
            "checks": [check._asdict() for check in gate.checks],
        }

    def _candidate(self) -> Floats:
        return self._method.models()[SHARED_MODEL]
