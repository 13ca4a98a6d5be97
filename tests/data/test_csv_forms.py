"""Files as people save them give the clean file's result, or a message with the cause."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
from data.csv_samples import CHANNELS, loaded, motion, noted, ranges, two_wearers, written

from hfedsl.data import load

CLEAN = two_wearers()
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
HEAD, BODY = TEXT.split("\n", 1)


def stamped(spelling, start="2024-03-04 23:59:58"):
    stamps = pd.Timestamp(start) + pd.to_timedelta((CLEAN.time * 1000).round(), unit="ms")
    return CLEAN.assign(time=stamps.dt.strftime(spelling))


def scaled(columns, factor):
    return CLEAN.assign(**{name: CLEAN[name] * factor for name in columns})


def assert_clean(dataset):
    assert [(each.wearer, each.rate_hz) for each in dataset.recordings] == [("007", 50), ("7", 50)]
    for each in dataset.recordings:
        expected = CLEAN[CLEAN.wearer == each.wearer][list(CHANNELS)]
        np.testing.assert_allclose(each.samples, expected, atol=1e-6)
        assert (each.channels, ranges(each)) == (CHANNELS, [(0, 100, "walk"), (100, 200, "sit")])


SAME = {
    "clean": TEXT,
    "semicolons and decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "tabs": TEXT.replace(",", "\t"),
    "spaces": TEXT.replace(",", "  "),
    "padding": TEXT.replace(",", " , "),
    "all quoted": CLEAN.to_csv(index=False, quoting=1),
    "BOM and CRLF": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "title": 'Trial 5" of time, acc_x\n\nsep=,\n' + TEXT,
    "empty rows": TEXT.replace("\n", "\n\n,,,,,,,,\n"),
    "trailing semicolon": TEXT.replace("\n", ";\n"),
    "trailing comma and semicolon": f"{HEAD}\n" + BODY.replace("\n", ",;\n"),
    "trailing commas": f"{HEAD}\n" + BODY.replace("\n", ",,,\n"),
    "titles": f"Time (s),Acc X [g],ACC-Y,accZ,Gyro_X (rad/s),gyro_y,gyro_z,Wearer,LABEL\n{BODY}",
    "columns reordered, with an index": CLEAN[CLEAN.columns[::-1]].to_csv(),
    "minus signs": TEXT.replace("-", "\u2212"),
    "newest first": CLEAN[::-1],
    "shuffled": CLEAN.sample(frac=1, random_state=0),
    "sorted by label": CLEAN.sort_values("label", kind="stable"),
    "interleaved wearers": CLEAN.sort_values("time"),
    "epoch seconds": CLEAN.assign(time=CLEAN.time + 1.7e9),
    "ISO": stamped("%Y-%m-%dT%H:%M:%S.%f+01:00"),
    "month names": stamped("%d %b %Y %H:%M:%S,%f"),
    "twelve hours": stamped("%m/%d/%Y %I:%M:%S.%f %p", "2024-03-04 11:59:58"),
    "time of day, past midnight": stamped("%H:%M:%S.%f"),
    "minutes and seconds": stamped("%M:%S.%f", "2024-03-04 10:00:58"),
    "date apart": stamped("%H:%M:%S.%f").assign(date=stamped("%Y/%m/%d").time),
}


@pytest.mark.parametrize("form", SAME)
def test_a_form_reads_like_the_clean_file_without_a_note(tmp_path, form):
    dataset = loaded(tmp_path, SAME[form])
    assert_clean(dataset)
    assert dataset.notes == ()


NOTED = {
    "milliseconds": scaled(["time"], 1e3),
    "read as milliseconds": CLEAN.assign(time=[f"{each * 1e3:,.0f}" for each in CLEAN.time]),
    "nanoseconds": CLEAN.assign(time=(CLEAN.time * 1e9).round().astype(int) + 17 * 10**17),
    "m/s²": scaled(CHANNELS[:3], 9.80665),
    "as mg": scaled(CHANNELS[:3], 1000),
    "day/month": stamped("%d.%m.%Y %H:%M:%S.%f"),
    "month/day": stamped("%m/%d/%Y %H:%M:%S.%f"),
    "repeating a time: 400": CLEAN.loc[CLEAN.index.repeat(2)],
    "copies of others: 200": pd.concat([CLEAN, CLEAN]),
    "broken rows skipped: 1 (line 402": f"{TEXT}{HEAD}\n",
    "columns not used: battery": CLEAN.assign(battery="full,\nreally"),
    "from the column subject": CLEAN.rename(columns={"wearer": "subject"}),
    "Walk as walk": TEXT.replace("walk", "Walk ", 3),
    "walk. as walk": TEXT.replace("walk", "walk.", 3),
    "given the one above": CLEAN.assign(wearer=CLEAN.wearer.where(CLEAN.time == 0)),
}


@pytest.mark.parametrize("note", NOTED)
def test_what_takes_judgement_reads_like_the_clean_file_with_a_note(tmp_path, note):
    dataset = loaded(tmp_path, NOTED[note])
    assert_clean(dataset)
    assert noted(dataset, note), dataset.notes


@pytest.mark.parametrize(("unit", "g_per"), [("", 1), (" (m/s2)", 1 / 9.80665)])
def test_acceleration_without_gravity_is_given_some_along_z(tmp_path, unit, g_per):
    table = motion().assign(acc_x=motion().acc_x - 1)
    expected = table[list(CHANNELS)] + [0, 0, 1, 0, 0, 0]
    table[list(CHANNELS[:3])] /= g_per
    dataset = loaded(tmp_path, table.rename(columns={"acc_x": f"acc_x{unit}"}))
    np.testing.assert_allclose(dataset.recordings[0].samples, expected, atol=1e-5)
    assert noted(dataset, "1 g was added to acc_z")


def test_a_dead_accelerometer_is_given_no_gravity(tmp_path):
    (recording,) = loaded(tmp_path, motion().assign(acc_x=0, acc_y=0, acc_z=0)).recordings
    assert not recording.samples[:, :3].any()


def test_a_gyroscope_in_degrees_is_converted(tmp_path):
    dataset = loaded(tmp_path, scaled(CHANNELS[3:], 5 * 180 / np.pi))
    np.testing.assert_allclose(dataset.recordings[0].samples[:, 3], 5 * motion().gyro_x, atol=1e-5)
    assert noted(dataset, "degrees per second")


def test_a_wearers_lively_file_tells_the_gyroscopes_unit_in_a_quiet_one(tmp_path):
    own = CLEAN.wearer == "007"
    for name, factor, rows in (("run", 5 * 180 / np.pi, own), ("sit", 2, slice(None))):
        scaled(CHANNELS[3:], factor)[rows].to_csv(tmp_path / f"{name}.csv", index=False)
    peaks = {x.name: np.abs(x.samples[:, 3]).max() for x in load(tmp_path).recordings}
    clean = CLEAN.gyro_x.abs().groupby(CLEAN.wearer).max()
    assert peaks == pytest.approx(
        {
            "run/007": 5 * clean["007"],
            "sit/007": np.radians(2) * clean["007"],
            "sit/7": 2 * clean["7"],
        },
        rel=1e-4,
    )


def test_a_flaw_in_many_files_has_one_note_with_its_total(tmp_path):
    for count in (1, 2, 3):
        pd.concat([CLEAN, CLEAN[:count]]).sort_index().to_csv(
            tmp_path / f"{count}.csv", index=False
        )
    assert load(tmp_path).notes == ("1.csv, 2.csv, 3.csv: rows skipped for repeating a time: 6",)


REFUSED = {
    "the file is empty": "",
    "no rows of numbers": f"{HEAD}\n",
    "it has no such header": BODY,
    "no `time` column among: acc_x": CLEAN.drop(columns="time"),
    "no `acc_z` column": CLEAN.drop(columns="acc_z"),
    "no `gyro_y` column": CLEAN.drop(columns="gyro_y"),
    "two columns are named acc_x": TEXT.replace("gyro_x,gyro_y,gyro_z", "acc_x,a,b"),
    "it may count rows": CLEAN.assign(time=CLEAN.index),
    "gives 2 Hz; motion is read from 8": scaled(["time"], 25),
    "was the time column rounded?": CLEAN.assign(time=1.7e12),
    "line 2 has 'noon' under time": CLEAN.assign(time="noon"),
    "line 2 has 'high' under acc_y": CLEAN.assign(acc_y="high"),
    "is a decimal comma also the separator?": TEXT.replace(".", ","),
    "quotation mark is never closed": TEXT.replace("sit", '"sit', 1),
    "not gravity in g": scaled(CHANNELS[:3], 16384),
    "different devices": CLEAN.sort_values("time", kind="stable").drop(columns="wearer"),
    "more than 250 different labels": CLEAN.assign(label=CLEAN.index),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_file_that_cannot_be_read_rightly_is_refused_with_its_cause(tmp_path, refusal, cause):
    message = refusal(written(tmp_path, REFUSED[cause]))
    assert cause in message
    assert "data.csv" in message


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings_are_refused_with_the_remedy(tmp_path, refusal, encoding):
    (tmp_path / "data.csv").write_text(TEXT.replace("007", "Zoë"), encoding=encoding)
    assert 'save it as "CSV UTF-8"' in refusal(tmp_path / "data.csv")


@pytest.mark.parametrize("limit", ["csv_files.MAX_TABLE_BYTES", "csv_recordings.MAX_SAMPLES"])
def test_a_file_past_a_limit_is_refused(tmp_path, refusal, monkeypatch, limit):
    monkeypatch.setattr(f"hfedsl.data.{limit}", 2000)
    assert "2,000" in refusal(written(tmp_path, TEXT))


@pytest.mark.parametrize("table", [CLEAN.assign(remark="a\nb"), SAME["ISO"]])
def test_the_size_of_blocks_changes_nothing(tmp_path, monkeypatch, table):
    monkeypatch.setattr("hfedsl.data.csv_table._BLOCK_CHARACTERS", 3001)
    assert_clean(loaded(tmp_path, table))


@pytest.mark.parametrize("form", ["clean", "ISO"])
def test_blocks_of_blank_or_cut_off_lines_change_nothing(tmp_path, monkeypatch, form):
    monkeypatch.setattr("hfedsl.data.csv_table._BLOCK_CHARACTERS", 3001)
    text = written(tmp_path, SAME[form]).read_text()
    assert_clean(loaded(tmp_path, text + "\n" * 7000 + "2024-03"))


def test_broken_rows_are_counted_and_bridged(tmp_path):
    lines = motion().to_csv(index=False).splitlines()
    lines[20] = re.sub(",.*?,", ",,", lines[20], count=1)
    lines[40] = re.sub(",.*?,", ",#REF!,", lines[40], count=1)
    lines[60] = lines[60].replace(",", ",5,", 1)
    dataset = loaded(tmp_path, "\n".join(lines)[:-1])
    np.testing.assert_allclose(dataset.recordings[0].samples, motion()[list(CHANNELS)], atol=0.01)
    assert dataset.classes == {"activity": ("sit", "walk")}  # and no "si"
    assert noted(dataset, "broken rows skipped: 2 (line 41 has '#REF!' under acc_x)")
    assert noted(dataset, "rows with an empty field: 1")


@pytest.mark.parametrize("word", ["", "None", "null", "NaN", "n/a", "unlabeled", "-", "0", "-1"])
def test_a_label_that_means_none_is_no_class(tmp_path, word):
    dataset = loaded(tmp_path, TEXT.replace("walk", word))
    assert ranges(dataset.recordings[0]) == [(100, 200, "sit")]


def test_numbers_are_labels_and_zero_is_one_of_them(tmp_path):
    dataset = loaded(tmp_path, TEXT.replace("walk", "0").replace("sit", "1.0"))
    assert dataset.classes == {"activity": ("0", "1")}
    assert noted(dataset, "label 0 is a class")


def test_further_label_columns_are_tasks_that_a_wearer_may_lack(tmp_path):
    dataset = loaded(tmp_path, CLEAN.assign(label_placement=["wrist"] * 200 + [""] * 200))
    assert dataset.classes == {"activity": ("sit", "walk"), "placement": ("wrist",)}
    assert [ranges(each, "placement") for each in dataset.recordings] == [[(0, 200, "wrist")], []]


def test_a_wearer_with_empty_gyroscope_columns_has_no_gyroscope(tmp_path):
    table = CLEAN.copy()
    table.loc[table.wearer == "7", list(CHANNELS[3:])] = np.nan
    first, second = loaded(tmp_path, table).recordings
    assert (first.channels, second.channels) == (CHANNELS, CHANNELS[:3])
    assert np.isfinite(second.samples).all()


def test_files_name_their_wearers_and_the_rest_of_a_zip_is_passed_over(tmp_path):
    folder = tmp_path / "set" / "export"
    for name, phase in (("007.CSV", 0), ("007 - Copy.csv", 0), ("7.txt", 2)):
        written(folder, motion(phase=phase).drop(columns="wearer"), name)
    for name in ("._007.csv", "007.csv.bak", "__MACOSX/a.csv", "people.csv", "README.txt"):
        written(folder, "wearer,age\n7,30\n", name)
    dataset = load(shutil.make_archive(str(tmp_path / "set"), "zip", folder.parent))
    assert_clean(dataset)
    assert [note.split(":")[0] for note in dataset.notes] == [
        "people.csv",
        "007 - Copy.csv",
        "skipped files that are not recordings",
    ]
