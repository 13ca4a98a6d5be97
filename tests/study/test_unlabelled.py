import json

import numpy as np
import pytest
from data.wfdb_samples import write_record
from support import SMALL_COHORT
from typer.testing import CliRunner

import hfedsl
from hfedsl.cli.main import app
from hfedsl.data import load
from hfedsl.model.recipe_file import load_recipe
from hfedsl.study.output import round_loop

HIDDEN = {"adaptation.hide_share": 0.5}


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "start"
    return out, hfedsl.train("ecg", SMALL_COHORT, out, settings={"training.rounds": 60})


@pytest.fixture
def adapt(start, tmp_path):
    def train(settings, name="run", data=SMALL_COHORT, **options):
        settings = {"training.rounds": 12, "adaptation.checks": 4} | settings
        settings["adaptation.confidence"] = 0.6  # so brief a training leaves a model unsure
        out = tmp_path / name
        return hfedsl.train("ecg", data, out, settings=settings, from_run=start[0], **options)

    return train


def test_a_harmful_update_is_withheld(start, tmp_path):
    harm = ["training.rounds=4", "training.rate=5"]
    command = ["train", "ecg", "--data", SMALL_COHORT, "--from", str(start[0])]
    command += [f"--set={setting}" for setting in harm]
    assert CliRunner().invoke(app, [*command, "--out", str(tmp_path / "bare")]).exit_code == 0
    more = ["--out", str(tmp_path / "guarded"), "--reference", "synthetic:12x2"]
    output = CliRunner().invoke(app, command + more).output
    bare, guarded = (
        json.loads((tmp_path / name / "metrics.json").read_text()) for name in ("bare", "guarded")
    )
    assert bare["accuracy"] < guarded["accuracy"]
    assert guarded["model_sha256"] == start[1]["model_sha256"]
    assert "4 of 4 models were withheld" in output


@pytest.mark.parametrize(
    ("method", "settings"),
    [("hfedsl", {}), ("centralized", {}), ("fedavg", {"data.clients": "iid", "data.silos": 5})],
)
def test_wearers_without_labels_take_part_under_a_reference(adapt, method, settings):
    metrics = adapt(HIDDEN | settings | {"centralized.epochs": 2}, method=method)
    assert metrics["model_labelled_windows"] > 300
    assert metrics["reference"]["source"] == "1 labelled wearers set aside"


def test_without_a_starting_model_they_are_left_out_with_a_count(tmp_path):
    settings = {"training.rounds": 1, "adaptation.hide_share": 0.2}
    metrics = hfedsl.train("ecg", SMALL_COHORT, tmp_path / "run", settings=settings)
    assert "1 recordings had no labels and were left out" in metrics["notes"]
    assert "reference" not in metrics


def test_the_test_wearers_may_join_unlabelled_and_the_metrics_say_so(adapt):
    metrics = adapt({"adaptation.hide_test": True})
    assert metrics["test_wearers_trained_unlabelled"]
    assert metrics["accuracy"] > 0.9
    with pytest.raises(hfedsl.HfedslError, match="holds out wearers"):
        adapt({"adaptation.hide_test": True}, "other", split="windows")


@pytest.mark.parametrize("peaks", ["detected", "annotated"])
def test_data_with_no_labels_at_all_trains(adapt, tmp_path, peaks):
    (tmp_path / "data").mkdir()
    for index, recording in enumerate(load("synthetic:5x1").recordings):
        stored = np.int16(recording.signal_mv * 200)
        write_record(tmp_path / "data", f"r{index}", {"MLII": stored}, rate=250, marks=None)
    metrics = adapt({}, data=tmp_path / "data", peaks=peaks)
    assert (metrics["accuracy"], metrics["rounds"]) == (None, 12)
    assert metrics["model_labelled_windows"] > 200
    assert metrics["reference"]["source"] == "a synthetic cohort"


def test_it_resumes_to_the_same_releases_and_only_with_the_same_reference(adapt, monkeypatch):
    monkeypatch.setattr(round_loop, "CHECKPOINT_EVERY_S", 0)

    def interrupt(stage, done, total):
        if stage == "Training" and done == total - 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        adapt(HIDDEN, reference="synthetic:3x2", progress=interrupt)
    with pytest.raises(hfedsl.HfedslError, match="another reference"):
        adapt(HIDDEN, reference="synthetic:4x2", resume=True)
    resumed = adapt(HIDDEN, reference="synthetic:3x2", resume=True)
    whole = adapt(HIDDEN, "whole", reference="synthetic:3x2")
    for key in ("model_sha256", "reference", "model_labelled_windows"):
        assert resumed[key] == whole[key]


def test_the_audit_replays_such_a_run_exactly(adapt, tmp_path):
    adapt(HIDDEN)
    assert hfedsl.audit(tmp_path / "run")["replay_is_exact"]


def test_fine_tuning_has_its_own_schedule_unless_the_user_gives_one(tmp_path):
    whole, tuned = load_recipe("ecg"), load_recipe("ecg", fine_tune=True)
    assert tuned.training.rounds == whole.fine_tuning.rounds < whole.training.rounds
    assert tuned.training.rate == whole.fine_tuning.rate < whole.training.rate
    (tmp_path / "own.toml").write_text('base = "ecg"\n[training]\nrounds = 7\n')
    own = load_recipe(tmp_path / "own.toml", {"training.rate": 0.5}, fine_tune=True)
    assert (own.training.rounds, own.training.rate) == (7, 0.5)
