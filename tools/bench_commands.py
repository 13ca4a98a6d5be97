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
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter, sleep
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
    "demo": "demo",
    "flash": "flash --bench",
    "devices": "devices",
}
ON_A_DESK = ("flash", "devices")
OF_ONE_SIZE = ("demo", *ON_A_DESK)
DEPLOYMENT = {  # these four run together
    "coordinator": "coordinator ecg --out study --listen 127.0.0.1:0 --set training.rounds=5 "
    "--set schedule.deadline_s=600 --set schedule.reply_s=600",
    "enroll": "enroll study {wearers}",
    "gateway": "gateway {credentials} --data {cohort} --no-page",
    "withdraw": "withdraw study {wearers} --lost",
}


class Size(NamedTuple):
    minutes: int  # of the one recording
    wearers: int
    minutes_each: int

    @property
    def cohort(self) -> str:
        return f"synthetic:{self.wearers}x{self.minutes_each}"


SIZES = {
    "small": Size(1, 12, 1),
    "usual": Size(144, 24, 10),
    "large": Size(1440, 240, 10),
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


@contextmanager
def running(arguments: str, folder: Path) -> Iterator[Callable[[], Cost]]:
    """Gives a function that waits for the command's end."""
    words = arguments.split()
    on_a_desk = words[0] in ON_A_DESK and "--help" not in words
    program = [sys.executable, Path(__file__).with_name("on_a_desk.py")] if on_a_desk else [HFEDSL]

    def wait() -> Cost:
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = perf_counter() - started
        if process.returncode:
            log.seek(0)
            raise FailedError(f"hfedsl {words[0]}: {' '.join(log.read().splitlines()[-1:])}")
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Cost(round(seconds, 2), round(cpu_seconds, 2), peak_bytes // 10**6)

    with tempfile.TemporaryFile("w+") as log:
        started = perf_counter()
        command = [*map(str, program), *words]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=log)
        try:
            yield wait
        finally:
            process.kill()


def cost_of(arguments: str, folder: Path) -> Cost:
    with running(arguments, folder) as wait:
        return wait()


def costs_of(name: str, size: Size, folder: Path) -> dict[str, Cost]:
    if name in COMMANDS:
        return {name: cost_of(COMMANDS[name].format(cohort=size.cohort), folder)}
    wearers = [f"synthetic-{n:0{len(str(size.wearers))}}" for n in range(1, size.wearers + 1)]
    credentials = " ".join(f"credentials/{wearer}.credential" for wearer in wearers)
    coordinator, enroll, gateway, withdraw = (
        line.format(cohort=size.cohort, wearers=" ".join(wearers), credentials=credentials)
        for line in DEPLOYMENT.values()
    )
    with running(coordinator, folder) as wait:
        give_up_s = perf_counter() + 60  # then enroll says what is wrong
        while not (folder / "study" / "broker").exists() and perf_counter() < give_up_s:
            sleep(0.05)
        costs = {"enroll": cost_of(enroll, folder), "gateway": cost_of(gateway, folder)}
        return costs | {"coordinator": wait(), "withdraw": cost_of(withdraw, folder)}


def slowest_help_s(folder: Path) -> float:
    """Of the program and of each command, each given the median of three tries."""
    listing = subprocess.check_output([HFEDSL, "--help"], text=True).partition("Commands:\n")[2]
    names = ["", *(line.split()[0] for line in listing.splitlines())]
    tries = ([cost_of(f"{name} --help", folder).seconds for _ in range(3)] for name in names)
    return max(sorted(own)[1] for own in tries)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    every = [*COMMANDS, "deployment"]
    parser.add_argument("--only", action="append", choices=every, help="audit needs train too")
    parser.add_argument("--size", action="append", choices=SIZES)
    asked = parser.parse_args()
    sizes = {name: size for name, size in SIZES.items() if name in (asked.size or SIZES)}
    costs: dict[str, dict[str, Cost]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        # Elsewhere, since a command's peak memory starts from that of the process that runs it.
        with ProcessPoolExecutor(1) as writer:
            for name, size in sizes.items():
                (root / name).mkdir()
                writer.submit(write_recording, root / name, size.minutes).result()
        print(f"The slowest --help takes {(help_s := slowest_help_s(root)):.2f} s.")
        print(" " * 18 + "".join(f"{name:>20}" for name in sizes), flush=True)
        for name in filter((asked.only or every).__contains__, every):
            found: dict[str, dict[str, Cost]] = {}
            for title, size in list(sizes.items())[: 1 if name in OF_ONE_SIZE else None]:
                for command, cost in costs_of(name, size, root / title).items():
                    found.setdefault(command, {})[title] = cost
            for command, own in found.items():
                cells = (f"{s:>9.1f} s {mb:>5} MB" for s, _, mb in own.values())
                print(f"{command:<18}" + "".join(cells), flush=True)
            costs |= found
    growths = (
        round(large / usual, 2)
        for own in costs.values()
        for large, usual in zip(own.get("large", ()), own.get("usual", ()), strict=False)
    )
    day = costs.get("monitor", {}).get("large")
    figures = {
        "help_s": help_s,
        "monitor_day_s": day.seconds if day else None,
        "growth": max(growths, default=None),
        "commands": {name: {s: c._asdict() for s, c in own.items()} for name, own in costs.items()},
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    run_benchmark(main, FailedError)
