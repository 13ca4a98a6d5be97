"""Modelled Cortex-M4 cycles of the firmware's network code. Ends with one line of JSON.

Each model gets random weights, windows and output gradients. Every activation, route and gradient
is checked against the plain kernels. docs/kernels.md explains the figures.
"""

import argparse
import json
import struct
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from arm_build import FIRMWARE, BuildError, build_on_shipped_code, load
from benchmarking import run_benchmark
from counted_rounds import CASES, CountedRound
from hfedsl.model.layer_table import Kind, LayerTable
from m4cycles import Machine, RunError
from measured_models import (
    describe,
    named_tables,
    recipe_tables,
    seeded_table,
)
from wearable_profile import ram_of

# Forward passes under the same cycle model, at CMSIS-NN's commit 99f736a. Stated, not rerun here.
CMSIS_NN_CYCLES = {"A": 750_000, "B": 632_000, "C": 827_000}
ENTRIES = ("table", "configure", "quantize", "load", "forward", "backward", "clear", "finish")
BATCH = 32


@dataclass
class Pass:
    """One batch through one set of kernels."""

    results: list[bytes] = field(default_factory=list)
    cycles: dict[str, Counter[str]] = field(default_factory=dict)  # by entry, then by function
    working_bytes: int = 0

    def total(self, *entries: str) -> int:
        return sum(self.cycles[entry].total() for entry in entries)


def build_bench() -> Machine:
    entries = [f"bench_{entry}" for entry in ENTRIES]
    return load(build_on_shipped_code(FIRMWARE / "bench/kernels_bench.cpp", entries))


def draw_parameters(model: LayerTable, random: np.random.Generator) -> bytes:
    """He's initialization, with small biases, so that about half of each ReLU's inputs pass."""
    parts = []
    for row in (row for row in model.rows if row.kind is Kind.CONV):
        parts.append(random.normal(0, (2 / row.fan_in) ** 0.5, row.fan_in * row.output.channels))
        parts.append(random.normal(0, 0.1, row.output.channels))
    return np.concatenate(parts).astype("<f4").tobytes()


def draw_int8(count: int, random: np.random.Generator) -> bytes:
    return bytes(random.normal(0, 32, count).round().clip(-127, 127).astype(np.int8))


def run_batch(
    machine: Machine, model: LayerTable, windows: int, *, learn: bool, fast: bool
) -> Pass:
    """Run the same seeded batch each time. Only the fast kernels' cycles are counted."""
    random, cpu, done = np.random.default_rng(0), machine.cpu, Pass()

    def run(entry: str, *arguments: int) -> int:
        return machine.run(machine.find(f"bench_{entry}"), *arguments)

    def count(entry: str) -> int:
        if not fast:
            return run(entry)
        counts = machine.call(machine.find(f"bench_{entry}"))
        done.cycles.setdefault(entry, Counter()).update(counts["profile"])
        return int(counts["return"])

    cpu.mem_write(run("table"), model.encoded)
    window_bytes, output_bytes = model.input_bytes, model.output.size
    addresses = run("configure", len(model.rows), window_bytes, BATCH if learn else 0, fast)
    if not addresses:
        raise RunError(f"{describe(model)} is inconsistent or does not fit")
    floats, slot, gradient, slot_bytes, done.working_bytes = struct.unpack(
        "<5I", cpu.mem_read(addresses, 20)
    )
    parameters = draw_parameters(model, random)
    cpu.mem_write(floats, parameters)
    run("quantize")
    if not count("load"):
        raise RunError(f"{describe(model)} has weights out of range")
    if learn:
        count("clear")
    for _ in range(windows):
        cpu.mem_write(slot, draw_int8(window_bytes, random).ljust(slot_bytes, b"\0"))
        cpu.mem_write(gradient, draw_int8(output_bytes, random))
        count("forward")
        done.results.append(bytes(cpu.mem_read(slot, slot_bytes)))
        if learn:
            count("backward")
    if learn:
        done.results.append(bytes(cpu.mem_read(count("finish"), len(parameters))))
    return done


def checked_batch(machine: Machine, model: LayerTable, windows: int, *, learn: bool) -> Pass:
    fast, plain = (run_batch(machine, model, windows, learn=learn, fast=f) for f in (True, False))
    if fast.results != plain.results:
        raise RunError(f"fast and plain kernels disagree on {describe(model)}")
    return fast


def measure(
    machine: Machine, model: LayerTable, windows: int, profile: bool = False
) -> dict[str, Any]:
    """A step is one window's share of a batch: both passes, and clearing and finishing the sum."""
    inference = checked_batch(machine, model, 1, learn=False)
    training = checked_batch(machine, model, windows, learn=True)
    step = (
        training.total("forward", "backward") / windows + training.total("clear", "finish") / BATCH
    )
    if profile:
        print(describe(model))
        for name, cycles in (
            training.cycles["forward"] + training.cycles["backward"]
        ).most_common():
            print(f"{cycles // windows:>11,}  {name}")
    return {
        "layers": describe(model),
        "macs": model.multiply_accumulates,
        "forward_cycles": inference.total("forward"),
        "step_cycles": round(step),
        "load_cycles": inference.total("load"),
        "cycles_per_mac": round(inference.total("forward") / model.multiply_accumulates, 3),
        "working_bytes": training.working_bytes,
    }


def print_table(results: dict[str, dict[str, Any]]) -> None:
    columns = {
        "macs": "MACs",
        "forward_cycles": "forward",
        "cycles_per_mac": "per MAC",
        "cmsis_nn_forward_cycles": "CMSIS-NN",
        "ratio": "ratio",
        "step_cycles": "step",
        "load_cycles": "load",
        "working_bytes": "RAM bytes",
    }
    print("Modelled Cortex-M4 cycles. CMSIS-NN's are a stated baseline, not measured in this run.")
    print(f"{'model':<10}" + "".join(f"{title:>10}" for title in columns.values()) + "  layers")
    for name, result in results.items():
        cells = (f"{result[key]:>10,}" if key in result else " " * 10 for key in columns)
        print(f"{name:<10}{''.join(cells)}  {result['layers']}")


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--seed", type=int, default=0, help="of the first of five drawn models")
    cli.add_argument(
        "--windows",
        type=int,
        choices=range(1, BATCH + 1),
        default=BATCH,
        metavar="N",
        help="to average a step over",
    )
    cli.add_argument("--profile", action="store_true", help="print a step's cycles by function")
    args = cli.parse_args()
    drawn = {f"seed {seed}": seeded_table(seed) for seed in range(args.seed, args.seed + 5)}
    machine = build_bench()
    named, recipes, seeded = (
        {
            name: measure(machine, model, args.windows, args.profile)
            for name, model in models.items()
        }
        for models in (named_tables(), recipe_tables(), drawn)
    )
    ram = ram_of(CountedRound(CASES["ecg"]))
    for name, cycles in CMSIS_NN_CYCLES.items():
        named[name]["cmsis_nn_forward_cycles"] = cycles
        named[name]["ratio"] = round(cycles / named[name]["forward_cycles"], 2)
    print_table(named | recipes | seeded)
    print(f"The whole wearable uses {ram['ram_bytes']:,} bytes of RAM while it trains ecg.")
    print(json.dumps(named | {"recipes": recipes, "seeded": seeded} | ram))


if __name__ == "__main__":
    run_benchmark(main, BuildError, RunError)
