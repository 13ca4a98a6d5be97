"""The table of docs/activity.md. Ends with one line of JSON.

Runs are kept in --out, so a second call trains only what is missing.
"""

import argparse
import json
from pathlib import Path

import pandas as pd

import hfedsl
from benchmarking import run_benchmark

AUDITED = (
    "waveform_r2",
    "worst_waveform_r2",
    "features_r2",
    "reidentification",
    "reidentification_by_chance",
)


def measure(data: Path, out: Path, seeds: int) -> dict[str, object]:
    folders = [out / f"{data.stem}-{seed}" for seed in range(seeds)]
    runs = pd.json_normalize(
        [
            hfedsl.train("activity", data, folder, seed=seed, resume=True)
            for seed, folder in enumerate(folders)
        ]
    )
    audit = hfedsl.audit(folders[0])
    return {
        "accuracies": runs.accuracy.tolist(),
        **runs[["accuracy", "macro_f1", "energy_joules.total"]].mean().to_dict(),
        **{key: audit[key] for key in AUDITED},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="such as hapt.zip")
    parser.add_argument("--out", type=Path, default=Path("runs/activity"))
    parser.add_argument("--seeds", type=int, default=3)
    arguments, results = parser.parse_args(), {}
    for data in arguments.data:
        results[data.stem] = found = measure(data, arguments.out, arguments.seeds)
        print(data.stem, f"{found['accuracy']:.2%}", flush=True)
    print(json.dumps(results))


if __name__ == "__main__":
    run_benchmark(main)
