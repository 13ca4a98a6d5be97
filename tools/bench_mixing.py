"""Mixed heads, two tasks together, and the adaptive cut, each against its plain rivals.

Accuracy is on people who were never trained on. Ends with one line of JSON.
"""

import argparse
import json
import math
import sys
from itertools import product
from typing import Any

import numpy as np

from benchmarking import run_benchmark
from hfedsl.arrays import UNLABELLED, Floats, Int8s, Integers, Labels
from hfedsl.data import ACTIVITY, PLACEMENT, load
from hfedsl.link.lockstep import run
from hfedsl.model.architecture import Architecture
from hfedsl.model.blocks import Layout
from hfedsl.model.joint_labels import Classes, classes_in, joined
from hfedsl.model.keras_network import KerasNetwork
from hfedsl.model.recipe import Recipe
from hfedsl.model.recipe_file import load_recipe, parse_setting
from hfedsl.study.methods.branches import Trained
from hfedsl.study.methods.federation import Federation
from hfedsl.study.methods.method import SHARED_MODEL, Setting
from hfedsl.study.parts.roles import assign_roles
from hfedsl.study.parts.tailoring import tailored
from hfedsl.study.wearables.bench import Bench, pooled_windows, windows_by_wearer

HEADS = {"mlp": "mlp", "cnn": "cnn"}
GATEWAYS = (2, 5, 10)
MIXED_FLEET: dict[str, object] = {
    "fleet.weak_share": 0.5,
    "fleet.weak_link": 0.25,
    "fleet.battery_hours": 48,
    "selection.min_link": 0.2,
}
TWO_TASKS: dict[str, object] = {
    "data.more_tasks": [PLACEMENT],
    "model.features": [{"dense": 176}],  # about the most that a wearable can install
    "training.strategy": "soap",
    "training.rate": 0.04,
}
GUESS = {ACTIVITY: "even", PLACEMENT: "one"}
SCHEDULES = ((1, 300), (10, 30), (24, 12))  # local steps and rounds
TARGET = 0.9
Windows = tuple[Labels, Int8s]


def prepare(data: str, settings: dict[str, object]) -> tuple[Recipe, list[Windows], Windows]:
    """The recipe, each training wearer's windows, and the held-out ones."""
    dataset = load(data, "motion")
    recipe = tailored(load_recipe("activity", settings), dataset)
    roles = assign_roles(dataset, recipe, "wearers")
    own = windows_by_wearer(roles.training, recipe, "detected")
    return recipe, own, pooled_windows(roles.test, recipe, "detected")


def start(recipe: Recipe, stores: list[Windows], seed: int, *, split: bool = True) -> Federation:
    bench, architecture, wearables = Bench((), seed), Architecture.of(recipe), {}
    for index, (labels, windows) in enumerate(stores):
        wearables[str(index)] = wearable = bench.wearable(index)
        run(wearable.deposit(labels[labels != UNLABELLED], windows[labels != UNLABELLED]))
    initial = Layout.of(recipe, architecture).initial_parameters(seed)
    return Federation(Setting(recipe, architecture, (), bench, initial), wearables, split=split)


def federate(recipe: Recipe, stores: list[Windows], seed: int) -> tuple[list[Trained], float]:
    """The heads after training, and the wearables' modelled joules."""
    federation = start(recipe, stores, seed)
    for number in range(1, federation.rounds + 1):
        if federation.play_round(number) is None:
            break
    return federation.trained_heads(), federation.usage.joules()["total"]


def classify(architecture: Architecture, model: Floats, windows: Int8s) -> Integers:
    """In int8, but a head that no wearable can run stays in float, as on its gateway."""
    table = architecture.wearable if architecture.excess else architecture.whole
    own, head = np.split(model, [table.parameter_count])
    scores = table.run(table.quantize(own), windows)
    if architecture.excess:
        cuts = table.output.real(scores)
        scores = KerasNetwork(architecture.head)(head, cuts).numpy()
    return np.asarray(scores.argmax(axis=1), np.int64)


def accuracy(trained: list[Trained], classes: Classes | Labels, windows: Int8s) -> float:
    """The mean over the heads that new wearers take in turn."""
    scores = []
    for branch, head, models in [each for each in trained if each.branch.shared] or trained:
        given = [models[SHARED_MODEL]] if branch.shared else models.values()
        calls = [classify(head.architecture, model, windows) for model in given]
        scores.append(np.mean(np.equal(calls, classes)[:, classes >= 0]))
    return float(np.mean(scores))


def pooled(own: list[Windows], seed: int) -> Windows:
    """Shuffled, since a store that overflows keeps the latest."""
    labels, windows = map(np.concatenate, zip(*own, strict=True))
    order = np.random.default_rng(seed).permutation(len(labels))
    return labels[order], windows[order]


def mixed_heads(data: str, settings: dict[str, object], seeds: range) -> dict[str, Any]:
    base, own, test = prepare(data, settings)
    mixes: dict[str, dict[str, object]] = {name: {"heads": {name: name}} for name in HEADS}
    mixes["mixed"] = {"heads": HEADS}
    mixes["chosen"] = {"heads": HEADS, "choose_after": base.training.rounds // 2}
    figures: dict[str, Any] = {}
    for count in GATEWAYS:
        floor = {"min_group": min(count, base.privacy.min_group)}
        for name, mixing in mixes.items():
            recipe, scores, local = base.with_keys(mixing=mixing, privacy=floor), [], 0
            for seed in seeds:
                stores = [pooled(own[first::count], seed) for first in range(count)]
                trained, _ = federate(recipe, stores, seed)
                scores.append(accuracy(trained, *test))
                local += sum(len(t.branch.wearers) for t in trained if not t.branch.shared)
            row = summary(scores) | {"local_heads": local / len(seeds)}
            figures.setdefault(str(count), {})[name] = row
            print(count, name, row, file=sys.stderr)
    return figures


def with_labels_hidden(own: list[Windows], counts: list[int], seed: int) -> list[list[Classes]]:
    """Each wearer's classes by task. Half of the wearers, drawn for each task, have none."""
    random = np.random.default_rng([seed, 7])
    has = [random.permutation(len(own)) < len(own) // 2 for _ in counts]
    return [
        [np.where(has[t][index], classes_in(codes, counts, t), -1) for t in range(len(counts))]
        for index, (codes, _) in enumerate(own)
    ]


def two_tasks(data: str, settings: dict[str, object], seeds: range) -> dict[str, Any]:
    """Every model has the same privacy, and trains each task for the same number of rounds."""
    base, own, (labels, windows) = prepare(data, TWO_TASKS | settings)
    counts, both = base.data.class_counts, [0, 1]
    narrow = base.with_keys(model={"features": load_recipe("activity").model.features})
    turns = base.with_keys(mixing={"by_task": 1}, training={"rounds": 2 * base.training.rounds})
    rivals = {  # each is one or two federations, with the tasks that they train
        "a cut for each task": [(turns.with_keys(mixing={"guess": GUESS}), both)],
        "a cut for each task, no guesses": [(turns, both)],
        "one cut": [(base, both)],
        "alone, narrow": [(narrow.alone(task, "head"), [task]) for task in both],
        "alone": [(base.alone(task, "head"), [task]) for task in both],
    }
    figures = {}
    for name, federations in rivals.items():
        rows = [{"joules": 0.0} for _ in seeds]
        for (seed, row), (recipe, tasks) in product(zip(seeds, rows, strict=True), federations):
            stores = [
                (joined([classes[t] for t in tasks], recipe.data.class_counts), stored)
                for classes, (_, stored) in zip(
                    with_labels_hidden(own, counts, seed), own, strict=True
                )
            ]
            trained, joules = federate(recipe, stores, seed)
            row["joules"] += joules
            for task, each in zip(tasks, trained, strict=True):
                test = classes_in(labels, counts, task), windows
                row[each.head.recipe.data.task] = accuracy([each], *test)
        figures[name] = {key: summary([row[key] for row in rows]) for key in rows[0]}
        print(name, rows, file=sys.stderr)
    return figures


def cuts(data: str, settings: dict[str, object], seeds: range) -> dict[str, Any]:
    """The joules spent until the model first reaches the target, and over the whole schedule."""
    base, own, (labels, windows) = prepare(data, MIXED_FLEET | settings)
    architecture, figures = Architecture.of(base), {}
    for (steps, rounds), cut in product(SCHEDULES, ("narrow", "none", "adaptive")):
        training = {"local_steps": steps, "rounds": rounds}
        recipe = base.with_keys(training=training, mixing={"adaptive_cut": cut == "adaptive"})
        rows = []
        for seed in seeds:
            federation, to_target = start(recipe, own, seed, split=cut != "none"), math.inf
            for number in range(1, rounds + 1):
                if federation.play_round(number) is None:
                    break
                calls = classify(architecture, federation.models()[SHARED_MODEL], windows)
                reached, joules = np.mean(calls == labels), federation.usage.joules()
                if reached >= TARGET:
                    to_target = min(to_target, joules["total"])
            uncut = sum(not gateway.split for gateway in federation.gateways)
            rows.append((reached, joules["total"], to_target, uncut))
        means = [round(x, 4) if x < math.inf else None for x in np.mean(rows, axis=0).tolist()]
        row = dict(zip(("accuracy", "joules", "joules_to_target", "uncut"), means, strict=True))
        figures[f"{steps} steps, {cut}"] = row
        print(steps, cut, row, file=sys.stderr)
    return figures


def summary(values: list[float]) -> dict[str, float]:
    return {"mean": round(float(np.mean(values)), 4), "spread": round(float(np.std(values)), 4)}


def main() -> None:
    questions = {"heads": mixed_heads, "tasks": two_tasks, "cuts": cuts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("question", choices=questions)
    parser.add_argument("--data", required=True, help="HAPT for heads and cuts; DSA for tasks")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    settings = dict(map(parse_setting, arguments.set))
    print(
        json.dumps(questions[arguments.question](arguments.data, settings, range(arguments.seeds)))
    )


if __name__ == "__main__":
    run_benchmark(main)
