"""The round of a dry run: real gateways and a real coordinator, with function calls between."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Literal

from hfedsl.coordinator.coordinator import Coordinator
from hfedsl.coordinator.enrollment import Authority
from hfedsl.coordinator.group_sum import GroupSum
from hfedsl.gateway.gateway import Gateway
from hfedsl.link.lockstep import run_together
from hfedsl.messages import Certificates, PublishedModel

Answer = Literal["update", "seeds"]
Heard = Callable[[list[int], Answer], list[int]]


def enroll(
    authority: Authority, number: int, cohort: dict[str, Gateway], *, bench: bool = True
) -> list[Certificates]:
    """Gives each wearer a slot in the cohort, in order."""
    keys = run_together(gateway.public_keys(authority.public_key) for gateway in cohort.values())
    certificates = [
        authority.enroll(wearer, number, slot, keys[slot], bench=bench)
        for slot, wearer in enumerate(cohort)
    ]
    run_together(gateway.meet(certificates, slot) for slot, gateway in enumerate(cohort.values()))
    return certificates


def _everyone(slots: list[int], _answer: Answer) -> list[int]:
    return slots


def sum_group(
    coordinator: Coordinator, cohort: Sequence[Gateway], ready: list[int], heard: Heard = _everyone
) -> GroupSum | None:
    """The masked updates of the slots that are ready, and then their seeds. None if too few are.

    `heard` picks those whose answer comes in time.
    """
    blocks = (cohort[slot].trained_blocks for slot in ready)
    if (group_sum := coordinator.form_group(ready, blocks)) is None:
        return None
    group = group_sum.group

    given = run_together(cohort[slot].contribute(group) for slot in ready)
    updates, staying = dict(zip(ready, given, strict=True)), heard(ready, "update")
    for slot in staying:
        group_sum.add_updates(slot, updates[slot])

    if remaining := group_sum.close():
        given = run_together(cohort[slot].reveal(group.session, remaining) for slot in staying)
        seeds = dict(zip(staying, given, strict=True))
        for slot in heard(staying, "seeds"):
            group_sum.add_seeds(slot, seeds[slot])
    return group_sum


def play_cohort(
    coordinator: Coordinator,
    model: PublishedModel,
    cohort: Sequence[Gateway],
    slots: Sequence[int],
) -> GroupSum | None:
    """A round with no clock, for those in the given slots. Gives their sum, if a group formed."""
    trained = run_together(cohort[slot].train(model) for slot in slots)
    if group_sum := sum_group(coordinator, cohort, list(compress(slots, trained))):
        coordinator.add_sum(group_sum)
    return group_sum
