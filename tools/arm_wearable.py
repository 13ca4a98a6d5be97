"""The shipped Arm code of the whole core under the cycle model, as a gateway's transport."""

import re
import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import NDArray

from arm_build import FIRMWARE, build_on_shipped_code, load
from hfedsl.link.provisioning import link_key_of, provisioning_record
from hfedsl.study.wearables.bench import seeded_entropy
from m4cycles import RAM_END, RunError

# The members of Outside, in firmware/bench/wearable_bench.cpp.
OUTSIDE, OUTSIDE_BYTES = 0x30000000, 0x100000
PROVISIONING, ENTROPY, FRAME, SENT, SAMPLES = (
    OUTSIDE + offset for offset in (16, 256, 0x500, 0x2500, 0x4500)
)
REGIONS = ("plan", "work", "scratch")
STACK_BYTES, PAINT = 0x3000, b"\xa5"
WAKE_S = 0.2  # the board takes in its samples this often

# A cycle counts under the innermost of these functions that it lies in. Patterns match C++ names
# as the linker has them.
CAUSES = {
    "link cipher": r"7Session4(seal|open)",
    "framing": r"11FrameReader4next|13wrap_in_place|^cbor_(de|en)code_re",
    "load": r"7Learner(4load|5amend|5begin)",
    "windows": r"7Sampler4draw|11WindowStore12read_at_once",
    "augmentation": r"12Augmentation5apply",
    "forward": r"7Network7forward",
    "cut noise": r"7Learner7release",
    "backward": r"7Network8backward",
    "optimizer": r"9Optimizer(12prepare_step|4step)",
    "encoding": r"13encode_update",
    "masks": r"6Masker(5check|4mask|6reveal|9introduce)",
    "sampling": r"11Acquisition3run",
    "filter": r"(8FrontEnd|9Resampler)4push",
    "detector": r"8Detector4next",
    "features": r"8Windower4push",
    "model from flash": r"10Classifier(6stream|7move_in)",
    "storage": r"11WindowStore5admit|6Ledger6record",
    "alerts": r"8Episodes8add_beat",
}


@dataclass
class Count:
    causes: Counter[str] = field(default_factory=Counter)
    functions: Counter[str] = field(default_factory=Counter)


@cache
def _program() -> bytes:
    entries = ["bench_start", "bench_receive", "bench_queue", "bench_sense"]
    return build_on_shipped_code(FIRMWARE / "bench/wearable_bench.cpp", entries)


class ArmTransport:
    """A bench wearable that computes the same bits as the first virtual one of this seed."""

    name = "arm:"

    def __init__(self, seed: int, sensor_rate_hz: float) -> None:
        self._machine = machine = load(_program())
        for cause, pattern in CAUSES.items():
            if not (
                found := [at for name, at in machine.symbols.items() if re.search(pattern, name)]
            ):
                raise RunError(f"no function is left for the cause {cause!r}")
            machine.causes |= dict.fromkeys(found, cause)
        record = provisioning_record(bench=True)
        self.link_key: bytes | None = link_key_of(record)
        self._rate_hz, self._answer = sensor_rate_hz, b""
        self._count: Count | None = None
        machine.cpu.mem_map(OUTSIDE, OUTSIDE_BYTES)
        machine.cpu.mem_write(PROVISIONING, record)
        machine.cpu.mem_write(ENTROPY, seeded_entropy(seed, 0))
        self._run("bench_start", OUTSIDE, round(1000 * sensor_rate_hz))
        machine.cpu.mem_write(RAM_END - STACK_BYTES, PAINT * STACK_BYTES)

    @contextmanager
    def counting(self) -> Iterator[Count]:
        self._count = Count()
        yield self._count
        self._count = None

    def write(self, data: bytes) -> None:
        self._machine.cpu.mem_write(FRAME, data)
        self._run("bench_receive", len(data))
        self._answer += self._machine.cpu.mem_read(SENT, self._sizes()[0])

    def read(self, timeout_s: float) -> bytes:
        answer, self._answer = self._answer, b""
        return answer

    def close(self) -> None:
        pass

    def queue(self, frames: NDArray[np.int16], burst_s: float) -> None:
        """Its sensor gives it a burst of these frames each time that it looks."""
        burst = frames[: round(burst_s * self._rate_hz)]
        self._machine.cpu.mem_write(SAMPLES, frames.tobytes())
        self._run("bench_queue", frames.nbytes, burst.nbytes, round(1000 * burst_s))

    def sense(self, frames: NDArray[np.int16]) -> None:
        """Gives its own sensor these frames, and lets their time pass."""
        self.queue(frames, WAKE_S)
        self._run("bench_sense")

    def most_bytes(self) -> dict[str, int]:
        """Since its start: the core's regions when their sum was largest, and the deepest stack."""
        stack = self._machine.cpu.mem_read(RAM_END - STACK_BYTES, STACK_BYTES)
        regions = dict(zip(REGIONS, self._sizes()[1:], strict=True))
        return regions | {"stack": len(stack.lstrip(PAINT))}

    def _sizes(self) -> tuple[int, ...]:
        return struct.unpack("<4I", self._machine.cpu.mem_read(OUTSIDE, 16))

    def _run(self, entry: str, *arguments: int) -> None:
        address = self._machine.find(entry)
        if self._count is None:
            self._machine.run(address, *arguments)
            return
        result = self._machine.call(address, *arguments)
        self._count.causes.update(result["causes"])
        self._count.functions.update(result["profile"])
