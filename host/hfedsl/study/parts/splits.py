"""What trains and what tests. Splits follow `data.split_seed`, not the run's seed."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hfedsl.arrays import UNLABELLED, Flags, Integers, Labels
from hfedsl.data import AnyRecording, Dataset, EcgRecording, LabelRanges
from hfedsl.errors import HfedslError
from hfedsl.model.data_settings import FOLDS, Data
from hfedsl.model.joint_labels import joined

# de Chazal, O'Dwyer and Reilly 2004. Records 201 and 202 are one person, and straddle it.
DS1 = (101, 106, 108, 109, 112, 114, 115, 116, 118, 119, 122, 124,
       201, 203, 205, 207, 208, 209, 215, 220, 223, 230)  # fmt: skip
DS2 = (100, 103, 105, 111, 113, 117, 121, 123, 200, 202, 210, 212,
       213, 214, 219, 221, 222, 228, 231, 232, 233, 234)  # fmt: skip
BLOCK_S = 20  # of labelled signal, which --split windows deals out whole


@dataclass(frozen=True)
class Part:
    """A recording with marks, of which only some keep their label.

    An ECG's marks are its beats. Another signal's each label the samples up to the next mark.
    """

    recording: AnyRecording
    labels: Labels  # of each mark
    share: float = 1  # of the recording's labelled marks
    range_starts: Integers | None = None

    @property
    def mark_samples(self) -> Integers:
        if isinstance(self.recording, EcgRecording):
            return self.recording.beat_samples
        return np.zeros(0, np.int64) if self.range_starts is None else self.range_starts

    @property
    def labelled(self) -> Flags:
        flags: Flags = self.labels != UNLABELLED
        return flags

    def only(self, keep: Flags) -> "Part":
        labels = np.where(keep, self.labels, UNLABELLED).astype(np.uint8)
        kept = float(keep[self.labelled].mean())
        return replace(self, labels=labels, share=self.share * kept)


Halves = tuple[list[Part], list[Part]]


def all_parts(dataset: Dataset, data: Data) -> list[Part]:
    """Every recording, with labels as indices into the classes."""
    return [part_of(recording, data) for recording in dataset.recordings]


def part_of(recording: AnyRecording, data: Data) -> Part:
    if isinstance(recording, EcgRecording):
        labels = np.full(len(recording.beat_labels), UNLABELLED, np.uint8)
        for aami, name in data.label_map.items():
            labels[recording.beat_labels == aami] = data.classes.index(name)
        return Part(recording, labels)
    none, length = LabelRanges.of([], [], []), len(recording.samples)
    classes = [recording.labels.get(t, none).codes(own, length) for t, own in data.tasks.items()]
    labels = joined(classes, data.class_counts)
    starts = np.flatnonzero(np.diff(labels.astype(np.int16), prepend=UNLABELLED))
    return Part(recording, labels[starts], range_starts=starts)


def parts_of(dataset: Dataset, data: Data) -> list[Part]:
    """The recordings that have labels."""
    if not (parts := _not_empty(all_parts(dataset, data))):
        what = "labelled beats" if dataset.signal == "ecg" else "label that is one of the classes"
        raise HfedslError(f"{dataset.name} has no {what}")
    return parts


def takes_official_split(dataset: Dataset, split: str, data: Data) -> bool:
    return bool(dataset.test_wearers) and split == "wearers" and data.split_seed == 0


def split_parts(
    parts: list[Part], split: str, data: Data, test_wearers: frozenset[str] = frozenset()
) -> Halves:
    """Training and test parts. A validation fold is held out of the training parts instead."""
    first, again = SPLITS[split]
    if absent := set(data.exclude) - by_wearer(parts).keys():
        raise HfedslError(f"data.exclude names {min(absent)!r}, who has no labels here")
    parts = [part for part in parts if part.recording.wearer not in data.exclude]
    if test_wearers:
        people = {part.recording.person for part in parts if part.recording.wearer in test_wearers}
        training, held_out = _holding_out(parts, people)
    else:
        training, held_out = first(parts, data.split_seed, 0)
    if data.validation_fold:
        training, held_out = again(training, data.split_seed + 1, data.validation_fold - 1)
    if not training or not held_out:
        raise HfedslError(
            f"--split {split} leaves nothing to {'test' if training else 'train'} on; "
            "it needs more wearers or more labelled signal"
        )
    return training, held_out


def by_wearer(parts: Sequence[Part]) -> dict[str, list[Part]]:
    wearers: dict[str, list[Part]] = {}
    for part in parts:
        wearers.setdefault(part.recording.wearer, []).append(part)
    return wearers


def _not_empty(parts: list[Part]) -> list[Part]:
    return [part for part in parts if part.labelled.any()]


def _wearers(parts: list[Part], seed: int, fold: int) -> Halves:
    people = sorted({part.recording.person for part in parts})
    order = np.array_split(np.random.default_rng(seed).permutation(len(people)), FOLDS)[fold]
    return _holding_out(parts, {people[index] for index in order})


def _holding_out(parts: list[Part], held: set[str]) -> Halves:
    return (
        [part for part in parts if part.recording.person not in held],
        [part for part in parts if part.recording.person in held],
    )


def _windows(parts: list[Part], seed: int, fold: int) -> Halves:
    """A wearable labels no window that spans a mark, so none overlaps one of the other half."""
    if parts and not isinstance(parts[0].recording, EcgRecording):
        parts = [_in_blocks(part) for own in by_wearer(parts).values() for part in own]
        folds = [each for own in by_wearer(parts).values() for each in _deal_blocks(own, seed)]
    else:
        folds = [_deal_beats(part, seed) for part in parts]
    pairs = list(zip(parts, folds, strict=True))
    return (
        _not_empty([part.only(own != fold) for part, own in pairs]),
        _not_empty([part.only(own == fold) for part, own in pairs]),
    )


def _random_for(name: str, seed: int) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def _deal_beats(part: Part, seed: int) -> Integers:
    """The fold of each mark."""
    order = _random_for(part.recording.name, seed).permutation(np.flatnonzero(part.labelled))
    folds = np.full(len(part.labels), -1)
    folds[order] = np.arange(len(order)) % FOLDS
    return folds


def _deal_blocks(own: list[Part], seed: int) -> list[Integers]:
    """The fold of each mark of one wearer's parts. Each class is spread evenly over the folds."""
    labels = np.concatenate([part.labels for part in own])
    random = _random_for(own[0].recording.wearer, seed)
    order = np.lexsort((random.random(len(labels)), labels))
    folds = (np.argsort(order) + random.integers(FOLDS)) % FOLDS
    return np.split(folds, np.cumsum([len(part.labels) for part in own])[:-1])


def _in_blocks(part: Part) -> Part:
    starts, recording = part.mark_samples, part.recording
    lengths = np.diff(starts, append=len(recording.samples))
    counts = np.maximum(1, np.rint(lengths * part.labelled / recording.rate_hz / BLOCK_S))
    blocks = [
        start + length * np.arange(count) // count
        for start, length, count in zip(starts, lengths, counts.astype(int), strict=True)
    ]
    labels = np.repeat(part.labels, list(map(len, blocks)))
    return replace(part, labels=labels, range_starts=np.concatenate(blocks))


def _inter_patient(parts: list[Part], _seed: int, _fold: int) -> Halves:
    training, test = (
        [part for part in parts if part.recording.wearer in map(str, records)]
        for records in (DS1, DS2)
    )
    if not training or not test:
        raise HfedslError("--split inter-patient needs MIT-BIH records of both DS1 and DS2")
    return training, test


Splitter = Callable[[list[Part], int, int], Halves]
# How the test part is held out, and how a validation fold is.
SPLITS: dict[str, tuple[Splitter, Splitter]] = {
    "wearers": (_wearers, _wearers),
    "windows": (_windows, _windows),
    "inter-patient": (_inter_patient, _wearers),
}
