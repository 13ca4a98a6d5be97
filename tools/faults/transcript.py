"""The cycle's messages, as the valid ones that the fuzzers start from."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from faults.cycle import OTHER_SIGNAL_STEPS, STEPS, Line
from hfedsl.link.lockstep import Procedure
from hfedsl.link.wearable import Wearable


class Heard(NamedTuple):
    action: Callable[[Wearable], Procedure[Any]] | bytes
    runs: list[tuple[list[bytes], list[bytes]]]  # requests that go together, and replies, in CBOR

    @property
    def exchanges(self) -> list[tuple[bytes, bytes]]:
        return [pair for run in self.runs for pair in zip(*run, strict=True)]


@cache
def transcript() -> list[Heard]:
    line = Line()
    wearable, heard = Wearable(line), []
    for step in STEPS + OTHER_SIGNAL_STEPS:
        heard.append(Heard(step.action, []))
        if isinstance(step.action, bytes):
            line.sense(step.action)
            continue
        procedure, replies = step.action(wearable), None
        with suppress(StopIteration):
            while True:
                worker, job = procedure.send(replies)
                (replies,) = worker([job])
                heard[-1].runs.append((job[1], replies))
    return heard
