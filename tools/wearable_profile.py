"""A worn wearable's cycles from sample to alert, and its RAM while it also trains."""

from typing import Any

import numpy as np
from elftools.elf.elffile import ELFFile
from numpy.typing import NDArray

from arm_build import CHECKOUT
from arm_wearable import Count
from counted_rounds import CountedRound
from hfedsl.gateway.installing import image_of
from hfedsl.gateway.wearing import start_wearing
from hfedsl.link.lockstep import run
from hfedsl.native import core
from hfedsl.study.methods.method import SHARED_MODEL
from hfedsl.study.wearables.bench import samples_of
from m4cycles import RunError

SETTLING_S, COUNTED_S = 20, 10
WORN_ROUND_S, LEAST_WINDOWS = 60, 16
SHIPPED = CHECKOUT / ".pio/build/nrf52840_dk/firmware.elf"


def _put_on(bench: CountedRound) -> NDArray[np.int16]:
    """Installs the model and starts the sensor. Gives the first recording's samples."""
    parameters = bench.real.models()[SHARED_MODEL]
    run(bench.wearable.install(image_of(bench.recipe, bench.architecture.whole, parameters)))
    run(start_wearing(bench.wearable, bench.recipe, now_s=0))
    return samples_of(bench.recording)


def count_sensing(bench: CountedRound) -> tuple[dict[str, Any], Count]:
    """Every window is classified and stored."""
    wearable, recording, samples = bench.wearable, bench.recording, _put_on(bench)
    start, end = (round(s * recording.rate_hz) for s in (SETTLING_S, SETTLING_S + COUNTED_S))
    bench.transport.sense(samples[:start])
    before = run(wearable.poll()).windows
    with bench.transport.counting() as count:
        bench.transport.sense(samples[start:end])
    if not (windows := run(wearable.poll()).windows - before):
        raise RunError("the worn wearable found no window")
    return {
        "rate_hz": recording.rate_hz,
        "windows_per_second": windows / COUNTED_S,
        "cycles_per_second": count.causes.total() // COUNTED_S,
        "cycles_by_cause": {name: n // COUNTED_S for name, n in count.causes.most_common()},
    }, count


def ram_of(bench: CountedRound) -> dict[str, Any]:
    """The shipped image's variables, and the most that it has used of its regions and its stack.

    It first plays a round while worn, with a second of signal before each window of the batch.
    So windows are classified and stored, and a page is erased, deep inside the round's calls.
    Within another round it installs a model and labels its latest windows.
    """
    samples = _put_on(bench)[: round(WORN_ROUND_S * bench.recording.rate_hz)]
    before = run(bench.wearable.poll()).windows
    bench.transport.queue(samples, 1)
    bench.play()
    if run(bench.wearable.poll()).windows - before < LEAST_WINDOWS:
        raise RunError("the worn wearable found too few windows during its round")
    with bench.open_round():
        _put_on(bench)
        run(bench.wearable.label(0, 0, WORN_ROUND_S))
    with SHIPPED.open("rb") as file:
        elf: Any = ELFFile(file)
        data, bss, stack = (
            elf.get_section_by_name(n)["sh_size"] for n in (".data", ".bss", ".stack")
        )
        symbols = elf.get_section_by_name(".symtab").iter_symbols()
        state = max(s["st_size"] for s in symbols if s.name.endswith("3runEvE8wearable"))
    used = {
        "core": state,
        "drivers": data + bss - state - core.WORKSPACE_BYTES - core.CLASSIFIER_BYTES,
        **bench.transport.most_bytes(),
    }
    return {
        "ram_bytes": sum(used.values()),
        "ram_bytes_by_part": used,
        "ram_reserved_bytes": data + bss + stack,
    }
