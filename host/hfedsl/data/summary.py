"""Describes a data set in plain values, ready for JSON."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from hfedsl.data.recording import AAMI_CLASSES, AnyRecording, Dataset, EcgRecording, RangeRecording


def summarize(dataset: Dataset[AnyRecording]) -> dict[str, Any]:
    """Totals, a row for each recording, and the notes. docs/data.md lists the keys."""
    recordings, classes = dataset.recordings, dataset.classes
    return {
        "name": dataset.name,
        "signal": dataset.signal,
        "synthetic": dataset.synthetic,
        "wearers": len({each.wearer for each in recordings}),
        "people": len({each.person for each in recordings}),
        "test_wearers": sorted(dataset.test_wearers),
        "rates_hz": sorted({each.rate_hz for each in recordings}),
        **_contents(recordings, classes),
        "recordings": [
            {
                "name": each.name,
                "wearer": each.wearer,
                "person": each.person,
                "rate_hz": each.rate_hz,
                "start_s": each.start_s,
                "channel": " ".join(each.channels),
                **_contents((each,), classes),
            }
            for each in recordings
        ],
        "notes": list(dataset.notes),
    }


def fingerprint(dataset: Dataset[AnyRecording]) -> str:
    """Changes with any sample, label or wearer, and with what decides a split."""
    digest = hashlib.sha256(repr(sorted(dataset.test_wearers)).encode())
    for each in dataset.recordings:
        digest.update(repr((each.name, each.wearer, each.person, each.rate_hz)).encode())
        digest.update(np.ascontiguousarray(each.samples).data)
        if isinstance(each, EcgRecording):
            digest.update(each.beat_samples.tobytes() + each.beat_labels.tobytes())
            continue
        for task, ranges in sorted(each.labels.items()):
            digest.update(repr((task, ranges.names.tolist())).encode())
            digest.update(ranges.starts.tobytes() + ranges.stops.tobytes())
    return digest.hexdigest()


def _contents(
    recordings: tuple[AnyRecording, ...], classes: dict[str, tuple[str, ...]]
) -> dict[str, Any]:
    leads = [each for each in recordings if isinstance(each, EcgRecording)]
    others = [each for each in recordings if isinstance(each, RangeRecording)]
    return {
        "channels": list(dict.fromkeys(name for each in recordings for name in each.channels)),
        "duration_s": sum(len(each.samples) / each.rate_hz for each in recordings),
        "missing_samples": sum(int(np.isnan(each.samples[:, 0]).sum()) for each in recordings),
        **(_beats(leads) if leads else _seconds(others, classes)),
    }


def _beats(recordings: list[EcgRecording]) -> dict[str, Any]:
    counts = Counter(label for each in recordings for label in each.beat_labels.tolist())
    return {
        "beats": counts.total(),
        "unlabelled": counts[""],
        "labels": {label: counts[label] for label in AAMI_CLASSES},
    }


def _seconds(
    recordings: Sequence[RangeRecording], classes: dict[str, tuple[str, ...]]
) -> dict[str, Any]:
    """The time that each class of each task covers. `labels` repeats the first task's."""
    tasks = {task: dict.fromkeys(names, 0.0) for task, names in classes.items()}
    for each in recordings:
        for task in tasks.keys() & each.labels.keys():
            for name, samples in each.labels[task].sample_counts().items():
                if name in tasks[task]:
                    tasks[task][name] = round(tasks[task][name] + samples / each.rate_hz, 6)
    return {"labels": next(iter(tasks.values()), {}), "tasks": tasks}
