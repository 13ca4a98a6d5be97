import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kurtosis, skew
from sklearn.metrics import f1_score
from typer.testing import CliRunner

import hfedsl
from hfedsl.cli.main import app
from hfedsl.data import load
from hfedsl.model.recipe import Signal
from hfedsl.study.scores.window_features import window_features

COHORT = "synthetic:7x4"


def test_all_models_learn_and_are_scored_on_the_windows_of_a_trained_run(tmp_path):
    found = hfedsl.baselines("activity", COHORT, tmp_path / "all")
    hfedsl.train("activity", COHORT, tmp_path / "run", settings={"training.rounds": 1})
    windows = pd.read_csv(tmp_path / "run" / "predictions.csv").drop(columns="predicted")
    assert len(found) == 6
    for name, metrics in found.items():
        rows = pd.read_csv(tmp_path / "all" / name / "predictions.csv")
        assert rows.drop(columns="predicted").equals(windows)
        assert metrics == json.loads((tmp_path / "all" / name / "metrics.json").read_text())
        f1 = f1_score(rows.label, rows.predicted, labels=rows.label.unique(), average="macro")
        assert metrics["macro_f1"] == pytest.approx(f1)
        assert metrics["accuracy"] > 0.7


def test_the_command_fits_only_the_models_that_are_named(tmp_path):
    options = ["--data", COHORT, "--out", str(tmp_path), "--model", "rbf-svm", "--split", "windows"]
    result = CliRunner().invoke(app, ["baselines", *options])
    assert "rbf-svm" in result.output
    assert [path.name for path in tmp_path.iterdir()] == ["rbf-svm"]


def test_models_that_compare_pairs_learn_from_a_sample_and_say_so(tmp_path, monkeypatch):
    monkeypatch.setattr("hfedsl.study.baselines.MOST_PAIRWISE_WINDOWS", 8)
    names = ["nearest-neighbors", "decision-tree"]
    found = hfedsl.baselines("activity", COHORT, tmp_path, models=names)
    assert found[names[0]]["accuracy"] < 0.6 < found[names[1]]["accuracy"]
    assert found[names[0]]["notes"][-1].startswith("nearest-neighbors learned from a random 8 of")


@pytest.mark.parametrize(
    ("recipe", "options", "fault"),
    [("ecg", {}, "for motion"), ("activity", {"models": ["boost"]}, "takes decision-tree")],
)
def test_what_has_no_baseline_is_refused_and_leaves_nothing(tmp_path, recipe, options, fault):
    with pytest.raises(hfedsl.HfedslError, match=fault):
        hfedsl.baselines(recipe, COHORT, tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_features_are_those_of_the_samples_around_the_windows_middle():
    recording = load(COHORT, "motion").recordings[0]
    samples = np.random.default_rng(0).gamma(2, size=recording.samples.shape).astype(np.float32)
    recording = replace(recording, samples=samples)
    own = samples[round(8 * recording.rate_hz) : round(12 * recording.rate_hz), 0]
    signal = Signal(window="motion", window_s=4)
    of_first_axis = window_features(recording, np.array([10.0]), signal)[0, :40:4]
    spread = np.quantile(own, (0, 0.25, 0.5, 0.75, 1))
    moments = (own.mean(), own.std(), np.sqrt(np.mean(own**2)))
    expected = [*moments, *spread, skew(own), kurtosis(own, fisher=False)]
    assert of_first_axis == pytest.approx(expected, rel=1e-3)
