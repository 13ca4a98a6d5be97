"""The whole wearable in modelled Cortex-M4 cycles. Ends with one line of JSON.

It counts rounds and sensing on the shipped Arm code, and holds the energy model against the count.
docs/wearable.md explains the figures.
"""

import argparse
import json
from typing import Any

from arm_build import BuildError
from arm_wearable import Count
from benchmarking import run_benchmark
from counted_rounds import CASES, CountedRound
from m4cycles import RunError
from wearable_profile import count_sensing, ram_of

WORN = ("ecg", "activity", "ppg")


def print_causes(title: str, counted: dict[str, int], modelled: dict[str, int]) -> None:
    total = sum(counted.values())
    print(f"{title}: {total:,} modelled cycles")
    for name, cycles in counted.items():
        estimate = f"energy model {modelled[name]:>11,}" if name in modelled else ""
        print(f"{cycles:>13,} {cycles / total:6.1%}  {name:<14}{estimate}".rstrip())


def print_functions(count: Count) -> None:
    for name, cycles in count.functions.most_common(25):
        print(f"{cycles / count.functions.total():20.1%}  {name}")


def measure(name: str, *, profile: bool) -> dict[str, Any]:
    bench = CountedRound(CASES[name])
    result, training = bench.compare()
    print_causes(f"{name}, a round", result["cycles_by_cause"], result["modelled_cycles_by_cause"])
    print(
        f"The energy model is off by {result['cycles_error']:+.1%} in cycles, "
        f"and by {result['bytes_error']:+.1%} of {result['bytes']:,} bytes"
    )
    if profile:
        print_functions(training)
    if name in WORN:
        sensing, worn = count_sensing(bench)
        print_causes(f"{name}, a second worn", sensing["cycles_by_cause"], {})
        if profile:
            print_functions(worn)
        result |= {"sensing": sensing} | ram_of(bench)
        print(f"RAM: {result['ram_bytes']:,} bytes, {result['ram_bytes_by_part']}")
        with bench.open_round():
            result["sensing_in_a_round"] = in_round = count_sensing(bench)[0]
        print_causes(f"{name}, a second worn in a round", in_round["cycles_by_cause"], {})
    return result


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--case", choices=CASES, action="append", help="by default, all")
    cli.add_argument("--profile", action="store_true", help="print the dearest functions too")
    args = cli.parse_args()
    cases = {name: measure(name, profile=args.profile) for name in args.case or CASES}
    worst = {
        f"worst_{key}": max(abs(case[key]) for case in cases.values())
        for key in ("cycles_error", "bytes_error")
    }
    ram = {key: value for key, value in cases.get("ecg", {}).items() if key.startswith("ram_")}
    print(json.dumps(worst | ram | {"cases": cases}))


if __name__ == "__main__":
    run_benchmark(main, BuildError, RunError)
