"""A training run, from data to a finished run folder."""

import hashlib
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from hfedsl.arrays import Floats
from hfedsl.data import fingerprint, load, resolved
from hfedsl.errors import HfedslError, require_choice, require_seed
from hfedsl.folders import require_unused, write_json
from hfedsl.model.architecture import Architecture
from hfedsl.model.blocks import Layout
from hfedsl.model.recipe import Recipe
from hfedsl.model.recipe_file import load_recipe
from hfedsl.study.bench import PEAKS, open_bench, pooled_windows
from hfedsl.study.centralized import Centralized
from hfedsl.study.distilling import Distiller, note_on
from hfedsl.study.evaluation import assess, title_of
from hfedsl.study.federation import Federation, federate
from hfedsl.study.fitting import small_head_for
from hfedsl.study.method import SHARED_MODEL, Method, Setting
from hfedsl.study.mixed_runs import for_task, require_every_task
from hfedsl.study.model_labels import ModelLabeller
from hfedsl.study.progress import Progress, silent
from hfedsl.study.reference import Guarded, choose_reference
from hfedsl.study.roles import assign_roles
from hfedsl.study.round_loop import Played, play_rounds, write_history
from hfedsl.study.run_folder import RunFolder, RunRecord
from hfedsl.study.splits import SPLITS, Part
from hfedsl.study.starting import initial_parameters
from hfedsl.study.tailoring import tailored

METHODS: dict[str, Callable[[Setting], Method]] = {
    "hfedsl": partial(federate, split=True),
    "fedavg": partial(federate, split=False),
    "centralized": Centralized,
    "local": partial(federate, split=True, alone=True),
}


def train(
    recipe: str | Path,
    data: str | Path,
    out: str | Path,
    *,
    split: str = "wearers",
    method: str = "hfedsl",
    peaks: str = "detected",
    wearables: Sequence[str] = (),
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    from_run: str | Path | None = None,
    reference: str | Path | None = None,
    resume: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Train a model, score it on the held-out windows, and return out/metrics.json.

    `settings` overrides keys of the recipe, as in {"training.rounds": 3}. `reference` is labelled
    data of the coordinator's own; a model that gets worse on it is withheld.
    """
    started, out = time.monotonic(), Path(out)
    require_choice("split", split, SPLITS)
    require_choice("method", method, METHODS)
    require_choice("peaks", peaks, PEAKS)
    require_seed(seed)
    if reference is not None and method == "local":
        raise HfedslError("--method local has no coordinator, so it takes no --reference")
    if not (resuming := resume and RunFolder.holds_run(out)):
        require_unused(out, "choose another --out, or continue its run with --resume")
    chosen = load_recipe(recipe, settings, fine_tune=from_run is not None)
    _require_method_for(chosen, method, has_reference=reference is not None)
    if all(chosen.data.class_counts):
        _require_fit(chosen, method)  # refuses layers that do not fit before any data is read
    dataset = load(data, chosen.signal.kind)
    earlier_recipe = None if from_run is None else RunFolder(from_run).recipe
    chosen = tailored(chosen, dataset, earlier_recipe)
    architecture = Architecture.of(chosen)
    _require_fit(chosen, method)
    initial = initial_parameters(chosen, architecture, seed, from_run)

    given = None if reference is None else load(reference, chosen.signal.kind)
    can_label = from_run is not None and method != "local" and not chosen.takes_blocks_only
    roles = assign_roles(dataset, chosen, split, can_label=can_label, has_reference=bool(given))
    require_every_task(roles.training, chosen.data)
    labeller = None
    if from_run is not None and roles.needs_model_labels:
        earlier = RunFolder(from_run).deployed()
        labeller = ModelLabeller(chosen, earlier.architecture, earlier.models[SHARED_MODEL])
    reference_set = choose_reference(given, roles, chosen)
    record = RunRecord(
        method=method,
        split=split,
        peaks=peaks,
        seed=seed,
        data=resolved(data),
        data_sha256=fingerprint(dataset),
        synthetic=dataset.synthetic,
        initial_model_sha256=_sha256(chosen, architecture, initial),
        model_labels=roles.needs_model_labels,
        reference_sha256=fingerprint(given) if given else None,
    )
    if resuming:
        folder = RunFolder(out)
        folder.require_same(chosen, record)
        if folder.finished:
            return folder.metrics()

    with open_bench(wearables, seed) as bench:
        progress("Filling stores", 0, 1)
        setting = Setting(chosen, architecture, roles.training, bench, initial, peaks, labeller)
        trainer = METHODS[method](setting)
        if reference_set:
            trainer = Guarded(trainer, setting, reference_set)
        progress("Filling stores", 1, 1)
        # Made only now, so that bad input leaves nothing behind.
        folder = RunFolder(out) if resuming else RunFolder.create(out, chosen, record, initial)
        with folder.locked():
            history, started = play_rounds(trainer, folder, started, progress)
            if isinstance(trainer, Federation) and chosen.is_mixed:
                folder.save_branches(trainer.trained_heads())
            else:
                folder.save_models(trainer.models())
            write_history(folder, history, title_of(folder, dataset))
            tests = {
                t: for_task(roles.test, chosen.data, n) for n, t in enumerate(chosen.data.tasks)
            }
            distilled = [_distil(run, tests[run.recipe.data.task]) for run in folder.plain_runs()]
            metrics = assess(folder, dataset, roles.test, peaks, bench, out, progress)
            metrics["notes"] += roles.notes
            _add_training_figures(metrics, setting, trainer, history)
            _add_head_figures(metrics, folder, distilled)
            metrics["seconds"] = time.monotonic() - started
            write_json(out / "metrics.json", metrics)
            folder.drop_checkpoint()
    return metrics


def _add_training_figures(
    metrics: dict[str, Any], setting: Setting, trainer: Method, history: list[Played]
) -> None:
    metrics["notes"] += trainer.notes
    metrics["rounds"] = len(history)
    metrics["clipped_updates"] = sum(summary.clipped for summary in history)
    metrics["energy_joules"] = trainer.usage.joules()
    if setting.labeller:
        metrics["model_labelled_windows"] = setting.labeller.windows
        metrics["test_wearers_trained_unlabelled"] = setting.recipe.adaptation.hide_test
    metrics["energy"] = trainer.usage.report()
    metrics |= trainer.figures()
    if len(history) < trainer.rounds:
        cause = "privacy budget or releases" if "differential_privacy" in metrics else "releases"
        metrics["notes"].append(
            f"stopped after round {len(history)}: too few wearables had {cause} left"
        )


def _add_head_figures(
    metrics: dict[str, Any], folder: RunFolder, distilled: list[dict[str, Any] | None]
) -> None:
    """Of several distilled heads, it names the least faithful."""
    if worst := min(filter(None, distilled), key=lambda each: each["agreement"], default=None):
        metrics["distilled"] = worst
        metrics["notes"].append(note_on(worst))
    if folder.recipe.is_mixed:
        branches = folder.branches()
        metrics["heads"] = {
            b.title: {"wearers": len(b.wearers), "shared": b.shared} for b in branches
        }
        metrics["notes"] += [
            f"the head {branch.title} had too few users for privacy.min_group, and stayed local"
            for branch in branches
            if not branch.shared
        ]


def _require_method_for(recipe: Recipe, method: str, *, has_reference: bool) -> None:
    if recipe.is_mixed and (method != "hfedsl" or has_reference):
        raise HfedslError("mixed heads, tasks or cuts need --method hfedsl and no --reference")
    if recipe.mixing.frozen and method == "centralized":
        raise HfedslError("--method centralized trains all layers, so it takes no mixing.frozen")


def _require_fit(recipe: Recipe, method: str) -> None:
    for head in Layout.of(recipe, Architecture.of(recipe)).heads:
        small_head_for(head.recipe, method)


def _sha256(recipe: Recipe, architecture: Architecture, parameters: Floats) -> str:
    mixed = hashlib.sha256(parameters.tobytes()).hexdigest()
    return mixed if recipe.is_mixed else architecture.sha256([parameters])


def _distil(folder: RunFolder, parts: Sequence[Part]) -> dict[str, Any] | None:
    """Saves the models with a small head if they need one, and gives its agreement on `parts`."""
    if (widths := small_head_for(folder.recipe, folder.record.method)) is None:
        return None
    distiller, large = Distiller(folder.recipe, widths, folder.record.seed), folder.models()
    small = {name: distiller.distil(parameters) for name, parameters in large.items()}
    folder.save_distilled(small, widths)
    return distiller.figures(
        large, small, *pooled_windows(parts, folder.recipe, folder.record.peaks)
    )
