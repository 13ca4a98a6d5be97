"""Any party may be killed at any step of a round."""

import os
import signal
import subprocess
from collections import defaultdict

import pytest
from deployment import AS_IN_A_DRY_RUN, PATIENCE_S, free_port, state_of, wait_for, wearers

from hfedsl.service import wire
from hfedsl.service.gateway.training import Trainee
from hfedsl.service.gateway.uplink import Uplink
from hfedsl.toolchain.programs import require

SEND = "service.coordinator.switchboard.Switchboard.send"
HEAR = "service.coordinator.summing.Summing.hear"
COORDINATOR_STEPS = [
    (SEND, "train", 10),  # some have the second round's model
    (SEND, "mask", 4),
    (HEAR, "masked", 4),
    (SEND, "reveal", 4),
    (HEAR, "revealed", 4),
    ("study.output.run_folder.RunFolder.save_checkpoint", None, 2),  # logged, not committed
    ("study.output.run_folder.RunFolder.save_models", None, 2),  # it is committed
    (SEND, "release", 2),
]
GATEWAY_STEPS = [
    ("gateway.head.HeadTrainer.step", None, 2),
    ("service.gateway.uplink.Uplink.send", "masked", 1),
    ("service.gateway.uplink.Uplink.send", "revealed", 1),
]


def masked_updates(credentials):
    return sum(state_of(path).training["sums_entered"] for path in credentials)


def steps_of(lines):
    return [line["step"] for line in lines if line["members"]]


def test_a_coordinator_killed_at_each_step_loses_no_model_and_repeats_no_update(
    deployment, monkeypatch
):
    published, train = defaultdict(set), Trainee.train

    def noting(self, order):
        assert order.step >= max(published, default=0) - 1  # the others may be a round ahead
        published[order.step].add(order.wearable_weights + order.head_parameters)
        return train(self, order)

    monkeypatch.setattr(Trainee, "train", noting)
    options, gateway = deployment.options(6, {"adaptation.checks": 2}), None
    for step in [*COORDINATOR_STEPS, None]:
        process = deployment.process(
            "run_coordinator", "ecg", deployment.study, dies_at=step, **options
        )
        if gateway is None:
            gateway = deployment.gateway(credentials := deployment.enroll(wearers()))
        process.join(PATIENCE_S)
        assert process.exitcode == (-signal.SIGKILL if step else 0), step

    assert set(gateway.result(PATIENCE_S).values()) == {"finished"}
    lines = deployment.lines()
    assert [len(published[step]) for step in range(6)] == [1] * 6
    assert steps_of(lines) == [1, 2, 3, 4, 5, 6]
    assert [line["round"] for line in lines] == list(range(1, len(lines) + 1))
    assert sum(line["reason"] == "the coordinator stopped" for line in lines) == 8
    # At least three rounds were cut after all six had masked, and those updates are in no sum.
    assert sum(line["members"] for line in lines) == 36 <= masked_updates(credentials) - 3 * 6


def test_a_gateway_killed_at_each_step_comes_back_and_the_others_go_on(deployment):
    deployment.endless({"schedule.reply_s": 1, "schedule.deadline_s": 1})
    *others, own = deployment.enroll(wearers())
    deployment.gateway(others)
    sessions = [0]
    for step in GATEWAY_STEPS:
        process = deployment.process("run_gateway", [own], dies_at=step, **AS_IN_A_DRY_RUN)
        process.join(PATIENCE_S)
        assert process.exitcode == -signal.SIGKILL
        deployment.wait_for_round(members=5)
        sessions.append(state_of(own).training.get("last_session", 0))
    assert sessions[1] < sessions[2] < sessions[3]
    deployment.process("run_gateway", [own], **AS_IN_A_DRY_RUN)
    deployment.wait_for_round(members=6)
    lines = deployment.lines()
    assert steps_of(lines) == list(range(1, len(steps_of(lines)) + 1))
    assert sum(line["members"] for line in lines) <= masked_updates([*others, own])
    # Masks that failed to cancel would leave noise, and so a loss at either end of its range.
    assert all(line["loss"] < 4 for line in lines if line["members"])


@pytest.fixture
def at_each_step(monkeypatch):
    """Calls a function as a gateway is about to report an update, send it, and send its seeds."""

    def arrange(function):
        send, waiting = Uplink.send, ["ready", "masked", "revealed"]

        async def sending(self, answer):
            kind = answer.state if isinstance(answer, wire.Report) else answer.kind
            if waiting and kind == waiting[0] and answer.round > 3 - len(waiting):
                waiting.pop(0)
                function()
            await send(self, answer)

        monkeypatch.setattr(Uplink, "send", sending)
        return waiting

    return arrange


def test_a_broker_killed_at_each_step_changes_no_bit_of_the_model(
    deployment, dry_run, at_each_step
):
    killed = set()

    def kill():
        killed.add(pid := int((deployment.study / "broker" / "server.pid").read_text()))
        os.kill(pid, signal.SIGKILL)

    at_each_step(kill)
    coordinator = deployment.coordinator(6)
    deployment.gateway(deployment.enroll(wearers()))
    summary = coordinator.result(PATIENCE_S)
    assert len(killed) == 3
    assert (summary["model_sha256"], summary["lost_updates"]) == (dry_run["model_sha256"], 0)


def test_any_node_of_three_may_be_killed_and_the_model_is_the_same(
    deployment, dry_run, at_each_step
):
    ports, routes = [free_port() for _ in range(3)], [free_port() for _ in range(3)]
    coordinator = deployment.coordinator(6, nats=[f"tls://127.0.0.1:{port}" for port in ports])
    folder = deployment.study / "broker"
    wait_for((folder / "study.conf").exists)

    def start(node):
        command = [require("nats-server"), "--config", "study.conf", "--addr", "127.0.0.1"]
        command += ["--port", str(ports[node]), "--cluster_name", "three"]
        command += ["--cluster", f"nats://127.0.0.1:{routes[node]}", "--routes"]
        command.append(",".join(f"nats://127.0.0.1:{port}" for port in routes))
        return subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)

    nodes, down = [start(node) for node in range(3)], []

    def kill_the_next():
        if down:
            nodes[down[-1]] = start(down[-1])
        down.append(len(down))
        nodes[down[-1]].kill()
        nodes[down[-1]].wait()

    try:
        at_each_step(kill_the_next)
        deployment.gateway(deployment.enroll(wearers()))
        summary = coordinator.result(PATIENCE_S)
    finally:
        for node in nodes:
            node.kill()
            node.wait()
    assert down == [0, 1, 2]
    assert (summary["model_sha256"], summary["lost_updates"]) == (dry_run["model_sha256"], 0)
