import json

import pytest

from hfedsl.data import load, summarize


@pytest.fixture(scope="module")
def summary(mitdb):
    return json.loads(json.dumps(summarize(load(mitdb))))


def test_class_counts_are_the_published_ones(summary):
    assert summary["labels"] == {"N": 90_631, "S": 2_781, "V": 7_236, "F": 803, "Q": 8_043}
    assert (summary["beats"], summary["unlabelled"]) == (109_494, 0)


def test_records_201_and_202_are_two_wearers_and_one_person(summary):
    person = {row["wearer"]: row["person"] for row in summary["recordings"]}
    assert person["201"] == person["202"]
    assert (summary["wearers"], summary["people"]) == (48, 47)


def test_only_records_102_and_104_lack_mlii(summary):
    channels = {row["name"]: row["channel"] for row in summary["recordings"]}
    assert {n: c for n, c in channels.items() if c != "MLII"} == {"102": "V5", "104": "V5"}
    assert "102, 104: no lead MLII or II, using V5" in summary["notes"]
    assert not any("checksum" in note for note in summary["notes"])


def test_record_114_is_read_from_its_second_lead(mitdb):
    (recording,) = load(mitdb / "114").recordings
    assert (recording.rate_hz, recording.signal_mv.size) == (360, 650_000)
    assert recording.signal_mv[0] == pytest.approx((1027 - 1024) / 200)
