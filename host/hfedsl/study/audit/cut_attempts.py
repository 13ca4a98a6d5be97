"""Attempts to rebuild windows from cut vectors."""

import numpy as np

from hfedsl.arrays import Flags, Floats, Int8s, Integers
from hfedsl.study.audit.decoders import Clues, Rebuilt, rebuild
from hfedsl.study.audit.transcript import Snapshot, Transcript
from hfedsl.study.audit.truth import Truth
from hfedsl.study.methods.method import Setting

SINGLE = "one cut vector"
MOST_KNOWN_VALUES = 40_000_000
MOST_KNOWN_WINDOWS = 30_000
RARE = 10  # windows of one label in one store


def top_tenth(exposure: Floats) -> Flags:
    flags: Flags = exposure >= np.quantile(exposure, 0.9)
    return flags


def single_attempts(setting: Setting, transcript: Transcript) -> dict[str, Rebuilt]:
    truth = transcript.truth
    snapshots = {snapshot.round: snapshot for snapshot in transcript.snapshots}
    rebuilt = {n: rebuild(truth, *_clues(setting, truth, s)) for n, s in snapshots.items()}
    even = sorted(transcript.even_rounds & snapshots.keys())
    hardest = [rebuilt[n].only(top_tenth(snapshots[n].hardness)) for n in even]
    early = {f"{SINGLE} in round {n}": rebuilt[n] for n in snapshots if n not in even}
    overall = Rebuilt.joined([rebuilt[n] for n in even])
    boldness = np.linalg.norm(overall.guess - overall.class_mean, axis=1)
    return {
        SINGLE: overall,
        f"{SINGLE}, hardest tenth": Rebuilt.joined(hardest),
        f"{SINGLE}, boldest tenth": overall.only(top_tenth(boldness)),
    } | early


def features_r2(setting: Setting, transcript: Transcript) -> float:
    """Of the features beside the waveform, such as posture or heart rate, from one cut vector."""
    truth = transcript.truth
    even = (each for each in transcript.snapshots if each.round in transcript.even_rounds)
    features = truth.with_features_as_waveforms()
    return Rebuilt.joined([rebuild(features, *_clues(setting, truth, s)) for s in even]).r2


def _clues(setting: Setting, truth: Truth, snapshot: Snapshot) -> tuple[Clues, Clues]:
    """The attacker runs the published model on windows of its own, and adds the known noise."""
    table, noise = setting.architecture.wearable, setting.recipe.privacy.noise
    count = min(MOST_KNOWN_WINDOWS, MOST_KNOWN_VALUES // table.output.size)
    numbers, windows = truth.augmented_sample(count, f"round {snapshot.round}")
    cuts = table.run(table.quantize(snapshot.parameters[: table.parameter_count]), windows)
    known, received = cuts.astype(np.float32), snapshot.cuts.astype(np.float32)
    if noise:
        random = np.random.default_rng(snapshot.round)
        known *= 2.0**table.output.exponent
        known += noise * random.standard_normal(known.shape, np.float32)
        received *= 2.0 ** (table.output.exponent + 1)  # noised vectors have half the resolution
    if not setting.recipe.augmentation.flip:
        return Clues(numbers, known), Clues(snapshot.numbers, received)
    return (
        _with_polarity(truth, numbers, windows, known),
        _with_polarity(truth, snapshot.numbers, snapshot.windows, received),
    )


def _with_polarity(truth: Truth, numbers: Integers, augmented: Int8s, cuts: Floats) -> Clues:
    """The decoder is told which windows augmentation turned over: such a beat is still the beat."""
    agreement = np.sum(truth.waveforms_of(augmented) * truth.waveforms[numbers], axis=1)
    if (agreement >= 0).all():
        return Clues(numbers, cuts)
    signs = np.sign(agreement)[:, None]
    return Clues(numbers, np.hstack([cuts, cuts * signs, signs * cuts.std()]).astype(np.float32))


def repeat_attempts(transcript: Transcript) -> dict[str, Rebuilt]:
    """Averages over the early, middle and late part of the run, since the model moves."""
    truth, sums, releases = transcript.truth, transcript.sums, transcript.releases
    if not sums.size:
        return {}
    numbers, groups = np.flatnonzero(releases.any(axis=1)), truth.label_groups

    def from_means(sums: Floats, releases: Floats) -> Rebuilt:
        means = (sums / np.maximum(releases, 1)[..., None])[numbers].reshape(len(numbers), -1)
        clues = Clues(numbers, means.astype(np.float32))
        return rebuild(truth, clues, clues)

    group_sums, group_releases = np.zeros_like(sums), np.zeros_like(releases)
    np.add.at(group_sums, groups, sums)
    np.add.at(group_releases, groups, releases)
    # As if the gateway could tell a rare label's few windows apart without fail.
    rare = np.bincount(groups)[groups[numbers]] <= RARE
    linked = from_means(sums, releases)
    pooled = from_means(group_sums[groups], group_releases[groups])
    attempts = {
        "all releases of a window with a rare label": linked.only(rare),
        "all releases with the same label": pooled,
    }
    return {name: rebuilt for name, rebuilt in attempts.items() if len(rebuilt.numbers)}
