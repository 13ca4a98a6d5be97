"""Modelled Cortex-M4 cycles of the link's and the flash's cipher. Ends with one line of JSON."""

import json

from arm_build import FIRMWARE, BuildError, build_on_shipped_code, load
from benchmarking import run_benchmark
from m4cycles import RunError

ENTRIES = [f"bench_{name}" for name in ("seal", "hello", "welcome")]
SHORT, LONG = 64, 4096


def measure() -> dict[str, float]:
    machine = load(build_on_shipped_code(FIRMWARE / "bench/cipher_bench.cpp", ENTRIES))
    short, long = (machine.call(machine.find("bench_seal"), n)["cycles"] for n in (SHORT, LONG))
    per_byte = (long - short) / (LONG - SHORT)
    machine.run(machine.find("bench_hello"))
    true, false = (machine.call(machine.find("bench_welcome"), key) for key in (1, 2))
    if (true["return"], false["return"]) != (0, 1):
        raise RunError("the handshake does not tell the right key from a wrong one")
    return {
        "cycles_per_byte": round(per_byte, 1),
        "cycles_per_box": round(short - SHORT * per_byte),
        "handshake_cycles": true["cycles"],
        "false_hello_cycles": false["cycles"],
    }


def main() -> None:
    print(json.dumps(measure()))


if __name__ == "__main__":
    run_benchmark(main, BuildError, RunError)
