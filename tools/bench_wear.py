"""Erases of each flash page over days of continuous wear, on a virtual wearable. Ends with JSON."""

import argparse
import json
from itertools import count, pairwise

import numpy as np

from benchmarking import run_benchmark
from faults import cycle
from faults.cycle import SAMPLES, SECOND, Line
from hfedsl.link.lockstep import run
from hfedsl.link.wearable import Wearable
from hfedsl.native import core

RATED_ERASES = 10_000
FIVE_YEARS_DAYS = 1826
REGIONS = ("windows", "ledger", "alerts", "records", "models")
# A day has 96 quarters of an hour. Each has an episode, which the gateway acknowledges.
ROUNDS_A_QUARTER, QUARTERS_AN_INSTALL, QUARTERS_A_LABEL = 6, 12, 4
# Labelled windows at the start, and the seconds that are labelled in each hour. In the second case
# the few pages that are left for unlabelled windows take all the erases.
WEARERS = {"always_labelled": (0, 3600), "nearly_full_of_labels": (4100, 0)}
_LEAD_OFF = np.full(len(SAMPLES), -(2**15), np.int16)


class _Wearer:
    def __init__(self, labelled_windows: int) -> None:
        self.line = Line()
        self.wearable, self.now_s = Wearable(self.line), float(cycle.START_S)
        self.rounds, self.alerts = count(1), 0
        labels = np.zeros(labelled_windows, np.uint8)
        run(self.wearable.deposit(labels, cycle.windows(labelled_windows, 0)))
        run(self.wearable.set_time(self.now_s))
        run(self.wearable.wear("ecg", cycle.SENSING))

    def live_a_day(self, label_s: float) -> None:
        wearable = self.wearable
        self.line.board.reset()
        for quarter in range(96):
            run(wearable.set_time(self.now_s))
            if quarter % QUARTERS_AN_INSTALL == 0:
                run(wearable.install(cycle.model(quarter)))
            if quarter % QUARTERS_A_LABEL == 0:
                run(wearable.label(0 if label_s else None, self.now_s, self.now_s + label_s + 1))
            self._sense_a_quarter()
            news = run(wearable.poll())
            self.alerts += len(news.alerts)
            run(wearable.poll(news.newest))
            for _ in range(ROUNDS_A_QUARTER):
                run(cycle.begin_round(wearable, next(self.rounds)))
                run(wearable.forward())

    def _sense_a_quarter(self) -> None:
        self.line.board.work()
        for samples in [SAMPLES] * 14 + [_LEAD_OFF]:
            for start in range(0, len(samples), 3 * SECOND):
                self.line.sense(samples[start : start + 3 * SECOND].tobytes())
            self.now_s += len(samples) / SECOND


def five_year_erases(days: int, labelled_windows: int, label_s: float) -> dict[str, float]:
    """Of each region's most worn page, from these days. They follow one that is not counted."""
    wearer = _Wearer(labelled_windows)
    wearer.live_a_day(label_s)
    start, alerts = wearer.line.board.wear(), wearer.alerts
    for _ in range(days):
        wearer.live_a_day(label_s)
    end = wearer.line.board.wear()
    erases = (np.array(end.erases) - start.erases) * FIVE_YEARS_DAYS // days
    firsts = (core.FIRST_LEDGER_PAGE, core.FIRST_ALERT_PAGE, core.FIRST_RECORD_PAGE)
    bounds = pairwise([0, *firsts, core.FIRST_MODEL_PAGE, len(erases)])
    worst = {name: int(erases[a:b].max()) for name, (a, b) in zip(REGIONS, bounds, strict=True)}
    written = end.bytes_written - start.bytes_written
    return worst | {
        "alerts_a_day": (wearer.alerts - alerts) / days,
        "erased_per_written_byte": round(
            (sum(end.erases) - sum(start.erases)) * core.PAGE_BYTES / written, 2
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=4, choices=range(1, 31), metavar="1..30")
    days = parser.parse_args().days
    results = {}
    for name, habits in WEARERS.items():
        results[name] = five_year_erases(days, *habits)
        print(name, results[name], flush=True)
    worst = max(result[region] for result in results.values() for region in REGIONS)
    print(json.dumps({"worst_five_year_erases": worst, "rated_erases": RATED_ERASES} | results))


if __name__ == "__main__":
    run_benchmark(main)
