"""What mains hum does to the detection and the classes of the pretrained model."""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench_detection import TOLERANCE_S, figures, matches
from benchmarking import run_benchmark
from hfedsl.data import EcgRecording, load
from hfedsl.study.monitoring import watch
from hfedsl.study.output.run_folder import PRETRAINED, RunFolder

MAINS_HZ = (49.9, 60.1)  # no grid is exact
PEAK_TO_PEAK_MV = (0.2, 1)


def with_hum(recording: EcgRecording, hertz: float, peak_to_peak_mv: float) -> EcgRecording:
    time_s = np.arange(len(recording.signal_mv)) / recording.rate_hz
    hum_mv = peak_to_peak_mv / 2 * np.sin(2 * np.pi * hertz * time_s)
    return replace(recording, signal_mv=(recording.signal_mv + hum_mv).astype(np.float32))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder of WFDB records")
    recordings = [
        each for each in load(parser.parse_args().data).recordings if len(each.beat_samples)
    ]
    folder, results = RunFolder(PRETRAINED), {}
    for hertz, millivolts in [(0, 0)] + [(hz, mv) for hz in MAINS_HZ for mv in PEAK_TO_PEAK_MV]:
        counts, right, trusted = [], 0, 0
        for recording in recordings:
            updates = watch(folder, with_hum(recording, hertz, millivolts))
            beats = [beat for update in updates for beat in update.beats]
            found = np.rint([beat.time_s * recording.rate_hz for beat in beats]).astype(np.int64)
            counts.append(matches(recording, found))
            middles = (recording.beat_samples[1:] + recording.beat_samples[:-1]) / 2
            nearest = np.searchsorted(middles, found)
            near = abs(recording.beat_samples[nearest] - found) <= TOLERANCE_S * recording.rate_hz
            agrees = recording.beat_labels[nearest] == [beat.predicted for beat in beats]
            right += len(set(nearest[near & agrees]))
            trusted += sum(beat.trusted for beat in beats)
        total = sum(len(recording.beat_samples) for recording in recordings)
        name = f"{millivolts:g} mV at {hertz:g} Hz" if millivolts else "clean"
        results[name] = {
            "f1": figures(counts)["f1"],
            "accuracy": right / total,
            "trusted": trusted / total,
        }
        print(name, results[name], flush=True)
    print(json.dumps(results))


if __name__ == "__main__":
    run_benchmark(main)
