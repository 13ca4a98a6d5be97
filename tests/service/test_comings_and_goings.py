"""Gateways and wearers who join late, fall silent, rest and withdraw."""

import asyncio
import logging
import re
import threading

import httpx
import numpy as np
import pandas as pd
import pytest
from deployment import (
    AS_IN_A_DRY_RUN,
    PATIENCE_S,
    has_model,
    state_of,
    take_a_breath,
    wait_for,
    wearers,
)
from support import SMALL_COHORT

import hfedsl
from hfedsl import HfedslError
from hfedsl.coordinator.lobby import Lobby
from hfedsl.data import load
from hfedsl.link.hardware import SOURCES
from hfedsl.link.lockstep import run
from hfedsl.link.provisioning import provisioning_record
from hfedsl.link.virtual import VirtualTransport
from hfedsl.link.wearable import Wearable
from hfedsl.service.coordinator.attendance import Attendance
from hfedsl.service.coordinator.study import Study
from hfedsl.service.coordinator.summing import Summing
from hfedsl.service.credential import Credential
from hfedsl.service.gateway.state import State
from hfedsl.service.gateway.uplink import Uplink
from hfedsl.study.output.run_folder import RunFolder
from hfedsl.study.wearables.bench import samples_of, virtual_transport

FEW_RELEASES = {"privacy.max_releases": 2, "training.local_epochs": 1}
HURRIED = {"schedule.deadline_s": 1, "schedule.reply_s": 1}


def labelled_on(transport):
    return run(Wearable(transport).status()).labelled


def test_wearers_join_and_withdraw_in_mid_study(deployment):
    deployment.endless(HURRIED)
    deployment.gateway(deployment.enroll(wearers()[:5]))
    deployment.wait_for_round(members=5)

    # Withdrawn by the operator while the gateway runs.
    (late,), board = deployment.enroll(wearers()[5:]), virtual_transport()
    copy = late.read_bytes()
    gateway = deployment.gateway([late], wearables=[board], data=SMALL_COHORT)
    deployment.wait_for_round(members=6)
    with pytest.raises(HfedslError, match="using"):
        hfedsl.withdraw(late)
    hfedsl.withdraw(deployment.study, wearers()[5:])
    assert gateway.result(PATIENCE_S) == {wearers()[5]: "withdrawn"}
    assert labelled_on(board) == 0
    assert not [path for path in deployment.homes.iterdir() if wearers()[5] in path.name]
    deployment.wait_for_round(members=5)
    wait_for(lambda: Study(deployment.study).members()[5].wearer == "")

    # A copy of the credential is worth nothing.
    late.write_bytes(copy)
    try:
        outcome = deployment.gateway([late]).result(PATIENCE_S)
    except HfedslError as error:
        assert "refuses the credential" in str(error)
        hfedsl.withdraw(late)
    else:  # the broker had yet to reread its files
        assert outcome == {wearers()[5]: "withdrawn"}

    # Enrolled anew, and withdrawn at home.
    (again,) = deployment.enroll(wearers()[5:])
    gateway = deployment.gateway([again], wearables=[board], data=SMALL_COHORT)
    deployment.wait_for_round(members=6)
    gateway.stop()
    assert labelled_on(board) > 0
    hfedsl.withdraw(again, wearable=board)
    assert (labelled_on(board), again.exists()) == (0, False)
    wait_for(lambda: Study(deployment.study).members()[6].locked_out)


@pytest.mark.parametrize("silent_from", ["report", "masked", "revealed"])
def test_a_gateway_that_falls_silent_with_its_connection_open_stalls_nothing(
    deployment, monkeypatch, silent_from
):
    send, silent = Uplink.send, []

    async def sending(self, answer):
        has_had_a_full_round = any(line["members"] == 6 for line in deployment.lines())
        if not silent and answer.kind == silent_from and has_had_a_full_round:
            silent.append(self)
        if self not in silent:
            await send(self, answer)

    monkeypatch.setattr(Uplink, "send", sending)
    deployment.endless(HURRIED)
    deployment.gateway(deployment.enroll(wearers()))
    wait_for(lambda: silent)
    for _ in range(3):
        deployment.wait_for_round(members=5, lost_updates=0)


def test_asynchronous_rounds_go_on_without_those_who_never_come(deployment):
    """Deadlines are 3,000 s, so no round may wait for one."""
    coordinator = deployment.coordinator(4, {"schedule.first": 5})
    deployment.gateway(deployment.enroll([*wearers(), "away", "abroad"])[:6])
    wait_for(lambda: [line for line in deployment.lines() if line["step"] == 4])
    coordinator.stop()
    assert {line["members"] for line in deployment.lines()} - {0} <= {5, 6}


def test_rounds_go_on_while_a_slow_group_is_out_and_its_sum_counts_once(deployment, monkeypatch):
    replied, play = Lobby.replied, Summing.play
    out, come_back = threading.Event(), threading.Event()

    async def held_up(summing):
        if summing.group_sum.group.members == 0b11 and not out.is_set():
            out.set()
            await asyncio.to_thread(come_back.wait, 600)
        await play(summing)

    monkeypatch.setattr(Summing, "play", held_up)
    monkeypatch.setattr(
        Lobby, "replied", lambda at, m, _: replied(at, m, 900 if m.slot < 2 else 99)
    )
    deployment.endless({"schedule.first": 4, "privacy.min_group": 2})
    deployment.gateway(deployment.enroll(wearers()))
    try:
        wait_for(out.is_set)
        before = len(deployment.lines())
        wait_for(lambda: len(deployment.lines()) >= before + 3)
        assert [line["members"] for line in deployment.lines()[-2:]] == [4, 4]
    finally:
        come_back.set()
    deployment.wait_for_round(groups=2, members=6)
    assert {line["lost_updates"] for line in deployment.lines()} == {0}


def test_the_coordinator_says_why_no_group_forms_but_not_why_a_wearable_rests(deployment, caplog):
    flat = virtual_transport()
    flat.board.sensors.battery_millivolts = 3300
    caplog.set_level(logging.INFO, "hfedsl")
    deployment.endless(HURRIED)
    deployment.gateway(deployment.enroll(wearers())[:5], wearables=[flat], data=SMALL_COHORT)
    deployment.wait_for_round(
        reason="4 wearables were ready, and a group needs 5 (privacy.min_group). "
        "Enrolled: 6, not answering: 1, resting: 1"
    )
    assert f"{wearers()[0]}: resting: its battery is at" in caplog.text
    assert not any(line["members"] for line in deployment.lines())


def test_a_model_that_is_worse_on_the_reference_reaches_no_wearable_and_no_file(deployment):
    settings = {"training.rate": 5, "adaptation.checks": 2}
    options = {"from_run": "pretrained", "reference": "synthetic:3x2"}
    coordinator = deployment.coordinator(2, settings, **options)
    deployment.gateway(deployment.enroll(wearers()))
    summary = coordinator.result(PATIENCE_S)
    assert [check["released"] for check in summary["checks"]] == [True, False, False]
    start, kept = RunFolder("pretrained").models()[""], RunFolder(deployment.study).models()[""]
    assert np.array_equal(start, kept)


def test_ordinary_wearables_sense_label_alert_and_train_and_the_page_shows_it(deployment, caplog):
    caplog.set_level(logging.INFO, "hfedsl")
    options = {"from_run": "pretrained", "reference": "synthetic:3x2"}
    deployment.coordinator(1000, HURRIED, progress=take_a_breath, **options)
    *credentials, on_the_bench = deployment.enroll(wearers())
    study_key, boards = Credential.read(on_the_bench).study_key, []
    for number in range(5):
        record = provisioning_record(bench=False, authority=study_key)
        boards.append(VirtualTransport(record, bytes([number]) * 4096))
        boards[-1].board.sensors.attach(SOURCES.index("ecg"), 250_000, 32_000)

    # Each gets its model and starts its sensor, is worn away from home, and comes back.
    gateway = deployment.gateway(credentials, wearables=boards)
    wait_for(lambda: all(has_model(path) for path in credentials))
    gateway.stop()
    for board, recording in zip(boards, load(SMALL_COHORT).recordings, strict=False):
        samples = samples_of(recording)
        for second in np.concatenate([samples, samples[::2]]).reshape(-1, 250):  # then racing
            board.board.sensors.feed(second.tobytes())
            board.board.work()
    caplog.clear()
    deployment.gateway(credentials, wearables=boards, page_port=0)
    deployment.gateway([on_the_bench], **AS_IN_A_DRY_RUN)
    deployment.wait_for_round(members=5, groups=1)

    base, key = re.search(r"page is at (\S+)#(\S+)", caplog.text).groups()
    headers = {"Authorization": f"Bearer {key}"}
    with httpx.Client(base_url=base, headers=headers, trust_env=False, timeout=PATIENCE_S) as page:
        shown = page.get("api/wearables").json()
        assert [(one["bench"], one["connected"]) for one in shown] == [(False, True)] * 5
        assert all(one["released"]["masked_updates"] for one in shown)
        assert any(one["alerts"] for one in shown)
        page.post("api/pause", json={"wearable": wearers()[0], "paused": True}).raise_for_status()
    assert state_of(credentials[0]).paused
    wait_for(lambda: "in groups apart: 1" in deployment.lines()[-1]["reason"])
    assert max(line["members"] for line in deployment.lines()) == 5


def test_a_credential_neither_serves_nor_erases_another_wearers_board(deployment):
    deployment.coordinator(1000)
    (path,) = deployment.enroll(["ana"])
    records = [provisioning_record(bench=False) for _ in range(2)]
    own, other = (VirtualTransport(record, bytes(4096)) for record in records)
    for board in own, other:
        board.board.sensors.attach(SOURCES.index("ecg"), 250_000, 32_000)
    state = path.with_name(f"{path.name}.state")
    gateway = deployment.gateway([path], wearables=[own])
    wait_for(lambda: state.exists() and State.read(state).own_key)
    gateway.stop()
    other.name, first_key = "serial:moved", State.read(state).own_key
    with pytest.raises(hfedsl.HfedslError, match="not the wearable of 'ana'"):
        hfedsl.run_gateway([path], wearables=[other])
    gateway = deployment.gateway([path], wearables=[other], new_wearables=True)
    wait_for(lambda: State.read(state).own_key not in (b"", first_key))
    gateway.stop()
    with pytest.raises(hfedsl.HfedslError, match=r"yet to be erased.* not the wearable of 'ana'"):
        hfedsl.withdraw(path, wearable=own)


def test_a_study_on_recordings_ends_when_their_releases_have_run_out(deployment):
    coordinator = deployment.coordinator(1000, FEW_RELEASES)
    gateway = deployment.gateway(deployment.enroll(wearers()))
    summary = coordinator.result(PATIENCE_S)
    assert summary["rounds"] == FEW_RELEASES["privacy.max_releases"]
    assert summary["model_sha256"] == deployment.lines()[-1]["model_sha256"]
    assert set(gateway.result(PATIENCE_S).values()) == {"finished"}


def test_a_worn_wearable_never_reports_that_it_is_spent(deployment, monkeypatch):
    reports = []
    monkeypatch.setattr(Attendance, "hear", lambda _, _peer, report: reports.append(report))
    monkeypatch.setattr("hfedsl.service.gateway.training.Trainee.is_spent", True)
    deployment.coordinator(1000)
    board = VirtualTransport(provisioning_record(bench=False), bytes(4096))
    board.board.sensors.attach(SOURCES.index("ecg"), 250_000, 32_000)
    deployment.gateway(deployment.enroll(["ana"]), wearables=[board])
    assert not wait_for(lambda: reports)[0].spent


def test_a_restarted_gateway_whose_stores_wait_for_model_labels_does_not_end_the_study(
    deployment, tmp_path
):
    (data := tmp_path / "unlabelled").mkdir()
    for recording in load(SMALL_COHORT).recordings:
        times_s = np.arange(len(recording.signal_mv)) / recording.rate_hz
        table = pd.DataFrame({"time": times_s, "ecg": recording.signal_mv})
        table.to_csv(data / f"{recording.wearer}.csv", index=False)
    coordinator = deployment.endless(from_run="pretrained", reference="synthetic:3x2")
    credentials = deployment.enroll(wearers())
    for _ in range(2):
        gateway = deployment.gateway(credentials, data=data)
        goal = len(deployment.lines()) + 3
        wait_for(lambda goal=goal: coordinator.done() or len(deployment.lines()) >= goal)
        assert not coordinator.done()
        gateway.stop()


def test_a_study_in_which_someone_has_yet_to_connect_goes_on_and_says_how_to_finish_it(
    deployment, caplog
):
    coordinator = deployment.coordinator(1000, FEW_RELEASES | {"schedule.deadline_s": 1})
    gateway = deployment.gateway(deployment.enroll([*wearers(), "ana"])[:-1])
    wait_for(lambda: re.search(r"resting: [2-6]\. .*releases.* with --finish", caplog.text))
    coordinator.stop()
    hfedsl.withdraw(deployment.study, ["ana"])  # or the last model would wait reply_s for her
    summary = deployment.coordinator(1000, FEW_RELEASES, finish=True).result(PATIENCE_S)
    assert summary["rounds"] == max(line["step"] for line in deployment.lines())
    assert summary["model_sha256"] == deployment.lines()[-1]["model_sha256"]
    assert set(gateway.result(PATIENCE_S).values()) == {"finished"}
