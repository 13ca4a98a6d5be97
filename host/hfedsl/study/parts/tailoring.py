"""Settles what a recipe leaves to the data: its task, its classes and its windows."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from hfedsl.data import ACTIVITY, GYRO_CHANNELS, RHYTHM, Dataset, RangeRecording
from hfedsl.data.files import some_of
from hfedsl.data.labels import class_of
from hfedsl.errors import HfedslError
from hfedsl.model.recipe import WINDOWS_S, Recipe
from hfedsl.native import core


def listed(names: Iterable[str]) -> str:
    return some_of(list(map(repr, names)), 5)


def tailored(recipe: Recipe, dataset: Dataset | None, earlier: Recipe | None = None) -> Recipe:
    """The recipe that the run keeps. It inherits the choices of an `earlier` run."""
    data, signal = recipe.data, recipe.signal
    if signal.kind == "ecg":
        return recipe
    task = data.task or (ACTIVITY if signal.kind == "motion" else RHYTHM)
    if earlier is not None and earlier.signal.kind == signal.kind:
        task, classes = data.task or earlier.data.task, data.classes or earlier.data.classes
        if dataset is not None and recipe.takes_blocks_only:
            classes = data.classes or _classes_of(dataset, task)
        window_s, gyroscope = earlier.signal.window_s, earlier.signal.gyroscope
    elif dataset is None:
        if not (classes := data.classes):
            raise HfedslError(
                "this recipe takes its classes from data, and a coordinator has none: "
                "set data.classes, or give --from or --reference"
            )
        window_s, gyroscope = signal.duration_s if signal.kind == "motion" else None, True
    else:
        classes = data.classes or _classes_of(dataset, task)
        window_s = None
        if signal.kind == "motion":
            window_s = signal.window_s or _window_s(dataset, task, classes)
            _require_room(dataset, task, window_s)
        # Weights that never saw a gyroscope must not be shown one later.
        gyroscope = signal.kind != "motion" or any(
            GYRO_CHANNELS[0] in recording.channels for recording in dataset.recordings
        )
    more_tasks = dict(data.more_tasks)
    if dataset is not None:
        more_tasks |= {t: _classes_of(dataset, t) for t, own in more_tasks.items() if not own}
    return recipe.with_keys(
        data={"task": task, "classes": classes, "more_tasks": more_tasks},
        signal={
            "window_s": signal.window_s or window_s,
            "gyroscope": signal.gyroscope and gyroscope,
        },
    )


def other_labels_note(dataset: Dataset, recipe: Recipe) -> list[str]:
    """Names the labels that are none of the recipe's classes."""
    task, classes = recipe.data.task, recipe.data.classes
    seconds: Counter[str] = Counter()
    for name, duration_s in _ranges(dataset, task):
        seconds[name] += round(1000 * duration_s)
    if not (others := sorted(name for name in seconds if class_of(name, classes) < 0)):
        return []
    share = sum(seconds[name] for name in others) / max(1, seconds.total())
    return [
        f"{share:.0%} of the labelled time counts as unlabelled and is not scored, "
        f"since the model has no class {listed(others)}; it has {listed(classes)}"
    ]


def _classes_of(dataset: Dataset, task: str) -> tuple[str, ...]:
    tasks = dataset.classes
    if task not in tasks:
        others = f"; set data.task to one of {listed(tasks)}" if tasks else ""
        raise HfedslError(f"{dataset.name} has no labels for the task {task!r}{others}")
    if not 2 <= len(classes := tasks[task]) <= core.MAX_CLASSES:
        raise HfedslError(
            f"a model has 2 to {core.MAX_CLASSES} classes, and {dataset.name} has "
            f"{len(classes)}: {listed(classes)}; data.classes can choose among them"
        )
    return classes


def _ranges(dataset: Dataset, task: str) -> Iterator[tuple[str, float]]:
    """Each labelled range's name and duration. A missing sample ends one, as it does a window."""
    for recording in dataset.recordings:
        if isinstance(recording, RangeRecording) and (labels := recording.labels.get(task)):
            ranges = labels.without(np.isnan(recording.samples[:, 0]))
            durations_s = (ranges.stops - ranges.starts) / recording.rate_hz
            yield from zip(ranges.names.tolist(), durations_s.tolist(), strict=True)


def _require_room(dataset: Dataset, task: str, window_s: float) -> None:
    longest_s = max((duration_s for _, duration_s in _ranges(dataset, task)), default=window_s)
    if longest_s < window_s:
        raise HfedslError(
            f"{dataset.name} keeps one label without a gap for at most {longest_s:.3g} s, "
            f"and a window takes {window_s:g} (signal.window_s)"
        )


def _window_s(dataset: Dataset, task: str, classes: tuple[str, ...]) -> float:
    """The longest at which every class has half of its time in ranges that surely hold a window.

    A class that fills no window of any length, such as a mistyped label, has no say.
    """
    ranges = list(_ranges(dataset, task))
    long_enough = {name for name, duration_s in ranges if duration_s >= WINDOWS_S[-1]}
    names = {name for name in long_enough if class_of(name, classes) >= 0}
    ranges = [each for each in ranges if each[0] in names]
    for window_s in WINDOWS_S:
        surplus_s = dict.fromkeys(names, 0.0)
        for name, duration_s in ranges:
            surplus_s[name] += duration_s if duration_s >= 1.5 * window_s else -duration_s
        if min(surplus_s.values(), default=-1) >= 0:
            break
    return window_s
