"""ECG and PPG from CSV."""

import numpy as np
import pandas as pd
import pytest
from data.csv_samples import loaded, motion, noted, ranges, written

from hfedsl.data import load
from hfedsl.errors import HfedslError

(HEART,) = load("synthetic:1x1").recordings


def ecg(labels="", column="ecg"):
    times_s = np.arange(HEART.signal_mv.size) / HEART.rate_hz
    return pd.DataFrame({"time": times_s, column: HEART.signal_mv, "label": labels})


def on_beats(names, elsewhere=""):
    labels = np.full(HEART.signal_mv.size, elsewhere, object)
    labels[HEART.beat_samples] = names
    return labels


@pytest.mark.parametrize("elsewhere", ["", "0", "none"])
def test_labels_on_single_rows_are_the_beats(tmp_path, elsewhere):
    (recording,) = loaded(tmp_path, ecg(on_beats(HEART.beat_labels, elsewhere))).recordings
    assert (recording.wearer, recording.rate_hz) == ("data", 250)
    for field in ("signal_mv", "beat_samples", "beat_labels"):
        np.testing.assert_array_equal(getattr(recording, field), getattr(HEART, field))


def test_symbols_and_words_become_aami_classes_and_other_marks_are_no_beats(tmp_path):
    spelled = [{"N": "L", "S": "pac", "V": "PVC"}.get(each, each) for each in HEART.beat_labels]
    labels = on_beats(spelled)
    labels[5] = "+"
    dataset = loaded(tmp_path, ecg(labels, "MLII"))
    np.testing.assert_array_equal(dataset.recordings[0].beat_labels, HEART.beat_labels)
    assert noted(dataset, "no beat class were ignored: +")


def test_labels_over_ranges_go_to_the_beats_within_them(tmp_path):
    edges = (HEART.beat_samples[1:] + HEART.beat_samples[:-1]) // 2
    labels = HEART.beat_labels[np.searchsorted(edges, np.arange(HEART.signal_mv.size))]
    labels[edges[49] :] = ""
    dataset = loaded(tmp_path, ecg(labels))
    (recording,) = dataset.recordings
    np.testing.assert_allclose(recording.beat_samples[:50], HEART.beat_samples[:50], atol=12)
    np.testing.assert_array_equal(recording.beat_labels[:50], HEART.beat_labels[:50])
    assert set(recording.beat_labels[50:]) == {""}
    assert noted(dataset, "beats were detected")


def test_beats_keep_their_time_across_a_gap(tmp_path):
    table = ecg(on_beats(HEART.beat_labels))
    recordings = loaded(tmp_path, table[~table.time.between(20, 30)]).recordings
    times_s = np.concatenate([x.start_s + x.beat_samples / x.rate_hz for x in recordings])
    expected_s = HEART.beat_samples / HEART.rate_hz
    np.testing.assert_allclose(times_s, expected_s[np.abs(expected_s - 25) > 5])


def test_ecg_labels_that_are_no_beat_classes_are_refused(tmp_path, refusal):
    assert "but these are afib" in refusal(written(tmp_path, ecg("afib")))


def test_microvolts_become_millivolts(tmp_path):
    (recording,) = loaded(tmp_path, ecg(column="ECG (µV)")).recordings
    np.testing.assert_allclose(recording.signal_mv, HEART.signal_mv / 1000, rtol=1e-6)


@pytest.mark.parametrize("column", ["signal", "Voltage (mV)", "ch1", "MCL1", "chest_ecg"])
def test_a_lead_under_another_name_is_taken_with_a_note(tmp_path, column):
    dataset = loaded(tmp_path, ecg(column=column).assign(lead_off=0).iloc[:, ::-1])
    np.testing.assert_array_equal(dataset.recordings[0].signal_mv, HEART.signal_mv)
    assert noted(dataset, f"so {column} was taken for it")


def test_no_lead_is_guessed_beside_a_file_that_names_its_own_or_for_another_signal(tmp_path):
    with pytest.raises(HfedslError, match="its columns are time, value"):
        loaded(tmp_path, ecg(column="value"), "ppg")
    written(tmp_path, ecg(), "named.csv")
    assert [each.name for each in load(tmp_path).recordings] == ["named"]


def test_ppg_takes_the_accelerometer_and_the_same_file_serves_as_motion(tmp_path):
    table = motion().assign(ppg=np.arange(200))
    (pulse,) = loaded(tmp_path, table).recordings
    assert (pulse.signal, pulse.channels) == ("ppg", ("ppg", "acc_x", "acc_y", "acc_z"))
    np.testing.assert_allclose(pulse.samples, table[list(pulse.channels)], atol=1e-6)
    assert ranges(pulse, "rhythm") == [(0, 100, "walk"), (100, 200, "sit")]
    assert loaded(tmp_path, table, "motion").signal == "motion"
    assert loaded(tmp_path, table[["time", "ppg"]]).recordings[0].channels == ("ppg",)
