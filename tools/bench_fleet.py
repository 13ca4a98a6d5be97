"""A thousand gateways on a real broker, and a dry run of ten thousand wearables.

Each is also run at a tenth of its size, in fresh processes, to show how time and memory grow.
Every wearer has a synthetic ECG of one minute. Ends with one line of JSON.
"""

import argparse
import json
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ProcessPoolExecutor, wait
from pathlib import Path
from statistics import median
from typing import Any

import hfedsl
from benchmarking import run_benchmark
from hfedsl.data import load
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe_file import load_recipe
from hfedsl.service.coordinator.study import Study
from hfedsl.study.methods.federation import federate
from hfedsl.study.methods.method import Setting
from hfedsl.study.parts.splits import all_parts
from hfedsl.study.wearables.bench import Bench

GATEWAY_PROCESSES = 4
GROWING, MOST_GROWTH = ("seconds", "round_s", "megabytes"), 12
# All the gateways share this computer, so they take longer together than any would at home.
SETTINGS = {"schedule.deadline_s": 1800, "schedule.reply_s": 600, "adaptation.checks": 1}

Figures = dict[str, Any]


def data_of(wearers: int) -> str:
    return f"synthetic:{wearers}x1"


def measured(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    """With the peak megabytes of this process and of its largest child, such as the broker."""
    result = function(*arguments, **options)
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return result, sum(usage.ru_maxrss for usage in usages) / 1024


def processes(count: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"))


def deploy(gateways: int, rounds: int) -> Figures:
    names = [recording.wearer for recording in load(data_of(gateways)).recordings]
    settings, started_s = SETTINGS | {"training.rounds": rounds}, time.monotonic()
    with tempfile.TemporaryDirectory() as folder, processes(1 + GATEWAY_PROCESSES) as pool:
        study = Path(folder) / "study"
        coordinator = pool.submit(
            measured, hfedsl.run_coordinator, "ecg", study, listen="127.0.0.1:0", settings=settings
        )
        while not Study.is_at(study):
            if wait([coordinator], 0.1).done:
                coordinator.result()
        credentials = hfedsl.enroll(study, names, Path(folder) / "homes")
        shares = (credentials[first::GATEWAY_PROCESSES] for first in range(GATEWAY_PROCESSES))
        homes = [
            pool.submit(measured, hfedsl.run_gateway, s, data=data_of(gateways)) for s in shares
        ]
        try:
            for future in wait([coordinator, *homes], return_when=FIRST_EXCEPTION).done:
                future.result()
        except BaseException:
            for process in multiprocessing.active_children():
                process.kill()
            raise
        lines = list(map(json.loads, (study / "rounds.jsonl").read_text().splitlines()))
    summary, coordinator_mb = coordinator.result()
    return {
        "size": sum(list(home.result()[0].values()).count("finished") for home in homes),
        "lost_updates": gateways * rounds - summary["updates"],
        "seconds": time.monotonic() - started_s,
        # In the first, gateways also start up and agree on their keys.
        "round_s": median(line["seconds"] for line in lines[1:]),
        "megabytes": coordinator_mb + sum(home.result()[1] for home in homes),
        "coordinator_and_broker_megabytes": coordinator_mb,
    }


def play(wearables: int, rounds: int) -> Figures:
    """`train`'s own stores and rounds, with no wearer held out."""
    recipe, started_s = load_recipe("ecg", {"training.rounds": rounds}), time.monotonic()
    architecture, parts = Architecture.of(recipe), all_parts(load(data_of(wearables)), recipe.data)
    setting = Setting(recipe, architecture, parts, Bench(), architecture.initial_parameters(0))
    federation, members, seconds = federate(setting, split=True), [], []
    for number in range(1, rounds + 1):
        round_started_s = time.monotonic()
        summary = federation.play_round(number)
        members.append(summary.members if summary else 0)
        seconds.append(time.monotonic() - round_started_s)
    return {
        "size": min(members),
        "lost_updates": wearables * rounds - sum(members),
        "seconds": time.monotonic() - started_s,
        "round_s": median(seconds[1:]),
    }


def dry_run(wearables: int, rounds: int) -> Figures:
    with processes(1) as pool:
        figures, megabytes = pool.submit(measured, play, wearables, rounds).result()
    return dict(figures, megabytes=megabytes)


def at_both_sizes(name: str, run: Callable[[int, int], Figures], size: int, rounds: int) -> Figures:
    both = {}
    for key, count in (("tenth", size // 10), ("full", size)):
        both[key] = {figure: round(value, 3) for figure, value in run(count, rounds).items()}
        print(
            "{size:,} {name}: {seconds:.0f} s in all, {round_s:.2f} s a round, "
            "{megabytes:,.0f} MB, {lost_updates} updates lost".format(name=name, **both[key]),
            flush=True,
        )
    growth = {key: round(both["full"][key] / both["tenth"][key], 2) for key in GROWING}
    print(
        "  growth: {seconds} times in all, {round_s} a round, {megabytes} in memory".format(
            **growth
        )
    )
    return both | {"growth": growth}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gateways", type=int, default=1000)
    parser.add_argument("--wearables", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=10)
    asked = parser.parse_args()
    if min(asked.gateways, asked.wearables) < 50 or asked.rounds < 2:
        parser.error("it takes at least 50 of each, so that a tenth is a group, and 2 rounds")
    deployed = at_both_sizes("gateways", deploy, asked.gateways, asked.rounds)
    dry = at_both_sizes("wearables", dry_run, asked.wearables, asked.rounds)
    lost = sum(run[size]["lost_updates"] for run in (deployed, dry) for size in ("tenth", "full"))
    growth = max(run["growth"][k] for run in (deployed, dry) for k in GROWING)
    sizes = {"gateways": deployed["full"]["size"], "wearables": dry["full"]["size"]}
    figures = {"lost_updates": lost, "rounds": asked.rounds, "largest_growth": growth}
    print(json.dumps(sizes | figures | {"deployment": deployed, "dry_run": dry}))
    sys.exit(1 if lost or growth > MOST_GROWTH else 0)


if __name__ == "__main__":
    run_benchmark(main)
