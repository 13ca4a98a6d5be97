"""Power cuts at every flash write and erase, and a million fuzzed inputs. Ends with JSON."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarking import run_benchmark
from faults import fuzz_core, fuzz_host, power_cuts, renode_cuts

HOST_SHARES = {
    "replies": (fuzz_host.damaged_replies, 0.2),
    "host_frames": (fuzz_host.damaged_frames, 0.1),
    "service_messages": (fuzz_host.damaged_service_messages, 0.1),
}
CORE_SHARE = 0.6


def measure(inputs: int, tears: int, seed: int) -> tuple[dict[str, int], list[str]]:
    native, failures = power_cuts.cut_everywhere(range(seed, seed + tears))
    print(f"{native:,} power cuts of the native core", flush=True)
    emulated, found = renode_cuts.cut_in_renode(tears, seed)
    failures += found
    print(f"{emulated} power cuts in Renode", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        core = fuzz_core.fuzz(fuzz_core.build(Path(folder)), round(CORE_SHARE * inputs), seed)
    failures += core.failures
    fuzzed = {"requests": core.requests, "core_frames": core.intrusions}
    for name, (attempts, share) in HOST_SHARES.items():
        fuzzed[name] = round(share * inputs)
        failures += fuzz_host.failures_of(attempts(), fuzzed[name], seed)
    counts = {"power_cuts": native + emulated, "power_cuts_in_renode": emulated}
    counts["flash_operations"] = power_cuts.stages()[-1].operations
    return counts | {"fuzzed_inputs": sum(fuzzed.values())} | fuzzed, failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=int, default=1_000_000)
    parser.add_argument("--tears", type=int, default=3, help="ways to tear each write or erase")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if min(options.inputs, options.tears) < 1 or not 0 <= options.seed < 2**15:
        parser.error("--inputs and --tears start at 1, and --seed is from 0 to 32767")
    counts, failures = measure(options.inputs, options.tears, options.seed)
    for failure in failures:
        print(failure)
    print(json.dumps(counts | {"failures": len(failures)}))
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    run_benchmark(main)
