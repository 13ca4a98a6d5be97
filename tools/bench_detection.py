"""Beat detection by a virtual wearable, gate included: clean, in noise, and on noise alone."""

import argparse
import json
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import wfdb
from numpy.typing import NDArray
from scipy.signal import resample_poly
from wfdb import processing

from benchmarking import run_benchmark
from hfedsl.arrays import Integers
from hfedsl.data import EcgRecording, load
from hfedsl.gateway.installing import image_of
from hfedsl.link.beats import Beats
from hfedsl.link.lockstep import run
from hfedsl.link.wearable import Wearable
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe_file import load_recipe
from hfedsl.study.parts.splits import Part
from hfedsl.study.wearables.bench import replay_of, virtual_transport

TOLERANCE_S = 0.15
SNR_DB = 6
RECIPE = load_recipe("ecg")


def wearables_beats(recording: EcgRecording) -> Beats:
    """The model is untrained, since detection does not depend on it. No annotation is sent."""
    architecture, wearable = Architecture.of(RECIPE), Wearable(virtual_transport())
    run(wearable.install(image_of(RECIPE, architecture.whole, architecture.initial_parameters(0))))
    bare = Part(replace(recording, beat_samples=np.empty(0, np.int64)), np.empty(0, np.uint8))
    return run(wearable.replay(replay_of(bare, RECIPE, "detected"), classify=True))


def detect(recording: EcgRecording) -> Integers:
    return np.rint(wearables_beats(recording).time_s * recording.rate_hz).astype(np.int64)


def detect_with_xqrs(recording: EcgRecording) -> Integers:
    signal_mv = np.nan_to_num(recording.signal_mv.astype(np.float64))
    return np.asarray(processing.xqrs_detect(signal_mv, recording.rate_hz, verbose=False), np.int64)


def outside_flutter(samples: Integers, annotations: Path) -> Integers:
    """ANSI/AAMI EC57 leaves out the spans of ventricular flutter, marked [ and ]."""
    marks = wfdb.read_annotations(annotations)
    edges = marks.sample[np.isin(marks.symbol, ["[", "]"])]
    outside: Integers = samples[np.searchsorted(edges, samples) % 2 == 0]
    return outside


def matches(recording: EcgRecording, found: Integers) -> tuple[int, int, int]:
    """True detections, missed beats and false detections."""
    if not len(found):
        return 0, len(recording.beat_samples), 0
    window = round(TOLERANCE_S * recording.rate_hz)
    result = processing.compare_annotations(recording.beat_samples, found, window)
    return result.tp, result.fn, result.fp


def figures(counts: list[tuple[int, int, int]]) -> dict[str, float]:
    true, missed, false = np.sum(counts, axis=0).tolist()
    return {
        "sensitivity": true / (true + missed),
        "precision": true / max(1, true + false),
        "f1": 2 * true / (2 * true + missed + false),
        "missed": missed,
        "false": false,
    }


def trimmed_mean(values: NDArray[np.floating]) -> float:
    cut = len(values) // 20
    return float(np.sort(values)[cut : len(values) - cut].mean())


def with_noise(recording: EcgRecording, noise: EcgRecording) -> EcgRecording:
    """Adds noise throughout, at the SNR of WFDB's nst.

    Signal power is an eighth of the squared peak-to-peak height of the first 300 normal QRS
    complexes. Noise power is the squared RMS of the first 300 seconds, each about its own mean.
    """
    ratio = Fraction(recording.rate_hz / noise.rate_hz).limit_denominator(1000)
    noise_mv = resample_poly(noise.signal_mv, ratio.numerator, ratio.denominator)
    reach, second = round(0.05 * recording.rate_hz), round(recording.rate_hz)
    normal = recording.beat_samples[np.isin(recording.beat_labels, ["N", "S"])]
    beats = (normal if len(normal) else recording.beat_samples)[:300]
    heights = [np.ptp(recording.signal_mv[max(0, at - reach) : at + reach + 1]) for at in beats]
    rms_mv = trimmed_mean(np.resize(noise_mv, (300, second)).std(axis=1))
    gain = trimmed_mean(np.array(heights)) / np.sqrt(8) / rms_mv / 10 ** (SNR_DB / 20)
    noisy = recording.signal_mv + gain * np.resize(noise_mv, len(recording.signal_mv))
    return replace(recording, signal_mv=noisy.astype(np.float32))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder of WFDB records")
    parser.add_argument("--noise", type=Path, help="the folder of MIT-BIH's em, ma and bw records")
    arguments = parser.parse_args()
    noises = {}
    if arguments.noise:
        noises = {each.name: each for each in load(arguments.noise).recordings}
        if "em" not in noises:
            parser.error(f"{arguments.noise} has no record named em")

    counts: dict[str, list[tuple[int, int, int]]] = {}
    for recording in load(arguments.data).recordings:
        if not len(recording.beat_samples):
            continue
        found = {"clean": detect(recording)}
        counts.setdefault("with_flutter", []).append(matches(recording, found["clean"]))
        if noises:
            noisy = with_noise(recording, noises["em"])
            found |= {"noisy": detect(noisy), "noisy_xqrs": detect_with_xqrs(noisy)}
        annotations = next(arguments.data.rglob(f"{recording.name}.atr"))
        for name, samples in found.items():
            scored = outside_flutter(samples, annotations)
            counts.setdefault(name, []).append(matches(recording, scored))
        cells = (f"{name} {counts[name][-1][1]}/{counts[name][-1][2]}" for name in found)
        print(f"{recording.name}: missed/false", *cells, sep="  ", flush=True)
    if not counts:
        parser.error(f"{arguments.data} has no annotated beats")

    alone = {}
    for name, noise in noises.items():
        beats = wearables_beats(noise)
        alone[name] = {"beats": len(beats.time_s), "trusted": int(beats.trusted.sum())}
    results = {name: figures(each) for name, each in counts.items()}
    print(json.dumps({**results.pop("clean"), **results, "noise_alone": alone}))


if __name__ == "__main__":
    run_benchmark(main)
