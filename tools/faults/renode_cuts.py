"""Cuts the power of the real firmware in Renode. The native core then reads what it left."""

from collections.abc import Iterator
from contextlib import closing, suppress

import numpy as np

from faults import cycle
from faults.cycle import STEPS, Line, Step
from faults.power_cuts import WORN_ROUND, Holdings, check_counters, worn_flash
from hfedsl import HfedslError
from hfedsl.arrays import UNLABELLED
from hfedsl.link.emulator import flash_holding
from hfedsl.link.firmware_image import firmware_image
from hfedsl.link.lockstep import Procedure, run
from hfedsl.link.renode import RenodeTransport
from hfedsl.link.wearable import Wearable
from hfedsl.study.wearables.bench import seeded_bytes


def _two_rounds(wearable: Wearable) -> Procedure[None]:
    for number in (WORN_ROUND + 1, WORN_ROUND + 2):
        yield from cycle.begin_round(wearable, number)


# Steps that need nothing in RAM, so that each can start from the same flash.
_ALONE = ("install", "acknowledge", "deposit", "wipe")
CHOSEN = [*(step for step in STEPS if step.name in _ALONE), Step("rounds", _two_rounds)]


def _holdings(flash: bytes) -> Holdings:
    line = Line(flash)
    return Holdings.of(line, Wearable(line))


def _cut(renode: RenodeTransport, step: Step, operation: int, after: Holdings) -> Iterator[str]:
    assert not isinstance(step.action, bytes)
    image, emulator, wearable = firmware_image(), renode.emulator, Wearable(renode)
    store = slice(image.store.start, image.store.stop)
    flash = bytearray(flash_holding(image, cycle.RECORD))
    flash[store] = worn_flash()
    emulator.restart(bytes(flash), seeded_bytes(operation, step.name, 1024))
    starts = emulator.counts().starts
    emulator.cut_power_at(operation)
    with suppress(HfedslError):
        run(step.action(wearable))
    if emulator.counts().starts != starts + 1:
        yield "the board did not start exactly once more"
    left = _holdings(emulator.dump_flash()[store])
    yield from left.faults_between(_holdings(worn_flash()), after)
    if run(wearable.status()).labelled != sum(row[0] != UNLABELLED for row in left.windows):
        yield "the firmware and the native core read the flash differently"
    yield from check_counters(wearable, WORN_ROUND, 0)


def cut_in_renode(cuts_a_step: int, seed: int) -> tuple[int, list[str]]:
    """The number of cuts, and what went wrong."""
    cuts, failures, random = 0, [], np.random.default_rng(seed)
    with closing(RenodeTransport(cycle.RECORD, seeded_bytes(seed, "renode", 1024))) as renode:
        for step in CHOSEN:
            line = Line(worn_flash())
            wearable, start = Wearable(line), line.board.wear().operations
            step.take(line, wearable)
            after, operations = Holdings.of(line, wearable), line.board.wear().operations - start
            for operation in random.permutation(operations)[:cuts_a_step] + 1:
                cuts += 1
                faults = _cut(renode, step, int(operation), after)
                failures += [f"Renode, {step.name}, operation {operation}: {f}" for f in faults]
    return cuts, failures
