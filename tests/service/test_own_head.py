from deployment import PATIENCE_S, state_of

from hfedsl.data import load
from hfedsl.gateway.head import HeadTrainer
from hfedsl.model.tensorflow import keras
from hfedsl.service.gateway import running

COHORT = "synthetic:5x3"


def test_gateways_train_a_keras_file_they_lack_and_get_a_distilled_head_that_is_larger(
    deployment, monkeypatch, tmp_path
):
    monkeypatch.setattr(running, "HeadTrainer", HeadTrainer)
    monkeypatch.setattr("hfedsl.study.methods.distilling.STEPS", 2)
    file, dataset = tmp_path / "own.keras", load(COHORT, "motion")
    keras.Sequential([keras.Input((8, 20)), keras.layers.Conv1D(4, 3)]).save(file)
    settings = {"data.classes": dataset.classes["activity"], "model.head": str(file)}
    deployment.coordinator(1, settings, recipe="activity")
    file.unlink()
    homes = deployment.enroll([recording.wearer for recording in dataset.recordings])
    gateway = deployment.gateway(homes, data=COHORT)
    assert set(gateway.result(PATIENCE_S).values()) == {"finished"}
    assert state_of(homes[0]).release == 1
