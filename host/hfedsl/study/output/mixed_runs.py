"""From a federation with several heads or tasks to plain models, and from those to wearers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from hfedsl.arrays import UNLABELLED
from hfedsl.errors import HfedslError
from hfedsl.model.data_settings import Data
from hfedsl.model.joint_labels import classes_in
from hfedsl.model.recipe import Recipe
from hfedsl.study.output.run_folder import Deployed, RunFolder
from hfedsl.study.parts.splits import Part, by_wearer


def for_task(parts: Sequence[Part], data: Data, task: int) -> list[Part]:
    """With that task's labels alone."""
    if not data.more_tasks:
        return list(parts)
    classes = (classes_in(part.labels, data.class_counts, task) for part in parts)
    return [
        replace(part, labels=np.where(own < 0, UNLABELLED, own).astype(np.uint8))
        for part, own in zip(parts, classes, strict=True)
    ]


def require_every_task(training: Sequence[Part], recipe: Recipe) -> None:
    data, floor, guess = recipe.data, recipe.privacy.min_group, recipe.mixing.guess
    if unknown := guess.keys() - data.tasks.keys():
        raise HfedslError(f"mixing.guess names {min(unknown)!r}, which is no task of this run")
    for number, task in enumerate(data.tasks if data.more_tasks else ()):
        wearers = by_wearer([p for p in for_task(training, data, number) if p.labelled.any()])
        if not wearers:
            raise HfedslError(f"no training wearer has labels among the classes of {task!r}")
        must_share = task in guess or (recipe.mixing.by_task and data.clients == "wearer")
        if must_share and len(wearers) < floor:
            raise HfedslError(
                f"with mixing.by_task or guess a task needs a group of {floor}, "
                f"and only {len(wearers)} training wearers have labels for {task!r}"
            )
        if task in guess:
            _require_spread(wearers, task, guess[task], data.class_counts[number])


def _require_spread(wearers: dict[str, list[Part]], task: str, spread: str, classes: int) -> None:
    """Those who have labels must bear out what the recipe says of the others."""
    for wearer, parts in wearers.items():
        count = len(np.unique(np.concatenate([part.labels[part.labelled] for part in parts])))
        if count > 1 if spread == "one" else 2 * count <= classes:
            raise HfedslError(
                f"mixing.guess.{task} is {spread!r}, but {wearer} has {count} of {classes} classes"
            )


def deal_models(
    folder: RunFolder, task: int, parts: Sequence[Part]
) -> Iterator[tuple[Deployed, list[Part]]]:
    """Each of a task's heads, with the parts of the wearers whom it classifies.

    A wearer who trained the task keeps that head. The others take the shared heads in turn, or if
    none was shared, the local ones.
    """
    if not folder.recipe.is_mixed:
        yield folder.deployed(), list(parts)
        return
    if not (branches := [branch for branch in folder.branches() if branch.task == task]):
        name = list(folder.recipe.data.tasks)[task]
        raise HfedslError(f"no window with a label for {name!r} was trained on in {folder.path}")
    own = {wearer: branch.title for branch in branches for wearer in branch.wearers}
    offered = [branch for branch in branches if branch.shared] or branches
    newcomers = (wearer for wearer in by_wearer(parts) if wearer not in own)
    own |= {wearer: offered[turn % len(offered)].title for turn, wearer in enumerate(newcomers)}
    for branch in branches:
        if dealt := [part for part in parts if own[part.recording.wearer] == branch.title]:
            yield folder.of(branch).deployed(), dealt
