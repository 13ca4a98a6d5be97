"""Virtual time to an accuracy on MIT-BIH's window split. Ends with one line of JSON.

Accuracy is that of the int8 model on the held-out beats, at annotated peaks. Time is modelled.
"""

import argparse
import json
from typing import Any

import numpy as np

from benchmarking import run_benchmark
from hfedsl.data import load
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe_file import load_recipe
from hfedsl.study.methods.federation import federate
from hfedsl.study.methods.fleet import DAY_S
from hfedsl.study.methods.method import SHARED_MODEL, Setting
from hfedsl.study.parts.splits import by_wearer, parts_of, split_parts
from hfedsl.study.wearables.bench import Bench, pooled_windows

TARGET = 0.985
CHECK_EVERY = 10
Settings = dict[str, object]
SLOW: Settings = {"fleet.slow_share": 0.2, "fleet.slowdown": 10, "training.rounds": 450}
TROUBLED = SLOW | {"fleet.dropout": 0.1}
FIRST = {"schedule.first": 32}  # nearly all of the prompt ones who have not dropped out
PILOT: Settings = {
    "fleet.hours_a_day": 2,
    "fleet.away_share": 0.3,
    "training.rounds": 1440,
    "training.rate": 0.015,
    "schedule.deadline_s": 300,
}
PILOT_WEARERS = 30


def time_to_target(data: str, settings: Settings, seed: int, wearers: int | None) -> dict[str, Any]:
    recipe = load_recipe("ecg", settings)
    architecture, everything = Architecture.of(recipe), parts_of(load(data), recipe.data)
    chosen = np.random.default_rng(0).permutation(list(by_wearer(everything)))[:wearers].tolist()
    parts = [part for part in everything if part.recording.wearer in chosen]
    training, test = split_parts(parts, "windows", recipe.data)
    labels, windows = pooled_windows(test, recipe, "annotated")
    initial, whole = architecture.initial_parameters(seed), architecture.whole
    setting = Setting(recipe, architecture, training, Bench((), seed), initial, "annotated")
    federation, accuracy, number = federate(setting, split=True), 0.0, 0
    while accuracy < TARGET and number < federation.rounds and federation.play_round(number + 1):
        if (number := number + 1) % CHECK_EVERY == 0:
            scores = whole.run(whole.quantize(federation.models()[SHARED_MODEL]), windows)
            accuracy = float(np.mean(scores.argmax(axis=1) == labels))
    groups = federation.figures()["groups"]
    return {
        "reached": accuracy >= TARGET,
        "accuracy": accuracy,
        "rounds": number,
        "seconds": federation.usage.seconds,
        "abandoned_share": groups["abandoned"] / groups["formed"],
    }


def mean_of_seeds(name: str, settings: Settings, arguments: argparse.Namespace) -> dict[str, Any]:
    wearers = PILOT_WEARERS if settings is PILOT else None
    runs = [
        time_to_target(arguments.data, settings, seed, wearers) for seed in range(arguments.seeds)
    ]
    means = {key: float(np.mean([run[key] for run in runs])) for key in runs[0]}
    each_s = [round(run["seconds"]) for run in runs]
    figures = (f"{key} {value:.4g}" for key, value in means.items())
    print(name, *figures, f"seconds by seed {each_s}", sep=", ", flush=True)
    return means | {"seconds_by_seed": each_s}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="mitdb")
    parser.add_argument("--seeds", type=int, default=3)
    arguments, cases = parser.parse_args(), {}
    cases["no_dropouts"] = undisturbed = mean_of_seeds("no dropouts", SLOW, arguments)
    # Two waits of half a round each: just long enough for the slow, to favor waiting.
    wait_s = undisturbed["seconds"] / undisturbed["rounds"] / 2
    waiting = TROUBLED | {"schedule.deadline_s": wait_s, "schedule.reply_s": wait_s}
    for name, settings in (
        ("synchronous", waiting),
        ("asynchronous", waiting | FIRST),
        ("pilot", PILOT),
    ):
        cases[name] = mean_of_seeds(name, settings, arguments)
    synchronous, asynchronous, pilot = (cases[n] for n in ("synchronous", "asynchronous", "pilot"))
    speedup = synchronous["seconds"] / asynchronous["seconds"]
    figures = {
        "speedup": speedup if synchronous["reached"] == asynchronous["reached"] == 1 else None,
        "pilot_days": pilot["seconds"] / DAY_S if pilot["reached"] == 1 else None,
    }
    print(json.dumps(figures | {"cases": cases}))


if __name__ == "__main__":
    run_benchmark(main)
