"""Runs whose head only a gateway can run."""

import sys

import pytest

import hfedsl
from hfedsl.model.keras_head import built

COHORT = "synthetic:7x4"
LSTM = {"model.head": "lstm", "training.rounds": 40}
OWN = """
import keras

class Head(keras.Model):
    def __init__(self):
        super().__init__()
        self.hidden = keras.layers.Dense(24)

    def call(self, cut):
        return keras.ops.tanh(self.hidden(cut)) ** 3
"""


@pytest.fixture(scope="module", autouse=True)
def _quick_distilling():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hfedsl.study.methods.distilling.STEPS", 200)
        yield


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Interrupted halfway, and resumed."""
    out = tmp_path_factory.mktemp("lstm") / "run"

    def interrupt(stage, done, total):
        if (done, total) == (20, 40):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        hfedsl.train("activity", COHORT, out, settings=LSTM, progress=interrupt)
    return out, hfedsl.train("activity", COHORT, out, settings=LSTM, resume=True)


def test_an_lstm_learns_and_the_wearable_scores_with_a_small_head_like_it(trained, tmp_path):
    out, metrics = trained
    distilled = metrics["distilled"]
    assert min(distilled["gateway_accuracy"], distilled["agreement"], metrics["accuracy"]) > 0.7
    assert (
        abs(distilled["gateway_accuracy"] - metrics["accuracy"]) <= 1.001 - distilled["agreement"]
    )
    assert hfedsl.evaluate(out, COHORT, tmp_path)["model_sha256"] == metrics["model_sha256"]


def test_the_audit_replays_the_resumed_run_bit_for_bit(trained):
    report = hfedsl.audit(trained[0])
    assert report["replay_is_exact"]
    assert report["waveform_r2"] < 0.1


def test_a_run_with_a_users_class_is_evaluated_and_exported_without_it(tmp_path, monkeypatch):
    (code := tmp_path / "own_head.py").write_text(OWN)
    out, settings = tmp_path / "run", {"model.head": "own_head:Head", "centralized.epochs": 30}
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        metrics = hfedsl.train("activity", COHORT, out, method="centralized", settings=settings)
    code.unlink()
    del sys.modules["own_head"]
    built.cache_clear()
    assert metrics["distilled"]["gateway_accuracy"] > 0.6
    again = hfedsl.evaluate(out, COHORT, tmp_path / "again")
    assert again["model_sha256"] == metrics["model_sha256"]
    assert all(path.stat().st_size for path in hfedsl.export(out))


def test_fedavg_refuses_a_head_that_no_wearable_can_train(tmp_path):
    with pytest.raises(hfedsl.HfedslError, match="lstm runs only on a gateway"):
        hfedsl.train("activity", COHORT, tmp_path / "run", method="fedavg", settings=LSTM)
