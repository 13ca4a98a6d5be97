import pandas as pd
import pytest
from support import SMALL_COHORT

import hfedsl
from hfedsl.data import load
from hfedsl.study.output.run_folder import RunFolder


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_it_is_small_and_classifies_beats_from_a_source_it_never_saw():
    assert sum(path.stat().st_size for path in RunFolder("pretrained").path.iterdir()) < 300_000
    metrics = hfedsl.evaluate("pretrained", "synthetic:5x5", "scores")
    assert metrics["classes"]["V"]["sensitivity"] > 0.9
    assert metrics["accuracy"] > 0.93


def test_its_name_works_wherever_a_run_is_expected():
    assert sum(len(update.beats) for update in hfedsl.monitor(data="synthetic:1x1")) > 40
    assert [path.exists() for path in hfedsl.export("pretrained")] == [True, True]
    settings = {"training.rounds": 2}
    metrics = hfedsl.train("ecg", SMALL_COHORT, "run", from_run="pretrained", settings=settings)
    assert metrics["accuracy"] > 0.8
    with pytest.raises(hfedsl.HfedslError, match="needs a whole run"):
        hfedsl.audit("pretrained")


def test_a_loggers_glitch_costs_a_recording_no_more_than_the_beats_beside_it(tmp_path):
    (heart,) = load("synthetic:1x1").recordings
    table = pd.DataFrame({"ecg": heart.signal_mv, "label": ""})
    table.loc[heart.beat_samples, "label"] = heart.beat_labels
    table.loc[5000:5002, "ecg"] = -999_999
    table.assign(time=table.index / heart.rate_hz).to_csv(tmp_path / "a.csv", index=False)
    metrics = hfedsl.evaluate("pretrained", tmp_path / "a.csv", tmp_path / "out")
    assert metrics["detection"]["sensitivity"] > 0.9
