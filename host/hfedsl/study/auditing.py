"""The audit of a finished run."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from hfedsl.data import load
from hfedsl.errors import HfedslError
from hfedsl.folders import write_json
from hfedsl.study.audit.cut_attempts import SINGLE, features_r2, repeat_attempts, single_attempts
from hfedsl.study.audit.decoders import Rebuilt
from hfedsl.study.audit.identity import reidentify
from hfedsl.study.audit.picture import plot_rebuilt
from hfedsl.study.audit.taps import TappedBench
from hfedsl.study.audit.transcript import Transcript
from hfedsl.study.audit.truth import FOLDS
from hfedsl.study.audit.update_attempts import update_attempts
from hfedsl.study.evaluation import title_of
from hfedsl.study.methods.method import SHARED_MODEL, Setting
from hfedsl.study.output.results import UNAUDITABLE
from hfedsl.study.output.run_folder import RunFolder
from hfedsl.study.output.stored import FORMAT_VERSION
from hfedsl.study.parts.splits import Part
from hfedsl.study.progress import Progress, silent
from hfedsl.study.wearables.model_labels import ModelLabeller


def audit(
    run: str | Path, data: str | Path | None = None, *, progress: Progress = silent
) -> dict[str, Any]:
    """Try to learn what a gateway must not. Writes audit.json and audit.png, and returns the first.

    `data` is the run's own data, if it has moved.
    """
    folder = RunFolder(run)
    record, recipe = folder.record, folder.recipe
    _require_auditable(folder)
    dataset = load(data or record.data, recipe.signal.kind)
    parts = folder.roles_in(dataset).training
    if len({part.recording.person for part in parts}) < FOLDS:
        raise HfedslError(f"decoders learn from other wearers, so the audit needs {FOLDS} or more")

    # The matrices are small, and threads would only get in each other's way.
    with threadpool_limits(limits=1, user_api="blas"):
        return _attempt_all(folder, parts, title_of(folder, dataset), progress)


def _require_auditable(folder: RunFolder) -> None:
    record, recipe = folder.record, folder.recipe
    if record.method in UNAUDITABLE:
        raise HfedslError(
            f"a {record.method} run hides nothing from its gateway, so there is nothing to audit"
        )
    if recipe.is_mixed or record.branch:
        raise HfedslError(
            "the audit replays a run with one head and one task; train one with the same cut"
        )
    if recipe.data.clients != "wearer":
        raise HfedslError(
            "silos mix wearers, so the audit needs a run with data.clients = 'wearer'"
        )
    if folder.shipped or folder.is_deployed:
        raise HfedslError("the audit needs a whole run: train one with this recipe, and audit that")
    if not folder.finished:
        raise HfedslError(f"{folder.path} is not finished; continue it with train --resume")
    if record.model_labels and "distilled" in folder.metrics():
        raise HfedslError(
            f"the audit cannot replay {folder.path}: its model labels came from an earlier run's "
            "distilled head, which it does not hold"
        )


def _attempt_all(
    folder: RunFolder, parts: list[Part], title: str, progress: Progress
) -> dict[str, Any]:
    record, recipe, final = folder.record, folder.recipe, folder.models()[SHARED_MODEL]
    bench, split = TappedBench(record.seed), record.method == "hfedsl"
    architecture, initial = folder.architecture, folder.initial_parameters()
    labeller = ModelLabeller(recipe, architecture, initial) if record.model_labels else None
    setting = Setting(recipe, architecture, parts, bench, initial, record.peaks, labeller)
    metrics = folder.metrics()
    rounds = metrics["rounds"]
    report: dict[str, Any] = {
        "format": FORMAT_VERSION,
        "waveform_r2": None,
        "reidentification": None,
    }
    attempts: dict[str, Rebuilt] = {}
    if split:
        transcript = Transcript(setting, bench, rounds, progress)
        progress("Training decoders", 0, 1)
        attempts = single_attempts(setting, transcript) | repeat_attempts(transcript)
        report |= reidentify(transcript, recipe.training.batch)
        if recipe.model.features:
            report["features_r2"] = features_r2(setting, transcript)
        progress("Training decoders", 1, 1)
        report["waveform_r2"] = attempts[SINGLE].r2
        # False after a run on boards, whose random numbers cannot be played again.
        trained = architecture.sha256([final])  # metrics.json may name a distilled head instead
        last = metrics.get("reference", {}).get("last_candidate_sha256", trained)
        report["replay_is_exact"] = architecture.sha256([transcript.final_parameters]) == last
    probed, truth = update_attempts(
        replace(setting, initial_parameters=final), rounds, progress, split=split
    )
    attempts |= probed

    worst = max(attempts, key=lambda name: attempts[name].r2)
    report |= {"worst_waveform_r2": attempts[worst].r2, "worst_attempt": worst}
    report["attempts"] = {
        name: {"waveform_r2": a.r2, "windows": len(a.numbers)} for name, a in attempts.items()
    }
    shown = {name: attempts[name] for name in (next(iter(attempts)), *probed, worst)}
    plot_rebuilt(folder.path / "audit.png", shown, truth, f"What a gateway can rebuild: {title}")
    write_json(folder.path / "audit.json", report)
    return report
