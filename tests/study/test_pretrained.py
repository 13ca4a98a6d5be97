import pytest
from support import SMALL_COHORT

import hfedsl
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
