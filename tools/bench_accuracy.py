"""The accuracy table of docs/results.md. Ends with one line of JSON.

Runs are kept in --out, so a second call trains only what is missing.
"""

import argparse
import json
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import hfedsl
from benchmarking import run_benchmark


class Case(NamedTuple):
    split: str
    peaks: str = "annotated"
    labels: str = "aami"
    recipe: str = "ecg"
    method: str = "hfedsl"


CASES = (
    Case("windows"),
    Case("inter-patient"),
    Case("windows", "detected"),
    Case("inter-patient", "detected"),
    Case("wearers"),
    Case("wearers", labels="binary"),
    Case("windows", method="centralized"),
    Case("windows", recipe="ecg-paper", method="fedavg"),
    Case("wearers", labels="binary", recipe="ecg-paper", method="fedavg"),
)
DOMINANT_RECORD = "232"  # it holds three quarters of DS2's S beats


def figures(rows: pd.DataFrame) -> dict[str, float]:
    right = rows.label == rows.predicted
    found = {"accuracy": right.mean(), "commonest_class": rows.label.value_counts(True).max()}
    for name in sorted({"S", "V"} & set(rows.label)):
        found[f"{name}_sensitivity"] = right[rows.label == name].mean()
        found[f"{name}_precision"] = right[rows.predicted == name].sum() / max(
            1, (rows.predicted == name).sum()
        )
    return found


def measure(case: Case, data: str, out: Path, seed: int) -> dict[str, float]:
    folder = out / f"{'-'.join(case)}-{seed}"
    options: dict[str, Any] = {"split": case.split, "method": case.method, "peaks": case.peaks}
    settings = {"data.labels": case.labels}
    metrics = hfedsl.train(
        case.recipe, data, folder, seed=seed, settings=settings, resume=True, **options
    )
    rows = pd.read_csv(folder / "predictions.csv", dtype=str, keep_default_na=False)
    rows = rows[rows.label != ""]
    found = figures(rows) | {"joules": metrics["energy_joules"]["total"]}
    if case.split == "inter-patient":
        rest = figures(rows[rows.wearer != DOMINANT_RECORD])
        found |= {f"{key}_without_{DOMINANT_RECORD}": value for key, value in rest.items()}
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="mitdb")
    parser.add_argument("--out", type=Path, default=Path("runs/accuracy"))
    parser.add_argument("--seeds", type=int, default=3)
    arguments, results = parser.parse_args(), {}
    for case in CASES:
        runs = pd.DataFrame(
            measure(case, arguments.data, arguments.out, seed) for seed in range(arguments.seeds)
        )
        results[" ".join(case)] = runs.mean().to_dict() | {"accuracies": runs.accuracy.tolist()}
        print(*case, f"{runs.accuracy.mean():.2%}", flush=True)
    print(json.dumps(results))


if __name__ == "__main__":
    run_benchmark(main)
