"""What each recording is for in a run: training with or without labels, reference, or test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hfedsl.arrays import UNLABELLED
from hfedsl.data import Dataset
from hfedsl.errors import HfedslError
from hfedsl.model.recipe import Recipe
from hfedsl.study.parts.splits import (
    Part,
    all_parts,
    by_wearer,
    parts_of,
    split_parts,
    takes_official_split,
)


@dataclass(frozen=True)
class Roles:
    training: list[Part]
    test: list[Part]
    reference: list[Part]  # set aside for the coordinator, and on no wearable
    notes: list[str]

    @property
    def needs_model_labels(self) -> bool:
        return not all(part.labelled.any() for part in self.training)


def assign_roles(
    dataset: Dataset,
    recipe: Recipe,
    split: str,
    *,
    can_label: bool = False,
    has_reference: bool = False,
) -> Roles:
    """Recordings without labels train only if there is a model that `can_label` them."""
    adaptation, seed = recipe.adaptation, recipe.data.split_seed
    if adaptation.hide_test and (split == "windows" or not can_label):
        raise HfedslError(
            "adaptation.hide_test needs --from, a shared model and a split that holds out wearers"
        )
    everything = all_parts(dataset, recipe.data)
    unlabelled = [part for part in everything if not part.labelled.any()]
    # Model labels need a reference, and only an ECG's classes have a synthetic one.
    has_fallback = has_reference or dataset.signal == "ecg"
    if can_label and len(unlabelled) == len(everything):
        if not has_fallback:
            raise HfedslError(
                f"{dataset.name} has no label of the model's, so it needs --reference"
            )
        return Roles(unlabelled, unlabelled, [], [])

    official = dataset.test_wearers if takes_official_split(dataset, split, recipe.data) else None
    parts = parts_of(dataset, recipe.data)
    labelled, test = split_parts(parts, split, recipe.data, official or frozenset())
    notes = [f"the {len(official)} official test wearers were held out"] if official else []
    hidden, labelled = _draw(labelled, adaptation.hide_share, [seed, 3])
    if hidden:
        notes.append(f"the labels of {len(by_wearer(hidden))} training wearers were hidden")
    if adaptation.hide_test:
        hidden += test
        notes.append("the test wearers trained with their labels hidden; those gave only the score")
    else:
        unseen = _people(test) - _people([*labelled, *hidden])
        if held := [part for part in unlabelled if part.recording.person in unseen]:
            notes.append(f"{len(held)} unlabelled recordings of test wearers were left out")
        unlabelled = [part for part in unlabelled if part.recording.person not in unseen]
    unlabelled += [replace(part, labels=np.full_like(part.labels, UNLABELLED)) for part in hidden]

    if unlabelled and not can_label:
        notes.append(f"{len(unlabelled)} recordings had no labels and were left out")
    if not (unlabelled and can_label):
        if not labelled:
            raise HfedslError("adaptation.hide_share hides every label, so it needs --from")
        return Roles(labelled, test, [], notes)

    reference: list[Part] = []
    if not has_reference:
        drawn, others = _draw(labelled, adaptation.reference_share, [seed, 4])
        if len(by_wearer(others + unlabelled)) >= recipe.privacy.min_group:
            reference, labelled = drawn, others
    if not (reference or has_fallback):
        notes.append(f"{len(unlabelled)} recordings had no labels, and need --reference to train")
        return Roles(labelled, test, [], notes)
    return Roles(labelled + unlabelled, test, reference, notes)


def _people(parts: Sequence[Part]) -> set[str]:
    return {part.recording.person for part in parts}


def _draw(parts: list[Part], share: float, seed: list[int]) -> tuple[list[Part], list[Part]]:
    """The parts of a share of the people, and the rest."""
    people = np.random.default_rng(seed).permutation(sorted(_people(parts))).tolist()
    drawn = set(people[: round(share * len(people))])
    return (
        [part for part in parts if part.recording.person in drawn],
        [part for part in parts if part.recording.person not in drawn],
    )
