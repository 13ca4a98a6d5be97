"""Settles all that a training run depends on, and refuses what cannot work. It writes nothing."""

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from hfedsl.arrays import Floats
from hfedsl.data import Dataset, fingerprint, load, resolved
from hfedsl.errors import HfedslError
from hfedsl.model.architecture import Architecture
from hfedsl.model.blocks import Layout
from hfedsl.model.recipe import Recipe
from hfedsl.model.recipe_file import load_recipe
from hfedsl.study.methods.method import SHARED_MODEL, Setting
from hfedsl.study.methods.reference import Reference, choose_reference
from hfedsl.study.output.mixed_runs import require_every_task
from hfedsl.study.output.run_folder import RunFolder, RunRecord
from hfedsl.study.output.starting import initial_parameters
from hfedsl.study.parts.roles import Roles, assign_roles
from hfedsl.study.parts.tailoring import tailored
from hfedsl.study.wearables.bench import Bench
from hfedsl.study.wearables.fitting import small_head_for
from hfedsl.study.wearables.model_labels import ModelLabeller


class Prepared(NamedTuple):
    recipe: Recipe  # tailored to the data
    record: RunRecord
    dataset: Dataset
    roles: Roles
    initial: Floats
    labeller: ModelLabeller | None
    reference: Reference | None

    def setting_on(self, bench: Bench) -> Setting:
        recipe, parts, peaks = self.recipe, self.roles.training, self.record.peaks
        architecture = Architecture.of(recipe)
        return Setting(recipe, architecture, parts, bench, self.initial, peaks, self.labeller)


def prepare(
    source: str | Path,
    data: str | Path,
    *,
    split: str,
    method: str,
    peaks: str,
    seed: int,
    settings: Mapping[str, object] | None,
    from_run: str | Path | None,
    reference: str | Path | None,
) -> Prepared:
    """The options are `train`'s."""
    earlier = None if from_run is None else RunFolder(from_run)
    recipe = load_recipe(source, settings, fine_tune=earlier is not None)
    _require_method_for(recipe, method, has_reference=reference is not None)
    if all(recipe.data.class_counts):
        _require_fit(recipe, method)  # before any data is read, where the classes allow it
    dataset = load(data, recipe.signal.kind)
    recipe = tailored(recipe, dataset, earlier.recipe if earlier else None)
    _require_fit(recipe, method)
    initial = initial_parameters(recipe, Architecture.of(recipe), seed, from_run)

    given = None if reference is None else load(reference, recipe.signal.kind)
    can_label = earlier is not None and method != "local" and not recipe.takes_blocks_only
    roles = assign_roles(dataset, recipe, split, can_label=can_label, has_reference=bool(given))
    require_every_task(roles.training, recipe)
    labeller = None
    if earlier and roles.needs_model_labels:
        _, architecture, models = earlier.deployed()
        labeller = ModelLabeller(recipe, architecture, models[SHARED_MODEL])

    record = RunRecord(
        method=method,
        split=split,
        peaks=peaks,
        seed=seed,
        data=resolved(data),
        data_sha256=fingerprint(dataset),
        synthetic=dataset.synthetic,
        initial_model_sha256=_sha256(recipe, initial),
        model_labels=roles.needs_model_labels,
        reference_sha256=fingerprint(given) if given else None,
    )
    roles.notes.extend(_flattery(record, recipe, earlier))
    guard = choose_reference(given, roles, recipe)
    return Prepared(recipe, record, dataset, roles, initial, labeller, guard)


def _flattery(record: RunRecord, recipe: Recipe, earlier: RunFolder | None) -> Iterator[str]:
    """Notes on how the test data may have reached the model."""
    if record.reference_sha256 == record.data_sha256:
        yield "the reference holds the test data too, which flatters the scores"
    if (
        earlier
        and earlier.record.data_sha256 == record.data_sha256
        and earlier.record.held_out(earlier.recipe) != record.held_out(recipe)
    ):
        yield "the run of --from split this data otherwise, and may have trained on the test part"


def _require_method_for(recipe: Recipe, method: str, *, has_reference: bool) -> None:
    if has_reference and method == "local":
        raise HfedslError("--method local has no coordinator, so it takes no --reference")
    if recipe.is_mixed and (method != "hfedsl" or has_reference):
        raise HfedslError("mixed heads, tasks or cuts need --method hfedsl and no --reference")
    if recipe.mixing.frozen and method == "centralized":
        raise HfedslError("--method centralized trains all layers, so it takes no mixing.frozen")


def _require_fit(recipe: Recipe, method: str) -> None:
    for head in Layout.of(recipe, Architecture.of(recipe)).heads:
        small_head_for(head.recipe, method)


def _sha256(recipe: Recipe, parameters: Floats) -> str:
    if recipe.is_mixed:
        return hashlib.sha256(parameters.tobytes()).hexdigest()
    return Architecture.of(recipe).sha256([parameters])
