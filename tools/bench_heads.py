"""The table of docs/heads.md. Ends with one line of JSON.

Runs are kept in --out, so a second call does only what is missing.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import pandas as pd

import hfedsl
from bench_activity import AUDITED
from benchmarking import run_benchmark
from hfedsl.model.heads import HEADS
from hfedsl.model.layers import CUT_STEPS, STACKS
from hfedsl.study.baselines import MODELS

AUDITED_HEAD = "mlp"  # every head here has the same layers up to the cut


def scores(metrics: dict[str, Any]) -> dict[str, float]:
    """Precision, recall and F1 are means over the classes that the test people have."""
    classes = pd.DataFrame(metrics["classes"]).T.query("support > 0")
    return {
        "accuracy": metrics["accuracy"],
        "precision": classes.precision.mean(),
        "recall": classes.sensitivity.mean(),
        "f1": metrics["macro_f1"],
    }


def head_row(data: Path, out: Path, head: str, settings: dict[str, Any]) -> dict[str, float]:
    settings = settings | {"model.head": head, "model.cut_steps": CUT_STEPS}
    metrics = hfedsl.train("activity", data, out / head, settings=settings, resume=True)
    row = scores(metrics) | {"float_accuracy": metrics.get("distilled", {}).get("gateway_accuracy")}
    if head == AUDITED_HEAD:
        kept = out / head / "audit.json"
        audit = json.loads(kept.read_text()) if kept.exists() else hfedsl.audit(out / head)
        row |= {key: audit[key] for key in AUDITED}
    return row


def baseline_row(data: Path, out: Path, model: str, settings: dict[str, Any]) -> dict[str, float]:
    if not (out / "baselines").exists():
        hfedsl.baselines("activity", data, out / "baselines", settings=settings)
    return scores(json.loads((out / "baselines" / model / "metrics.json").read_text()))


ROWS = dict.fromkeys([*STACKS, *HEADS], head_row) | dict.fromkeys(MODELS, baseline_row)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="such as hapt.zip dsa.zip wisdm.zip")
    parser.add_argument("--out", type=Path, default=Path("runs/heads"))
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--fold", type=int, default=0, help="score this fold of training people")
    arguments, rows, started = parser.parse_args(), [], time.process_time()
    settings = {"data.validation_fold": arguments.fold}
    for name in arguments.only:
        for data in arguments.data:
            row = ROWS[name](data, arguments.out / data.stem, name, settings)
            rows.append({"data": data.stem, "model": name} | row)
            print(data.stem, name, f"{row['accuracy']:.2%}", flush=True)
    table = pd.DataFrame(rows).sort_values("data", kind="stable")
    print(table.to_string(index=False, na_rep="", float_format="{:.3f}".format))
    print(json.dumps({"rows": rows, "processor_seconds": time.process_time() - started}))


if __name__ == "__main__":
    run_benchmark(main)
