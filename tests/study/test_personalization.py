import pandas as pd
import pytest
from support import SMALL_COHORT

import hfedsl
from hfedsl.study.output.run_folder import RunFolder

WEARERS = "synthetic:3x4"
HUGE_HEAD = {"model.head": [{"dense": 600}, {"dense": 64}], "training.rate": 0.003}


def train(out, settings, **options):
    return hfedsl.train("ecg", SMALL_COHORT, out, split="windows", settings=settings, **options)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Barely trained, so that there is something to gain."""
    out = tmp_path_factory.mktemp("personal") / "run"
    train(out, {"training.rounds": 2, "personalization.steps": 60})
    return out


def test_only_the_rest_is_scored_and_a_private_copy_does_better(run, tmp_path):
    hfedsl.evaluate(run, WEARERS, tmp_path / "all")
    metrics = hfedsl.evaluate(run, WEARERS, tmp_path / "own", personalize_minutes=2)
    every, own = (pd.read_csv(tmp_path / name / "predictions.csv") for name in ("all", "own"))
    rest = every[every.time_s >= 120]
    assert own.time_s.tolist() == rest.time_s.tolist()
    before = (rest.label == rest.predicted).sum() / rest.label.count()
    assert metrics["personalization"]["accuracy_before"] == pytest.approx(before)
    assert metrics["personalization"]["kept"] > 0
    assert metrics["accuracy"] > before


@pytest.mark.parametrize("frozen", [False, True])
def test_renode_personalizes_to_the_same_predictions(run, tmp_path, frozen):
    if frozen:  # it can be installed, but not trained whole
        run = tmp_path / "run"
        layers = {"model.features": [{"dense": 200}], "model.head": [{"dense": 64}] * 2}
        train(run, layers | {"training.rounds": 2, "personalization.steps": 30})
    for name, wearables in (("virtual", []), ("renode", ["renode:"])):
        options = {"personalize_minutes": 1.5, "wearables": wearables}
        metrics = hfedsl.evaluate(run, "synthetic:1x3", tmp_path / name, **options)
        assert metrics["personalization"]["kept"] == 1
        assert bool(metrics["personalization"]["frozen_layers"]) == frozen
        assert metrics["accuracy"] > metrics["personalization"]["accuracy_before"]
    virtual, emulated = (tmp_path / name / "predictions.csv" for name in ("virtual", "renode"))
    assert virtual.read_text() == emulated.read_text()


@pytest.mark.parametrize(
    ("minutes", "cause"), [(0, "above 0"), (float("nan"), "above 0"), (9, "after the first 9")]
)
def test_bad_minutes_get_one_line_and_leave_nothing(run, tmp_path, minutes, cause):
    with pytest.raises(hfedsl.HfedslError, match=cause):
        hfedsl.evaluate(run, "synthetic:1x1", tmp_path / "out", personalize_minutes=minutes)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("method", ["hfedsl", "centralized"])
def test_a_head_that_is_too_big_is_distilled_and_the_small_one_is_used(tmp_path, method):
    settings = HUGE_HEAD | {"training.rounds": 60, "centralized.epochs": 5}
    metrics = train(tmp_path / "run", settings, method=method)
    assert metrics["distilled"]["agreement"] > 0.97
    assert any("distilled" in note for note in metrics["notes"])
    _, small, models = RunFolder(tmp_path / "run").deployed()
    assert metrics["model_sha256"] == small.sha256(list(models.values()))
    assert hfedsl.export(tmp_path / "run")[1].stat().st_size < 32 * 1024
    assert any(update.beats for update in hfedsl.monitor(tmp_path / "run", "synthetic:1x0.5"))
    hfedsl.evaluate(tmp_path / "run", "synthetic:1x2", tmp_path / "own", personalize_minutes=1)
    if method == "hfedsl":
        assert train(tmp_path / "again", settings)["model_sha256"] == metrics["model_sha256"]
