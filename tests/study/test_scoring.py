from dataclasses import replace

import numpy as np

from hfedsl.data import load
from hfedsl.link.beats import Beats
from hfedsl.model.data_settings import Data
from hfedsl.study.parts.splits import parts_of
from hfedsl.study.scores.scoring import Classified, score, write_predictions


def test_an_unclassified_beat_is_wrong_and_a_name_is_no_formula(tmp_path):
    part = parts_of(load("synthetic:1x1"), Data())[0]
    part = replace(part, recording=replace(part.recording, wearer="=1+1"))
    predicted = part.labels.astype(int)
    predicted[0] = -1
    marks = np.arange(len(predicted))
    results = [Classified(part, Beats(marks / 1, marks, predicted, marks >= 0, 0 * marks))]
    assert score(results, Data().classes)["accuracy"] == (len(predicted) - 1) / len(predicted)
    write_predictions(tmp_path / "p.csv", results, Data().classes)
    wearer, _, _, call = (tmp_path / "p.csv").read_text().splitlines()[1].split(",")
    assert (wearer, call) == ("'=1+1", "")
