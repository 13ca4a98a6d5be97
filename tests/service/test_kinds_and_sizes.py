"""Studies beyond six ECG wearables in good order."""

import logging
import re

import httpx
import pytest
from deployment import PATIENCE_S, SEED, UNHURRIED, state_of, wait_for, wearers
from support import SMALL_COHORT

import hfedsl
from hfedsl.data import load
from hfedsl.gateway.head import HeadTrainer
from hfedsl.link.hardware import SOURCES
from hfedsl.link.wearable import Wearable
from hfedsl.service.coordinator import rounds
from hfedsl.service.coordinator.summing import Summing
from hfedsl.service.gateway import running
from hfedsl.service.gateway.training import Trainee
from hfedsl.study.wearables.bench import virtual_transport


def test_two_cohorts_take_turns_when_updates_are_large_and_give_the_dry_runs_model(
    deployment, monkeypatch, tmp_path
):
    data, play, at_once = "synthetic:65x0.5", Summing.play, [0]

    async def counting(self):
        at_once.append(at_once[-1] + 1)
        await play(self)
        at_once.append(at_once[-1] - 1)

    monkeypatch.setattr(Summing, "play", counting)
    monkeypatch.setattr(rounds, "ASKED_AT_ONCE_BYTES", 1 << 20)
    coordinator = deployment.coordinator(1)
    credentials = deployment.enroll([recording.wearer for recording in load(data).recordings])
    deployment.gateway(credentials, data=data, split="windows", seed=SEED)
    summary = coordinator.result(PATIENCE_S)
    assert (summary["updates"], at_once) == (65, [0, 1, 0, 1, 0])
    settings = {"training.rounds": 1} | UNHURRIED
    dry = hfedsl.train("ecg", data, tmp_path / "dry", split="windows", seed=SEED, settings=settings)
    assert summary["model_sha256"] == dry["model_sha256"]


@pytest.mark.parametrize("step", ["train", "mask", "reveal"])
def test_a_wearable_that_loses_power_holds_nobody_up_and_comes_back(deployment, monkeypatch, step):
    board, original, cuts = virtual_transport(), getattr(Trainee, step), []

    def after_a_power_cut(self, order):
        if self.gateway.wearable.channel.transport is board and order.round > 1 and not cuts:
            cuts.append(order.round)
            board.board.reset()
        return original(self, order)

    monkeypatch.setattr(Trainee, step, after_a_power_cut)
    deployment.endless()
    deployment.gateway(deployment.enroll(wearers()), wearables=[board], data=SMALL_COHORT)
    wait_for(lambda: cuts and len(deployment.lines()) >= cuts[0])
    assert deployment.lines()[cuts[0] - 1]["members"] >= 5
    deployment.wait_for_round(members=6)


def test_an_activity_study_needs_its_classes_and_takes_labels_from_the_page(
    deployment, monkeypatch, caplog
):
    with pytest.raises(hfedsl.HfedslError, match=r"data\.classes"):
        deployment.coordinator(1, recipe="activity")
    monkeypatch.setattr(running, "HeadTrainer", HeadTrainer)
    caplog.set_level(logging.INFO, "hfedsl")
    dataset = load("synthetic:5x3", "motion")
    classes = next(iter(dataset.classes.values()))
    deployment.coordinator(2, {"data.classes": classes, "schedule.first": 5}, recipe="activity")
    *fed, worn = deployment.enroll([*(one.wearer for one in dataset.recordings), "ana"])

    board, label, ranges = virtual_transport(), Wearable.label, []
    board.board.sensors.attach(SOURCES.index("motion"), 50_000, 32_000)
    monkeypatch.setattr(Wearable, "label", lambda *given: ranges.append(given[1:]) or label(*given))
    deployment.gateway([worn], wearables=[board], page_port=0)
    base, key = wait_for(lambda: re.search(r"page is at (\S+)#(\S+)", caplog.text)).groups()
    headers = {"Authorization": f"Bearer {key}"}
    with httpx.Client(base_url=base, headers=headers, trust_env=False, timeout=PATIENCE_S) as page:
        for name in (classes[1], None):
            page.post("api/label", json={"wearable": "ana", "label": name}).raise_for_status()
    wait_for(lambda: ranges and ranges[-1][0] is None)
    assert ranges[0][0] == 1 and ranges[0][1] <= ranges[-1][1]

    gateway = deployment.gateway(fed, data="synthetic:5x3", page_port=0)
    assert set(gateway.result(PATIENCE_S).values()) == {"finished"}
    wait_for(lambda: state_of(worn).release == 2)
