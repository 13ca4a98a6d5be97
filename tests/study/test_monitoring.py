import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from heartbeats import rhythm
from support import SMALL_COHORT
from typer.testing import CliRunner

import hfedsl
from hfedsl.cli.main import app
from hfedsl.data import Dataset
from hfedsl.study import evaluation, monitoring, preparing
from hfedsl.study.output.run_folder import RunFolder


def train(out, settings=None):
    settings = {"training.rounds": 40} | (settings or {})
    hfedsl.train("ecg", SMALL_COHORT, out, method="fedavg", settings=settings)
    return out


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(tmp_path_factory.mktemp("runs") / "run")


def evaluate(run, recording, out, monkeypatch):
    monkeypatch.setattr(evaluation, "load", lambda *_: Dataset("test", (recording,)))
    metrics = hfedsl.evaluate(run, "test", out)
    return metrics, pd.read_csv(out / "predictions.csv", keep_default_na=False)


def test_missed_beats_are_wrong_and_false_detections_have_no_label(run, tmp_path, monkeypatch):
    recording = rhythm(("N", 50, 0.8))
    beats, labels = recording.beat_samples.copy(), recording.beat_labels.copy()
    beats[20] += 100
    labels[30] = ""
    recording = replace(recording, beat_samples=beats, beat_labels=labels)
    metrics, rows = evaluate(run, recording, tmp_path / "out", monkeypatch)
    assert rows.time_s[rows.label == ""].tolist() == pytest.approx([16.8], abs=0.01)
    assert rows.time_s[rows.predicted == ""].tolist() == [17.2]
    assert metrics["detection"] == {"sensitivity": 48 / 49, "precision": 48 / 49}
    assert metrics["accuracy"] == (rows.label == rows.predicted).sum() / 49


def test_recordings_without_annotations_get_predictions(run, tmp_path, monkeypatch):
    bare = {"beat_samples": np.empty(0, np.int64), "beat_labels": np.empty(0, "U1")}
    recording = replace(rhythm(("N", 50, 0.8)), **bare)
    metrics, rows = evaluate(run, recording, tmp_path / "out", monkeypatch)
    assert (len(rows), set(rows.label), metrics["accuracy"]) == (50, {""}, None)
    assert all(rows.predicted)


def test_a_binary_model_raises_only_alerts_of_rhythm(run, tmp_path):
    rest = ("N", 40, 0.8)
    recording = rhythm(rest, ("V", 5, 0.5), ("N", 1, 1.1), rest, ("N", 1, 4), rest)

    def kinds(folder):
        updates = monitoring.watch(RunFolder(folder), recording)
        return [alert.kind for update in updates for alert in update.alerts]

    assert kinds(run) == ["ventricular_run", "pause"]
    assert kinds(train(tmp_path / "binary", {"data.labels": "binary"})) == ["pause"]


def test_the_speed_changes_the_pace_and_not_the_beats(run, monkeypatch):
    def beats(speed):
        updates = hfedsl.monitor(run, "synthetic:1x0.5", speed=speed)
        return [beat for update in updates for beat in update.beats]

    waits_s = []  # on a clock that stands still, each is counted from the start
    stopped_clock = SimpleNamespace(monotonic=lambda: 0, sleep=waits_s.append)
    monkeypatch.setattr(monitoring, "time", stopped_clock)
    unpaced = beats(None)
    assert waits_s == []
    assert beats(40) == unpaced != []
    assert waits_s[-1] == pytest.approx(30 / 40)


def test_the_command_prints_json_lines_and_its_disclaimer(run):
    result = CliRunner().invoke(app, ["monitor", str(run), "--data", "synthetic:2x1", "--json"])
    events = [json.loads(line) for line in result.stdout.splitlines()]
    assert 50 < events[-1]["rate_bpm"] < 110
    assert "not a medical device" in result.stderr
    assert result.stderr.count("synthetic-01, the first of 2 recordings; --record") == 1


def test_polling_says_when_nothing_arrives(monkeypatch):
    def interrupt(_seconds):
        raise KeyboardInterrupt

    monkeypatch.setattr(monitoring.time, "sleep", interrupt)
    result = CliRunner().invoke(app, ["monitor", "--wearable", "virtual:"])
    assert result.exit_code == 0
    assert "has no ecg sensor" in result.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give --data"),
        ({"data": "synthetic:2x1", "record": "x"}, "it has synthetic-01, synthetic-02"),
        ({"data": "synthetic:2x1", "speed": 0}, "above 0"),
    ],
)
def test_bad_options_are_explained(run, options, message):
    with pytest.raises(hfedsl.HfedslError, match=message):
        hfedsl.monitor(run, **options)


def test_the_window_split_counts_a_fifth_of_the_false_detections(tmp_path, monkeypatch):
    whole = rhythm(("N", 200, 0.8))
    half = replace(whole, beat_samples=whole.beat_samples[::2], beat_labels=whole.beat_labels[::2])
    monkeypatch.setattr(preparing, "load", lambda *_: Dataset("test", (half,)))
    settings = {"training.rounds": 1, "privacy.min_group": 1}
    options = {"split": "windows", "method": "fedavg", "settings": settings}
    metrics = hfedsl.train("ecg", "test", tmp_path / "run", **options)
    assert metrics["detection"] == {"sensitivity": 1, "precision": 0.5}
    assert len(pd.read_csv(tmp_path / "run" / "predictions.csv")) == 40


def test_a_motion_model_is_monitored_by_its_windows(tmp_path):
    settings = {"training.rounds": 1, "privacy.min_group": 1}
    hfedsl.train("activity", "synthetic:5x2", tmp_path / "run", method="fedavg", settings=settings)
    result = CliRunner().invoke(app, ["monitor", str(tmp_path / "run"), "--data", "synthetic:1x1"])
    assert "Windows: 22 (" in result.stdout
    assert "Alerts: 0." in result.stdout
