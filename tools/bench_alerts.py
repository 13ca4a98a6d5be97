"""A run's alerts on DS2, against the episodes that the annotated beats make."""

import argparse
import json
from collections import Counter

from benchmarking import run_benchmark
from hfedsl.data import load
from hfedsl.link.alerts import UNITS, Alert, alerts_of
from hfedsl.study.monitoring import watch
from hfedsl.study.output.run_folder import RunFolder
from hfedsl.study.parts.splits import DS2

# How far an alert may lie from its episode's start. A burden builds up over 300 beats.
TOLERANCES_S = dict.fromkeys(UNITS, 30) | {
    "ventricular_burden": 300,
    "supraventricular_burden": 300,
    "pause": 1,
}


def count_matches(kind: str, episodes: list[Alert], alerts: list[Alert]) -> Counter[str]:
    """One to one, in order of time."""
    starts_s = [episode.time_s for episode in episodes if episode.kind == kind]
    counts = Counter(episodes=len(starts_s), found=0, false=0)
    for time_s in (alert.time_s for alert in alerts if alert.kind == kind):
        near = [start_s for start_s in starts_s if abs(start_s - time_s) <= TOLERANCES_S[kind]]
        if near:
            starts_s.remove(near[0])
        counts["found" if near else "false"] += 1
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="a folder that train wrote")
    parser.add_argument("--data", required=True, help="MIT-BIH; other data is scored whole")
    arguments = parser.parse_args()
    folder = RunFolder(arguments.run)
    annotated = [each for each in load(arguments.data).recordings if len(each.beat_samples)]
    recordings = [each for each in annotated if each.name in map(str, DS2)] or annotated
    if not recordings:
        parser.error(f"{arguments.data} has no annotated beats")

    kinds: dict[str, Counter[str]] = {kind: Counter() for kind in UNITS}
    for recording in recordings:
        episodes = alerts_of(recording.beat_samples / recording.rate_hz, recording.beat_labels)
        alerts = [alert for update in watch(folder, recording) for alert in update.alerts]
        for kind, counts in kinds.items():
            counts.update(count_matches(kind, episodes, alerts))
    for kind, counts in kinds.items():
        print(f"{kind}: found {counts['found']} of {counts['episodes']}, {counts['false']} false")
    hours = sum(len(each.signal_mv) / each.rate_hz for each in recordings) / 3600
    total = {key: sum(counts[key] for counts in kinds.values()) for key in kinds["pause"]}
    rates = {"hours": hours, "false_alerts_per_hour": total["false"] / hours}
    print(json.dumps({**total, **rates, "kinds": kinds}))


if __name__ == "__main__":
    run_benchmark(main)
