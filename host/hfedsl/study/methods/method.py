"""What every way of training offers to the loop that runs it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

from hfedsl.arrays import Floats
from hfedsl.coordinator.coordinator import RoundSummary
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe import Recipe
from hfedsl.study.energy import Usage
from hfedsl.study.parts.splits import Part
from hfedsl.study.wearables.bench import Bench
from hfedsl.study.wearables.model_labels import ModelLabeller

State = Mapping[str, NDArray[Any]]
SHARED_MODEL = ""  # the name of a model that is not one client's own


@dataclass(frozen=True)
class Setting:
    recipe: Recipe
    architecture: Architecture
    parts: Sequence[Part]
    bench: Bench
    initial_parameters: Floats
    peaks: str = "detected"
    labeller: ModelLabeller | None = None  # for the parts that have no labels


class Method(Protocol):
    rounds: int
    usage: Usage
    notes: list[str]  # what was left out, a line each

    def play_round(self, number: int) -> RoundSummary | None:
        """None if nobody could train."""

    def figures(self) -> dict[str, Any]:
        """Its own entries for metrics.json."""

    def models(self) -> dict[str, Floats]: ...

    def state(self) -> State | None:
        """With the setting, all that `restore` needs to go on to the same final model.

        None where only playing the rounds again leads there.
        """

    def restore(self, state: State) -> None: ...
