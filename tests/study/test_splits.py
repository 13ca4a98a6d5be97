import numpy as np
import pytest

from hfedsl.data import load
from hfedsl.model.data_settings import Data
from hfedsl.study.parts.splits import parts_of, split_parts
from hfedsl.study.wearables.clients import silo_rows


@pytest.fixture(scope="module")
def parts(mitdb):
    return parts_of(load(mitdb), Data())


def beats(parts):
    return {(p.recording.name, int(i)) for p in parts for i in np.flatnonzero(p.labelled)}


def test_the_window_split_holds_out_a_fifth_of_every_wearer(parts):
    training, test = split_parts(parts, "windows", Data())
    assert not beats(training) & beats(test)
    assert len(beats(training) | beats(test)) == 109_494
    for whole, held in zip(parts, test, strict=True):
        assert held.labelled.sum() == pytest.approx(whole.labelled.sum() / 5, abs=1)


def test_one_person_never_straddles_the_wearer_split(parts):
    for seed in range(30):
        training, test = split_parts(parts, "wearers", Data(split_seed=seed))
        held = {part.recording.name for part in test}
        assert ("201" in held) == ("202" in held)
        assert (len(held) + len(training), len(held - {"202"})) == (48, 10)


def test_the_inter_patient_split_is_ds1_and_ds2(parts):
    training, test = split_parts(parts, "inter-patient", Data())
    assert (len(training), len(test)) == (22, 22)
    labels = np.concatenate([part.labels for part in test])
    assert np.bincount(labels).tolist() == [44259, 1837, 3221, 388, 7]


@pytest.mark.parametrize("split", ["wearers", "windows", "inter-patient"])
def test_validation_folds_share_out_the_training_beats_and_touch_no_others(parts, split):
    training = beats(split_parts(parts, split, Data())[0])
    folds = [split_parts(parts, split, Data(validation_fold=fold)) for fold in range(1, 6)]
    assert sum(len(beats(held)) for _, held in folds) == len(training)
    assert all(beats(rest) | beats(held) == training for rest, held in folds)


@pytest.mark.parametrize(("clients", "least", "most"), [("iid", 0, 0.03), ("dirichlet", 0.2, 1)])
def test_silos_share_out_every_window_evenly_or_by_class(clients, least, most):
    labels = (np.arange(30_000) % 3).astype(np.uint8)
    silos = silo_rows(labels, Data(clients=clients, silos=37, dirichlet_alpha=0.3), seed=0)
    assert len(silos) == 37
    assert sorted(np.concatenate(silos)) == list(range(len(labels)))
    assert least < np.std([np.mean(labels[rows] == 0) for rows in silos if len(rows)]) < most
