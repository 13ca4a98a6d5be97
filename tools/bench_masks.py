"""Modelled Cortex-M4 cycles of masking in the largest cohort. Ends with one line of JSON.

Groups form within a cohort, so no fleet costs a wearable more than this.
"""

import argparse
import json
import secrets

from arm_build import FIRMWARE, BuildError, build_on_shipped_code, load
from benchmarking import run_benchmark
from hfedsl.coordinator.enrollment import Authority
from hfedsl.messages import members_of
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe_file import load_recipe
from hfedsl.model.updates import TALLY_BYTES, update_format, value_bytes
from hfedsl.native import core
from m4cycles import RunError

ENTRIES = [f"bench_{name}" for name in ("exchange", "start", "introduce", "mask", "reveal")]


def measure(size: int, bits: int, min_group: int) -> dict[str, int]:
    """The masked bytes are checked against the native core's."""
    machine = load(build_on_shipped_code(FIRMWARE / "bench/masks_bench.cpp", ENTRIES))
    authority, keys = Authority(), [secrets.token_bytes(32) for _ in range(core.MAX_GROUP)]
    maskers = [core.GatewayMasker(key, authority.public_key, False) for key in keys]
    exchange = machine.run(machine.find("bench_exchange"))

    def call(name: str, data: bytes, *arguments: int, measured: bool = True) -> int:
        machine.cpu.mem_write(exchange, data)
        entry = machine.find(f"bench_{name}")
        result = machine.call(entry, *arguments) if measured else {"return": machine.run(entry)}
        if name != "start" and result["return"]:
            raise RunError(f"{name} was refused")
        return int(result.get("cycles", 0))

    call("start", keys[0] + authority.public_key, measured=False)
    introductions = []
    for slot, masker in enumerate(maskers):
        public_keys = (masker.public_key(),) * 2
        certificate = authority.enroll(str(slot), 0, slot, public_keys, bench=False).gateway
        maskers[0].introduce(certificate)
        introductions.append(call("introduce", certificate, measured=1 <= slot <= 3))
    cycles = {"introduction_cycles": max(introductions)}
    cycles["mask_cycles"] = call("mask", bytes(size), size, bits, min_group)
    everyone = members_of(range(core.MAX_GROUP))
    expected = maskers[0].mask(1, everyone, min_group, bytes(TALLY_BYTES + size), bits)
    if machine.cpu.mem_read(exchange, size) != expected[TALLY_BYTES:]:
        raise RunError("the Arm build and the native core mask differently")
    return cycles | {"recovery_cycles": call("reveal", b"\0")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", nargs="?", default="ecg")
    recipe = load_recipe(parser.parse_args().recipe)
    bits = update_format(recipe, split=True).bits
    size = value_bytes(Architecture.of(recipe).wearable.parameter_count, bits)
    cycles = measure(size, bits, recipe.privacy.min_group)
    agreement = core.MAX_GROUP * cycles["introduction_cycles"] // recipe.training.rounds
    total = cycles["mask_cycles"] + cycles["recovery_cycles"] + agreement
    print(f"{total:,} modelled cycles a round, of which {agreement:,} are key agreement")
    print(json.dumps({"cycles_per_round": total, "update_bytes": size} | cycles))


if __name__ == "__main__":
    run_benchmark(main, BuildError, RunError)
