"""Accuracy before and after five labelled minutes, on the rest of a run's held-out wearers."""

import argparse
import json

from benchmarking import run_benchmark
from hfedsl.data import load
from hfedsl.study.output.run_folder import RunFolder
from hfedsl.study.progress import silent
from hfedsl.study.scores.classifying import Trial
from hfedsl.study.scores.scoring import score
from hfedsl.study.wearables.bench import PEAKS, Bench


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "run", help="a folder that train wrote; its split and fold pick the wearers"
    )
    parser.add_argument("--data", required=True, help="the run's data")
    parser.add_argument("--peaks", choices=PEAKS, help="the run's by default")
    parser.add_argument("--minutes", type=float, default=5)
    arguments = parser.parse_args()
    folder = RunFolder(arguments.run)
    record, data = folder.record, folder.recipe.data
    if record.split == "windows":
        parser.error("a run with --split windows has trained on every wearer")
    held_out = folder.roles_in(load(arguments.data, folder.recipe.signal.kind)).test
    trial = Trial(folder.deployed(), arguments.peaks or record.peaks, arguments.minutes)
    outcomes = trial.run(held_out, Bench(seed=record.seed), silent)

    for shared, final, kept, _ in outcomes:
        before, after = (score(each, data.classes)["accuracy"] or 0 for each in (shared, final))
        print(f"{final[0].part.recording.wearer}: {before:.2%}", f"to {after:.2%}" if kept else "")
    old = score([result for each in outcomes for result in each.shared], data.classes)
    new = score([result for each in outcomes for result in each.final], data.classes)
    figures = {
        "accuracy_before": old["accuracy"],
        "accuracy_after": new["accuracy"],
        "kept": sum(each.kept for each in outcomes),
        "wearers": len(outcomes),
        "beats": sum(row["support"] for row in new["classes"].values()),
        "frozen_layers": outcomes[0].frozen_layers,
        "peaks": trial.peaks,
        "classes_after": new["classes"],
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    run_benchmark(main)
