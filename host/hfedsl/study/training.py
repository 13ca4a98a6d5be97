"""A training run, from data to a finished run folder."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from hfedsl.errors import require_choice, require_seed
from hfedsl.folders import require_unused, write_json
from hfedsl.study.evaluation import assess, title_of
from hfedsl.study.methods.centralized import Centralized
from hfedsl.study.methods.distilling import Distiller, note_on
from hfedsl.study.methods.federation import Federation, federate
from hfedsl.study.methods.method import Method, Setting
from hfedsl.study.methods.reference import Guarded
from hfedsl.study.output.mixed_runs import for_task
from hfedsl.study.output.round_loop import Played, play_rounds, write_history
from hfedsl.study.output.run_folder import RunFolder
from hfedsl.study.parts.splits import SPLITS, Part
from hfedsl.study.preparing import prepare
from hfedsl.study.progress import Progress, silent
from hfedsl.study.wearables.bench import PEAKS, open_bench, pooled_windows
from hfedsl.study.wearables.fitting import small_head_for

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
    if not (resuming := resume and RunFolder.holds_run(out)):
        require_unused(out, "choose another --out, or continue its run with --resume")
    run = prepare(
        recipe,
        data,
        split=split,
        method=method,
        peaks=peaks,
        seed=seed,
        settings=settings,
        from_run=from_run,
        reference=reference,
    )
    if resuming:
        folder = RunFolder(out)
        folder.require_same(run.recipe, run.record)
        if folder.finished:
            return dict(folder.metrics())

    with open_bench(wearables, seed) as bench:
        progress("Filling stores", 0, 1)
        setting = run.setting_on(bench)
        trainer = METHODS[method](setting)
        if run.reference:
            trainer = Guarded(trainer, setting, run.reference)
        progress("Filling stores", 1, 1)
        if not resuming:  # only now, so that bad input leaves nothing behind
            folder = RunFolder.create(out, run.recipe, run.record, run.initial)
        with folder.locked():
            history, started = play_rounds(trainer, folder, started, progress)
            distilled = _save_models(folder, trainer, run.roles.test)
            write_history(folder, history, title_of(folder, run.dataset))
            metrics = assess(folder, run.dataset, run.roles.test, peaks, bench, out, progress)
            metrics["notes"] += run.roles.notes
            _add_training_figures(metrics, setting, trainer, history)
            _add_head_figures(metrics, folder, distilled)
            metrics["seconds"] = time.monotonic() - started
            write_json(out / "metrics.json", metrics)
            folder.drop_checkpoint()
    return metrics


def _save_models(folder: RunFolder, trainer: Method, test: list[Part]) -> list[dict[str, Any]]:
    """A head that no wearable can run is also saved distilled. Gives the figures of each such."""
    if isinstance(trainer, Federation) and folder.recipe.is_mixed:
        folder.save_branches(trainer.trained_heads())
    else:
        folder.save_models(trainer.models())
    data, figures = folder.recipe.data, []
    for run in folder.plain_runs():
        if (widths := small_head_for(run.recipe, run.record.method)) is None:
            continue
        distiller, large = Distiller(run.recipe, widths, run.record.seed), run.models()
        small = {name: distiller.distil(parameters) for name, parameters in large.items()}
        run.save_distilled(small, widths)
        parts = for_task(test, data, list(data.tasks).index(run.recipe.data.task))
        windows = pooled_windows(parts, run.recipe, run.record.peaks)
        figures.append(distiller.figures(large, small, *windows))
    return figures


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
            f"stopped after round {len(history)}: too few wearables were fit and had {cause} left"
        )


def _add_head_figures(
    metrics: dict[str, Any], folder: RunFolder, distilled: list[dict[str, Any]]
) -> None:
    """Of several distilled heads, it names the least faithful."""
    if worst := min(distilled, key=lambda each: each["agreement"], default=None):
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
