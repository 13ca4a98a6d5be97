"""Scores a trained model where it will run: in int8, on wearables."""

import hashlib
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hfedsl.data import Dataset, fingerprint, load
from hfedsl.errors import HfedslError, require_choice
from hfedsl.folders import new_folder, require_unused, write_json
from hfedsl.model.recipe import Recipe, Signal
from hfedsl.study.output.mixed_runs import deal_models, for_task
from hfedsl.study.output.plots import plot_confusion
from hfedsl.study.output.run_folder import RunFolder
from hfedsl.study.parts.splits import Part, all_parts, parts_of
from hfedsl.study.parts.tailoring import other_labels_note
from hfedsl.study.progress import Progress, silent
from hfedsl.study.scores.classifying import Outcome, Trial
from hfedsl.study.scores.scoring import Classified, score, score_detection, write_predictions
from hfedsl.study.wearables.bench import PEAKS, Bench, open_bench


def evaluate(
    run: str | Path,
    data: str | Path,
    out: str | Path,
    *,
    peaks: str = "detected",
    personalize_minutes: float | None = None,
    wearables: Sequence[str] = (),
    progress: Progress = silent,
) -> dict[str, Any]:
    """Classify the beats or windows of `data` with a run's model. Returns out/metrics.json.

    With `personalize_minutes`, each wearer's first minutes make a private copy, and are not scored.
    """
    require_choice("peaks", peaks, PEAKS)
    require_unused(Path(out))
    folder = RunFolder(run)
    if personalize_minutes is not None and not 0 < personalize_minutes < math.inf:
        raise HfedslError(
            f"--personalize-minutes must be above 0, and it is {personalize_minutes:g}"
        )
    dataset = load(data, folder.recipe.signal.kind)
    parts = (all_parts if peaks == "detected" else parts_of)(dataset, folder.recipe.data)
    with open_bench(wearables, folder.record.seed) as bench, new_folder(Path(out)) as staging:
        metrics = assess(
            folder,
            dataset,
            parts,
            peaks,
            bench,
            staging,
            progress,
            personalize_minutes,
            unlabelled=True,
        )
        if fingerprint(dataset) == folder.record.data_sha256:
            metrics["notes"].append("the run learnt from this data, which flatters the scores")
        write_json(staging / "metrics.json", metrics)
    return metrics


def title_of(folder: RunFolder, dataset: Dataset) -> str:
    return f"{folder.record.method} on {'synthetic data' if dataset.synthetic else dataset.name}"


def assess(
    folder: RunFolder,
    dataset: Dataset,
    parts: Sequence[Part],
    peaks: str,
    bench: Bench,
    out: Path,
    progress: Progress,
    personalize_minutes: float | None = None,
    *,
    unlabelled: bool = False,
) -> dict[str, Any]:
    """Writes the predictions and their picture, and returns the metrics, first task foremost.

    `unlabelled` gives windows that have no label a row too. An ECG's detections always have one.
    """
    by_task = {}
    for number, task in enumerate(folder.recipe.data.tasks):
        dealt = list(deal_models(folder, number, for_task(parts, folder.recipe.data, number)))
        trials = ((Trial(deployed, peaks, personalize_minutes), own) for deployed, own in dealt)
        outcomes = [each for trial, own in trials for each in trial.run(own, bench, progress)]
        recipe, suffix = dealt[0][0].recipe, f"-{task}" if number else ""
        metrics = by_task[task] = _figures(outcomes, recipe, dataset, peaks, personalize_minutes)
        write_predictions(
            out / f"predictions{suffix}.csv",
            [result for outcome in outcomes for result in outcome.final],
            recipe.data.classes,
            unlabelled=unlabelled or dataset.signal == "ecg",
        )
        if metrics["accuracy"] is not None:
            plot_confusion(out / f"confusion{suffix}.png", metrics, title_of(folder, dataset))
    first = by_task.pop(folder.recipe.data.task) | {"model_sha256": _sha256(folder)}
    return first | {"more_tasks": by_task} if by_task else first


def _sha256(folder: RunFolder) -> str:
    deployed = (run.deployed() for run in folder.plain_runs())
    each = [own.architecture.sha256(list(own.models.values())) for own in deployed]
    return hashlib.sha256("".join(each).encode()).hexdigest() if each[1:] else each[0]


def _figures(
    outcomes: list[Outcome],
    recipe: Recipe,
    dataset: Dataset,
    peaks: str,
    personalize_minutes: float | None,
) -> dict[str, Any]:
    is_ecg, classes = dataset.signal == "ecg", recipe.data.classes
    results = [result for outcome in outcomes for result in outcome.final]
    metrics: dict[str, Any] = score(results, classes) | {
        "synthetic": dataset.synthetic,
        "signal": dataset.signal,
        "notes": [*dataset.notes, *other_labels_note(dataset, recipe)],
    }
    if personalize_minutes is not None:
        if not any(len(result.rows.label) for result in results):
            raise HfedslError(
                f"no {'beat' if is_ecg else 'window'} of {dataset.name} lies "
                f"after the first {personalize_minutes:g} minutes"
            )
        before = [result for outcome in outcomes for result in outcome.shared]
        metrics["personalization"] = {
            "minutes": personalize_minutes,
            "accuracy_before": score(before, classes)["accuracy"],
            "kept": sum(outcome.kept for outcome in outcomes),
            "wearers": len(outcomes),
            "frozen_layers": outcomes[0].frozen_layers,
        }
    if not is_ecg:
        metrics["notes"] += _window_notes(results, recipe.signal, dataset.name)
    elif peaks == "detected":
        metrics["detection"] = score_detection(results)
    return metrics


def _window_notes(results: Sequence[Classified], signal: Signal, name: str) -> list[str]:
    if not any(counts := [len(result.rows.label) for result in results]):
        need = f"{signal.duration_s:g} s without a gap" if signal.kind == "motion" else "a pulse"
        raise HfedslError(f"{name} gave no window to classify: one needs {need}")
    faults = {
        "classified recordings were too short or too poor to give a window": counts.count(0),
        "windows were skipped for missing or flat signal": sum(
            int((result.beats.predicted < 0).sum()) for result in results
        ),
    }
    return [f"{count} {what}" for what, count in faults.items() if count]
