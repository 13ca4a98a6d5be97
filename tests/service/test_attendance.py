"""When the coordinator may take a study's recordings to be used up."""

import pytest

from hfedsl.coordinator.enrollment import Authority
from hfedsl.model.recipe_file import load_recipe
from hfedsl.service import wire
from hfedsl.service.coordinator.attendance import Attendance

REPORTS = {
    "spent": {"bench": True, "spent": True},
    "fed": {"bench": True},
    "worn": {"bench": False},
}


@pytest.mark.parametrize(
    ("members", "has_run_out"),
    [
        (["spent"] * 5, True),
        (["spent"] + ["fed"] * 4, True),
        (["spent"] + ["fed"] * 5, False),
        (["fed"] * 4, False),
        (["spent"] * 5 + ["worn"], False),
        (["spent"] * 5 + ["unheard"], False),
    ],
)
def test_only_a_bench_study_that_has_heard_from_all_runs_out(members, has_run_out):
    attendance = Attendance(load_recipe("ecg"), Authority())
    attendance.enroll({str(number): str(number) for number in range(len(members))})
    keys = {"wearable_key": bytes(32), "gateway_key": bytes(32)}
    resting = keys | {"state": "resting", "round": 1, "cohort": b"", "release": -1}
    for peer, kind in zip(attendance.peers.values(), members, strict=True):
        if kind in REPORTS:
            attendance.hear(peer, wire.Report(**resting, **REPORTS[kind]))
    assert attendance.has_run_out() == has_run_out
