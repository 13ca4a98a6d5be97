"""Wall time and peak memory of each command, as a process. Ends with one line of JSON.

Each runs on a small input, which shows the cost of starting, on a usual one, and on one ten times
as large. Its growth is the last one's cost over the usual one's, so 10 is linear at the worst.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from benchmarking import run_benchmark

HFEDSL = Path(sys.executable).with_name("hfedsl")
TILE_MINUTES = 12  # a recording repeats after these
ROUNDS = "--set training.rounds=20"
COMMANDS = {
    "inspect WFDB": "inspect ecg.hea",
    "inspect CSV": "inspect ecg.csv",
    "monitor": "monitor --data ecg.hea",
    "evaluate": "evaluate pretrained --data ecg.hea --out scores",
    "train, one wearer": "train ecg --data ecg.hea --out alone --split windows --method local "
    + ROUNDS,
    "train": "train ecg --data {cohort} --out run " + ROUNDS,
    "audit": "audit run",
    "export": "export run",
    "report": "report run",
    "compare": "compare --data {cohort} --out methods --seeds 1 --audit none "
    "--method centralized,hfedsl --set centralized.epochs=1 " + ROUNDS,
    "sweep": "sweep ecg --data {cohort} --out trials --vary rate=0.02,0.04 " + ROUNDS,
    "baselines": "baselines --data {cohort} --out baselines",
}


class Size(NamedTuple):
    minutes: int  # of the one recording
    cohort: str


SIZES = {
    "small": Size(1, "synthetic:12x1"),
    "usual": Size(144, "synthetic:24x10"),
    "large": Size(1440, "synthetic:240x10"),
}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: int  # of its largest process


class FailedError(Exception):
    """A command ended with an error."""


def write_recording(folder: Path, minutes: int) -> None:
    """The same ECG as WFDB, with its beats, and as CSV."""
    import numpy as np
    import wfdb

    from hfedsl.data import load

    tile = load(f"synthetic:1x{min(minutes, TILE_MINUTES)}").recordings[0]
    repeats, rate_hz = max(1, minutes // TILE_MINUTES), int(tile.rate_hz)
    microvolts = np.tile(np.rint(1000 * tile.samples).astype(np.int16), (repeats, 1))
    scale = {"fmt": ["16"], "adc_gain": [1000], "baseline": [0]}
    wfdb.wrsamp("ecg", rate_hz, ["mV"], ["ECG"], d_signal=microvolts, write_dir=folder, **scale)
    beats = np.arange(repeats)[:, None] * len(tile.samples) + tile.beat_samples
    wfdb.wrann("ecg", "atr", beats.ravel(), tile.beat_labels.tolist() * repeats, write_dir=folder)

    # The rows of each second, less the whole seconds that they start with.
    endings = [
        [f"{place / rate_hz:.3f},{value:.3f}\n"[1:] for place, value in enumerate(values)]
        for values in tile.signal_mv.reshape(-1, rate_hz).tolist()
    ]
    with (folder / "ecg.csv").open("w") as file:
        file.write("time,ecg\n")
        for second, own in enumerate(endings * repeats):
            file.write(str(second).join(["", *own]))


def cost_of(arguments: str, folder: Path) -> Cost:
    with tempfile.TemporaryFile("w+") as log:
        started = perf_counter()
        command = [str(HFEDSL), *arguments.split()]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=log)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = perf_counter() - started
        if process.returncode:
            log.seek(0)
            raise FailedError(f"hfedsl {arguments}: {' '.join(log.read().splitlines()[-1:])}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(round(seconds, 2), round(usage.ru_utime + usage.ru_stime, 2), peak_bytes // 10**6)


def slowest_help_s(folder: Path) -> float:
    """Of the program and of each command, each given the median of three tries."""
    listing = subprocess.check_output([HFEDSL, "--help"], text=True).partition("Commands:\n")[2]
    names = ["", *(line.split()[0] for line in listing.splitlines())]
    tries = ([cost_of(f"{name} --help", folder).seconds for _ in range(3)] for name in names)
    return max(sorted(own)[1] for own in tries)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=COMMANDS, help="audit needs train too")
    names = parser.parse_args().only or COMMANDS
    costs: dict[str, dict[str, Cost]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        # Elsewhere, since a command's peak memory starts from that of the process that runs it.
        with ProcessPoolExecutor(1) as writer:
            for name, size in SIZES.items():
                (root / name).mkdir()
                writer.submit(write_recording, root / name, size.minutes).result()
        print(f"The slowest --help takes {(help_s := slowest_help_s(root)):.2f} s.")
        print(" " * 18 + "".join(f"{name:>20}" for name in SIZES), flush=True)
        for name in filter(names.__contains__, COMMANDS):
            costs[name] = {
                size: cost_of(COMMANDS[name].format(cohort=cohort), root / size)
                for size, (_, cohort) in SIZES.items()
            }
            cells = (f"{s:>9.1f} s {mb:>5} MB" for s, _, mb in costs[name].values())
            print(f"{name:<18}" + "".join(cells), flush=True)
    growths = (
        large / usual
        for own in costs.values()
        for large, usual in zip(own["large"], own["usual"], strict=True)
    )
    figures = {
        "help_s": help_s,
        "monitor_day_s": costs["monitor"]["large"].seconds if "monitor" in costs else None,
        "growth": round(max(growths), 2),
        "commands": {name: {s: c._asdict() for s, c in own.items()} for name, own in costs.items()},
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    run_benchmark(main, FailedError)
