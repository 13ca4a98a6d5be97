import numpy as np
import pytest
from data.wfdb_samples import BEATS, SIGNAL_MV, STORED, annotation_bytes, write_record

from hfedsl.data import load, summarize


def assert_usual(source):
    dataset = load(source)
    (recording,) = dataset.recordings
    assert recording.signal_mv.dtype == np.float32
    np.testing.assert_allclose(recording.signal_mv, SIGNAL_MV, atol=1e-6)
    assert recording.beat_samples.tolist() == [100, 400, 700]
    assert recording.beat_labels.tolist() == ["N", "V", "S"]
    return dataset


def edit(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))


@pytest.mark.parametrize("suffix", ["", ".hea", ".dat", ".atr"])
def test_any_file_of_a_record_loads_that_record_alone(tmp_path, suffix):
    write_record(tmp_path, "other")
    dataset = assert_usual(f"{write_record(tmp_path)}{suffix}")
    assert (dataset.name, dataset.notes, dataset.synthetic) == ("rec", (), False)


@pytest.mark.parametrize("fmt", [16, 32, 61, 212])
def test_sample_formats_give_the_same_signal(tmp_path, fmt):
    assert_usual(write_record(tmp_path, fmt=fmt))


@pytest.mark.parametrize(
    "gain", ["0", "200/mV", "200/mv", "0.2/uV", "0.2/µV", "0.2/μV", "200000/V", "2e2(0)/mV"]
)
def test_gains_and_units_give_the_same_millivolts(tmp_path, gain):
    assert_usual(write_record(tmp_path, gain=gain))


def test_microvolts_saved_as_latin_1_are_not_taken_for_volts(tmp_path):
    record = write_record(tmp_path, gain="0.2/µV")
    edit(tmp_path / "rec.hea", "µ".encode(), "µ".encode("latin-1"))
    assert_usual(record)


@pytest.mark.parametrize("rate", [100, 128, 257.5, 1000])
def test_the_rate_is_the_headers(tmp_path, rate):
    assert assert_usual(write_record(tmp_path, rate=rate)).recordings[0].rate_hz == rate


@pytest.mark.parametrize("rate", [50, 44100])
def test_an_unusable_rate_is_refused(tmp_path, refusal, rate):
    assert f"rec.hea: sampled at {rate} Hz" in refusal(write_record(tmp_path, rate=rate))


@pytest.mark.parametrize("name", ["MLII", "II", "ii", "ECG II", "Lead II", "ML2"])
def test_lead_ii_is_chosen_wherever_it_is(tmp_path, name):
    dataset = assert_usual(write_record(tmp_path, leads={"III": -STORED, name: STORED}))
    assert (dataset.recordings[0].channel, dataset.notes) == (name, ())


@pytest.mark.parametrize(("other", "name"), [("marker", "V5"), ("EEG C3", "ECG1"), ("RESP", "ch")])
def test_without_lead_ii_the_first_ecg_lead_is_taken_with_a_note(tmp_path, other, name):
    dataset = assert_usual(write_record(tmp_path, leads={other: -STORED, name: STORED}))
    assert dataset.notes == (f"rec: no lead MLII or II, using {name}",)


def test_what_holds_for_many_records_is_said_once(tmp_path):
    for folder in "abcd":
        (tmp_path / folder).mkdir()
        write_record(tmp_path / folder, leads={"ECG1": STORED})
    assert load(tmp_path).notes == (
        "a/rec, b/rec, c/rec and 1 more: no lead MLII or II, using ECG1",
    )


def test_a_record_without_ecg_is_skipped_in_a_folder_and_refused_alone(tmp_path, refusal):
    write_record(tmp_path)
    pressure = write_record(tmp_path, "bp", {"ABP": STORED}, gain="10/mmHg")
    assert "ABP in mmHg" in assert_usual(tmp_path).notes[0]
    assert "ABP in mmHg" in refusal(pressure)


def test_marks_that_are_not_beats_are_left_out(tmp_path):
    others = [(20, "+"), (100, "+"), (250, "~"), (500, '"'), (800, "!")]
    assert_usual(write_record(tmp_path, marks=sorted([*BEATS, *others])))


def test_symbols_become_aami_classes(tmp_path):
    marks = [(100 * n + 50, symbol) for n, symbol in enumerate("LArF/Q?")]
    (recording,) = load(write_record(tmp_path, marks=marks)).recordings
    assert recording.beat_labels.tolist() == ["N", "S", "V", "F", "Q", "Q", ""]


def test_repeated_and_outlying_beats_are_counted_and_dropped(tmp_path):
    dataset = assert_usual(write_record(tmp_path, marks=[*BEATS, (700, "N"), (1000, "N")]))
    assert dataset.notes == (
        "rec: beats skipped as repeats on one sample: 1",
        "rec: beats skipped as outside the signal: 1",
    )


@pytest.mark.parametrize(("fmt", "invalid"), [(16, -32768), (212, -2048)])
def test_missing_samples_are_nan_and_counted(tmp_path, fmt, invalid):
    stored = STORED.copy()
    stored[10:13] = invalid
    dataset = load(write_record(tmp_path, leads={"II": stored}, fmt=fmt))
    assert np.flatnonzero(np.isnan(dataset.recordings[0].signal_mv)).tolist() == [10, 11, 12]
    assert summarize(dataset)["missing_samples"] == 3


@pytest.mark.parametrize("marks", [None, [], [(5, "+")]])
def test_a_record_without_annotated_beats_loads_with_a_note(tmp_path, marks):
    dataset = load(write_record(tmp_path, marks=marks))
    assert dataset.recordings[0].beat_samples.size == 0
    assert "no beats" in dataset.notes[0]


def test_a_lead_faster_than_the_frame_rate_keeps_its_samples_and_beat_times(tmp_path):
    record = write_record(tmp_path, marks=[(sample // 2, symbol) for sample, symbol in BEATS])
    edit(tmp_path / "rec.hea", b"360 1000\nrec.dat 16", b"180 500\nrec.dat 16x2")
    assert assert_usual(record).recordings[0].rate_hz == 360


def test_annotations_with_a_clock_of_their_own_are_rescaled(tmp_path):
    record = write_record(tmp_path)
    clock = b"## time resolution: 720 "
    marks = annotation_bytes([(sample * 2, symbol) for sample, symbol in BEATS])
    (tmp_path / "rec.atr").write_bytes(bytes([0, 22 << 2, len(clock), 63 << 2]) + clock + marks)
    assert_usual(record)


def test_a_multi_segment_record_is_one_recording(tmp_path):
    write_record(tmp_path, "a", {"II": STORED[:600]}, marks=None)
    write_record(tmp_path, "b", {"II": STORED[600:]}, marks=None)
    (tmp_path / "whole.hea").write_text("whole/2 1 360 1000\na 600\nb 400\n")
    (tmp_path / "whole.atr").write_bytes(annotation_bytes(BEATS))
    assert assert_usual(tmp_path).recordings[0].name == "whole"


def test_letter_case_of_file_names_does_not_matter(tmp_path):
    record = write_record(tmp_path)
    for path in list(tmp_path.iterdir()):
        path.rename(path.with_name(path.name.upper()))
    for source in (tmp_path, record, tmp_path / "REC.DAT"):
        assert assert_usual(source).notes == ()


@pytest.mark.parametrize("folder", ["my data [1]", "données", "a::b", "v1.0*", "set.wfdb"])
def test_any_folder_name_works(tmp_path, folder):
    assert_usual(write_record(tmp_path / folder))


def test_a_renamed_header_with_a_dot_in_its_name_is_read(tmp_path):
    write_record(tmp_path)
    for suffix in ("hea", "atr"):
        (tmp_path / f"rec.{suffix}").rename(tmp_path / f"day 1.v2.{suffix}")
    assert assert_usual(tmp_path).recordings[0].name == "day 1.v2"


def test_a_header_saved_on_windows_is_read(tmp_path):
    record = write_record(tmp_path)
    header = tmp_path / "rec.hea"
    header.write_text(header.read_text() + "# Müller", encoding="utf-8-sig", newline="\r\n")
    assert assert_usual(record).notes == ()


@pytest.mark.parametrize("suffix", [".hea", ".dat"])
def test_a_missing_file_is_named(tmp_path, refusal, suffix):
    write_record(tmp_path, "whole")
    record = write_record(tmp_path)
    record.with_suffix(suffix).unlink()
    for source in (record, tmp_path):
        assert f"rec{suffix}: missing" in refusal(source)


@pytest.mark.parametrize("suffix", [".hea", ".dat", ".atr"])
@pytest.mark.parametrize(
    "content",
    [b"", b"<html><body>Not found</body></html>\n", np.random.default_rng(0).bytes(4000) + b"\0\0"],
    ids=["empty", "web page", "noise"],
)
def test_an_empty_or_foreign_file_is_named(tmp_path, refusal, suffix, content):
    write_record(tmp_path).with_suffix(suffix).write_bytes(content)
    assert f"rec{suffix}: " in refusal(tmp_path)


@pytest.mark.parametrize("fmt", [16, 212])
def test_a_signal_file_short_of_one_byte_is_refused(tmp_path, refusal, fmt):
    signal = write_record(tmp_path, leads={"II": STORED, "V1": STORED}, fmt=fmt).with_suffix(".dat")
    signal.write_bytes(signal.read_bytes()[:-1])
    assert "rec.dat: truncated" in refusal(tmp_path)


def test_an_annotation_file_cut_anywhere_is_refused(tmp_path, refusal):
    path = write_record(tmp_path, marks=[(20, "+"), *BEATS]).with_suffix(".atr")
    whole = path.read_bytes()
    for length in range(1, len(whole)):
        path.write_bytes(whole[:length])
        assert "rec.atr: truncated" in refusal(tmp_path)


def test_a_header_cut_before_its_last_lead_name_is_refused(tmp_path, refusal):
    path = write_record(tmp_path, leads={"V5": -STORED, "MLII": STORED}).with_suffix(".hea")
    whole = path.read_bytes()
    for length in range(1, whole.index(b"MLII") + 1):
        path.write_bytes(whole[:length])
        assert "rec.hea: " in refusal(tmp_path)


def test_without_a_length_in_the_header_the_beats_reveal_truncation(tmp_path, refusal):
    record = write_record(tmp_path)
    edit(tmp_path / "rec.hea", b"360 1000", b"360")
    assert_usual(record)
    (tmp_path / "rec.dat").write_bytes((tmp_path / "rec.dat").read_bytes()[:1000])
    assert "rec.dat: truncated" in refusal(record)


def test_an_edited_signal_loads_with_a_note(tmp_path):
    signal = write_record(tmp_path).with_suffix(".dat")
    signal.write_bytes(signal.read_bytes()[:-2] + b"\0\0")
    assert "rec.dat: checksum differs" in load(tmp_path).notes[0]


def test_an_unknown_sample_format_is_refused(tmp_path, refusal):
    write_record(tmp_path)
    edit(tmp_path / "rec.hea", b".dat 16", b".dat 99")
    assert "99" in refusal(tmp_path).replace(str(tmp_path), "")


def test_too_many_samples_are_refused(tmp_path, refusal, monkeypatch):
    monkeypatch.setattr("hfedsl.data.wfdb_records.MAX_SAMPLES", 1500)
    write_record(tmp_path, "a")
    write_record(tmp_path, "b")
    assert "b.hea: takes the data past 1,500 samples" in refusal(tmp_path)
