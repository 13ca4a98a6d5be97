"""What a mixed run leaves: a plain model for each task and head that somebody uses."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from hfedsl.arrays import Floats
from hfedsl.coordinator.coordinator import Coordinator
from hfedsl.gateway.gateway import Gateway
from hfedsl.model.blocks import WEARABLE, Head, Layout
from hfedsl.model.mixing import Word
from hfedsl.study.methods.method import SHARED_MODEL

# A head that took part in no sum after this share of the run has lost touch with the cut.
CURRENT_AFTER = 0.9


class Branch(BaseModel, frozen=True):
    """An entry of heads.json."""

    task: int
    task_name: Word | None  # an ECG's one task has none
    head: Word
    shared: bool
    wearers: list[str]  # who trained it

    @property
    def title(self) -> str:
        return f"{self.task_name}.{self.head}" if self.task_name else self.head


class Trained(NamedTuple):
    branch: Branch
    head: Head
    models: dict[str, Floats]  # the shared one if there is one, and those that differ from it


def trained_heads(
    layout: Layout, coordinator: Coordinator, gateways: Mapping[str, Gateway]
) -> list[Trained]:
    cut, found = layout.blocks[WEARABLE].size, []
    published = coordinator.parameters[cut:]
    current = CURRENT_AFTER * (coordinator.steps - layout.turns + 1)
    for number, head in enumerate(layout.heads):
        users = {name: own.heads for name, own in gateways.items() if own.heads.uses(number)}
        shared = bool(coordinator.moved_at[head.blocks[0]] > current)
        common = layout.plain_model(coordinator.parameters, head)
        models = {SHARED_MODEL: common} if shared else {}
        for name, held in users.items():
            own = np.concatenate([common[:cut], held.own(number, published)])
            if not (shared and np.array_equal(own, common)):
                models[name] = own
        if users or shared:
            branch = Branch(
                task=head.task,
                task_name=head.recipe.data.task or None,
                head=head.name,
                shared=shared,
                wearers=list(users),
            )
            found.append(Trained(branch, head, models))
    return found
