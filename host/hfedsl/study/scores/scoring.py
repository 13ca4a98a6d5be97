"""Figures and files from the classes that wearables gave to beats or windows."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hfedsl.arrays import UNLABELLED, Integers
from hfedsl.folders import write_atomically
from hfedsl.link.beats import Beats
from hfedsl.study.output.tables import as_text
from hfedsl.study.parts.splits import Part


class Rows(NamedTuple):
    """Labels and classes are indices, with -1 for none."""

    time_s: NDArray[np.float64]
    label: Integers
    predicted: Integers


class Classified(NamedTuple):
    part: Part
    beats: Beats  # as the wearable reported them

    @property
    def predicted(self) -> Integers:
        """For each annotated beat; -1 where it was missed or not classified."""
        predicted, marks = np.full(len(self.part.labels), -1), self.beats.mark
        predicted[marks[marks >= 0]] = self.beats.predicted[marks >= 0]
        return predicted

    @property
    def unmatched(self) -> Integers:
        """The detections with no annotation; of a part of the beats, as large a part, evenly."""
        indices = np.flatnonzero(self.beats.mark < 0)
        quota = np.floor(np.arange(len(indices) + 1) * self.part.share + 0.5)
        return indices[np.diff(quota) > 0]

    @property
    def rows(self) -> Rows:
        """An ECG's labelled beats and unmatched detections, or another signal's usable windows."""
        part, beats = self
        labels = np.append(np.where(part.labels == UNLABELLED, -1, part.labels.astype(int)), -1)
        if part.recording.signal != "ecg":
            usable = beats.predicted >= 0
            return Rows(beats.time_s[usable], labels[beats.mark[usable]], beats.predicted[usable])
        own, extra = np.flatnonzero(part.labelled), self.unmatched
        return Rows(
            np.append(part.mark_samples[own] / part.recording.rate_hz, beats.time_s[extra]),
            np.append(labels[own], np.full(len(extra), -1)),
            np.append(self.predicted[own], beats.predicted[extra]),
        )


def score_detection(results: Sequence[Classified]) -> dict[str, float | None]:
    """Over the recordings that have labelled beats. With none, the figures are None."""
    beats = found = false = 0
    for result in results:
        if len(labelled := np.flatnonzero(result.part.labelled)):
            beats += len(labelled)
            found += int(np.isin(labelled, result.beats.mark).sum())
            false += len(result.unmatched)
    if not beats:
        return {"sensitivity": None, "precision": None}
    return {"sensitivity": found / beats, "precision": found / max(1, found + false)}


def score(results: Sequence[Classified], classes: Sequence[str]) -> dict[str, Any]:
    """A beat that was not classified counts as wrong.

    A class's ratio of nothing is 0. With no labelled beat at all, the overall figures are None.
    """
    counts = np.zeros((len(classes), len(classes) + 1), np.int64)  # column -1: not classified
    for result in results:
        _, labels, predicted = result.rows
        np.add.at(counts, (labels[labels >= 0], predicted[labels >= 0]), 1)
    confusion, total = counts[:, :-1], counts.sum()
    hits, support, calls = confusion.diagonal(), counts.sum(axis=1), confusion.sum(axis=0)
    columns = {
        "sensitivity": hits / np.maximum(support, 1),
        "precision": hits / np.maximum(calls, 1),
        "specificity": (total - support - calls + hits) / np.maximum(total - support, 1),
        "f1": 2 * hits / np.maximum(support + calls, 1),
        "support": support,
        "unclassified": counts[:, -1],
    }
    return {
        "accuracy": float(hits.sum() / total) if total else None,
        "macro_f1": float(columns["f1"][support > 0].mean()) if total else None,
        "confusion": confusion.tolist(),
        "classes": {
            name: {key: column[index].item() for key, column in columns.items()}
            for index, name in enumerate(classes)
        },
    }


def write_predictions(
    path: Path, results: Sequence[Classified], classes: Sequence[str], *, unlabelled: bool = True
) -> None:
    text, names = io.StringIO(), [*map(as_text, classes), ""]
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["wearer", "time_s", "label", "predicted"])
    for result in results:
        wearer, start_s = as_text(result.part.recording.wearer), result.part.recording.start_s
        writer.writerows(
            (wearer, f"{start_s + time_s:.3f}", names[label], names[call])
            for time_s, label, call in sorted(zip(*(c.tolist() for c in result.rows), strict=True))
            if unlabelled or label >= 0
        )
    write_atomically(path, text.getvalue().encode())
