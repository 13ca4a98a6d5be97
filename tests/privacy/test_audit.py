import json

import pytest
from support import SMALL_COHORT

import hfedsl

OWN_UPDATE = "one wearable's update, most exposed tenth"
SMALL_SUM = "the smallest group's sum, most exposed tenth"


def audited(out, recipe, data, settings, **options):
    hfedsl.train(recipe, data, out, split="windows", settings=settings, **options)
    report = hfedsl.audit(out)
    assert report == json.loads((out / "audit.json").read_text())
    assert (out / "audit.png").read_bytes().startswith(b"\x89PNG")
    return report


def test_the_default_recipe_gives_little_away(mitdb, tmp_path):
    report = audited(tmp_path / "run", "ecg", mitdb, {"training.rounds": 300})
    assert report["replay_is_exact"]
    assert report["waveform_r2"] < 0.05
    assert report["attempts"][OWN_UPDATE]["waveform_r2"] < 0.02
    assert report["attempts"][SMALL_SUM]["waveform_r2"] < 0.15
    assert report["reidentification"] < 0.2 < report["reidentification_from_batch"]


def test_it_finds_the_leak_when_masks_are_off(mitdb, tmp_path):
    report = audited(
        tmp_path / "run", "ecg", mitdb, {"training.rounds": 300, "privacy.masks": "off"}
    )
    assert report["worst_attempt"] == OWN_UPDATE
    assert report["worst_waveform_r2"] > 0.2


def test_the_papers_cut_gives_the_beat_and_the_wearer_away(mitdb, tmp_path):
    settings = {"training.rounds": 1, "training.local_epochs": 1}
    report = audited(tmp_path / "run", "ecg-paper", mitdb, settings)
    assert report["waveform_r2"] > 0.9
    assert report["reidentification"] > 0.8


@pytest.mark.parametrize("method", ["hfedsl", "fedavg"])
def test_a_tiny_run_can_be_audited(tmp_path, method):
    report = audited(
        tmp_path / "run", "ecg", "synthetic:5x1", {"training.rounds": 2}, method=method
    )
    assert (report["waveform_r2"] is None) == (method == "fedavg")
    assert report["worst_waveform_r2"] < 0.5


def test_a_run_that_released_next_to_nothing_is_refused(tmp_path):
    settings = {"training.rounds": 1, "training.batch": 1}
    with pytest.raises(hfedsl.HfedslError, match="too few windows"):
        audited(tmp_path / "run", "ecg", "synthetic:5x1", settings)


def test_other_data_and_runs_with_nothing_to_hide_are_refused(tmp_path):
    for method in ("fedavg", "local"):
        hfedsl.train(
            "ecg", SMALL_COHORT, tmp_path / method, method=method, settings={"training.rounds": 1}
        )
    with pytest.raises(hfedsl.HfedslError, match="not the data"):
        hfedsl.audit(tmp_path / "fedavg", "synthetic:9x3")
    with pytest.raises(hfedsl.HfedslError, match="nothing to audit"):
        hfedsl.audit(tmp_path / "local")


def test_a_distilled_head_does_not_spoil_the_replay(tmp_path):
    settings = {"training.rounds": 2, "model.head": [{"dense": 256}, {"dense": 256}]}
    assert audited(tmp_path / "run", "ecg", "synthetic:5x1", settings)["replay_is_exact"]
    assert (tmp_path / "run" / "distilled.npz").exists()

    settings |= {"adaptation.hide_share": 0.5, "adaptation.confidence": 0.5, "privacy.min_group": 1}
    options = {"settings": settings, "from_run": tmp_path / "run"}
    hfedsl.train("ecg", SMALL_COHORT, tmp_path / "adapted", **options)
    with pytest.raises(hfedsl.HfedslError, match="distilled head"):
        hfedsl.audit(tmp_path / "adapted")
