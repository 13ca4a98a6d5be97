"""Adapts a run's model to its test wearers with their labels hidden, and reports the gain."""

import argparse
import json
import tempfile
from pathlib import Path

import hfedsl
from benchmarking import run_benchmark
from hfedsl.data import load
from hfedsl.model.recipe_file import parse_setting, to_toml
from hfedsl.study.evaluation import assess
from hfedsl.study.output.run_folder import RunFolder
from hfedsl.study.progress import silent
from hfedsl.study.wearables.bench import Bench


def accuracy_before(folder: RunFolder, data: str, out: Path) -> float:
    """Scored again, so that both figures come from the same data and the same firmware."""
    dataset = load(data, folder.recipe.signal.kind)
    test, peaks = folder.roles_in(dataset).test, folder.record.peaks
    return float(assess(folder, dataset, test, peaks, Bench(), out, silent)["accuracy"])


def measure(run: str, data: str, seed: int, settings: list[str], work: Path) -> dict[str, object]:
    folder = RunFolder(run)
    before = accuracy_before(folder, data, work)
    (work / "recipe.toml").write_text(to_toml(folder.recipe), "utf-8")
    metrics = hfedsl.train(
        work / "recipe.toml",
        data,
        work / "adapted",
        split=folder.record.split,
        peaks=folder.record.peaks,
        seed=seed,
        settings={"adaptation.hide_test": True} | dict(map(parse_setting, settings)),
        from_run=run,
    )
    return {
        "accuracy_before": before,
        "accuracy_after": metrics["accuracy"],
        "gain": metrics["accuracy"] - before,
        "rounds": metrics["rounds"],
        "model_labelled_windows": metrics["model_labelled_windows"],
        **{key: metrics["reference"][key] for key in ("withheld_models", "released_round")},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a folder that train wrote; its recipe and split are used")
    parser.add_argument("--data", required=True, help="the data that it was trained on")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        figures = measure(arguments.run, arguments.data, arguments.seed, arguments.set, Path(work))
    print(json.dumps(figures))


if __name__ == "__main__":
    run_benchmark(main)
