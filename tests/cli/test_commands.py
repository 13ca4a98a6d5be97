import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import pytest
from support import SMALL_COHORT

from hfedsl.cli.main import main
from hfedsl.link import channel
from hfedsl.link.key_ring import KeyRing
from hfedsl.link.provisioning import provisioning_record
from hfedsl.native import core

TRAIN = ["train", "ecg", "--data", SMALL_COHORT, "--out", "run", "--set", "training.rounds=3"]


@pytest.fixture
def hfedsl(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder, and gives its exit status and its output."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["hfedsl", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().out

    return call


@contextmanager
def serial_device(answer):
    """A pty with `answer`, a function from bytes to bytes, at its far end."""
    far, near = os.openpty()

    def serve():
        with suppress(OSError):
            while data := os.read(far, 65536):
                os.write(far, answer(data))

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield f"serial:{os.ttyname(near)}"
    finally:
        os.close(near)
        thread.join()
        os.close(far)


def imported_by(*arguments, folder=None):
    """The modules that a command has loaded by its end."""
    probe = (
        "import atexit, sys; from hfedsl.cli.main import main;"
        "atexit.register(lambda: print(*sys.modules)); main()"
    )
    output = subprocess.check_output([sys.executable, "-c", probe, *arguments], cwd=folder)
    return set(output.decode().splitlines()[-1].split())


def assert_refused(result, cause):
    status, _ = result
    assert status.startswith("hfedsl: ")
    assert cause in status
    assert "\n" not in status
    assert not os.path.lexists("run")


def test_the_commands_follow_one_another(hfedsl, tmp_path):
    assert json.loads(hfedsl("inspect", SMALL_COHORT, "--json")[1])["wearers"] == 8
    assert "synthetic-08" in hfedsl("inspect", SMALL_COHORT)[1]
    status, table = hfedsl(*TRAIN)
    assert (status, "Sensitivity" in table, "modelled" in table) == (0, True, True)
    assert hfedsl("evaluate", "run", "--data", "synthetic:2x1", "--out", "scores")[0] == 0
    assert "flatters" in hfedsl("evaluate", "run", "--data", SMALL_COHORT, "--out", "again")[1]
    assert hfedsl("export", "run")[1].split() == [
        f"run/export/{n}.tflite" for n in ("wearable", "model")
    ]
    assert (tmp_path / "scores" / "predictions.csv").exists()

    (tmp_path / "run" / "model.npz").write_bytes(b"PK\3\4 cut short")
    assert "model.npz is damaged" in hfedsl("export", "run", "--out", "again")[0]
    (tmp_path / "run" / "run.json").write_text('{"format": 99}')
    assert "newer hfedsl" in hfedsl("export", "run", "--out", "again")[0]


def test_the_demo_says_that_it_is_synthetic_and_keeps_earlier_runs(hfedsl, tmp_path):
    (tmp_path / "runs" / "demo").mkdir(parents=True)
    status, output = hfedsl("demo")
    assert (status, "synthetic" in output) == (0, True)
    assert json.loads((tmp_path / "runs/demo-2/metrics.json").read_text())["accuracy"] > 0.97


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--data", "absent"], "absent"),
        (["--data", "synthetic:1x1"], "leaves nothing to train on"),
        (["--data", "synthetic:4x1"], "privacy.min_group"),
        (["--split", "inter-patient"], "DS1 and DS2"),
        (["--split", "beats"], "--split takes"),
        (["--set", "training.round=3"], "unknown key training.round"),
        (["--set", "rounds"], "KEY=VALUE"),
        (["--set", "model.joint=[{dense=500}, {dense=16}]"], "too big for the wearable: it needs"),
        (
            ["--method", "fedavg", "--set", "model.head=[{dense=200}, {dense=200}]"],
            "too big for the wearable",
        ),
        (["--method", "fedavg", "--set", "model.head=[{dense=999}]"], "has 999 channels"),
        (["--wearable", "serial:absent"], "absent"),
        (["--wearable", "usb"], "renode:, serial:PORT"),
        (["--from", "."], "not a run folder"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(hfedsl, arguments, cause):
    assert_refused(hfedsl(*TRAIN, *arguments), cause)


def test_a_name_that_the_terminal_cannot_show_is_escaped(tmp_path):
    rows = "".join(f"{row / 50},0,0,1,Zoë\n" for row in range(100))
    (tmp_path / "a.csv").write_text(f"time,acc_x,acc_y,acc_z,wearer\n{rows}", "utf-8")
    command = [sys.executable, "-c", "from hfedsl.cli.main import main; main()", "inspect", "a.csv"]
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert rb"Zo\xeb" in subprocess.check_output(command, cwd=tmp_path, env=ascii_only)


def test_a_recipe_that_is_not_toml_gets_one_line(hfedsl, tmp_path):
    (tmp_path / "r.toml").write_bytes(b"\x89PNG")
    assert_refused(hfedsl("train", "r.toml", *TRAIN[2:]), "not TOML")


def test_a_silent_port_gets_one_line(hfedsl, monkeypatch):
    monkeypatch.setattr(channel, "FIRST_ANSWER_S", 1)
    with serial_device(lambda _: b"") as url:
        assert_refused(hfedsl(*TRAIN, "--wearable", url), f"{url} gave no answer")


def test_firmware_of_another_version_gets_one_line(hfedsl):
    reader = core.FrameReader()

    def answer(data):
        return b"".join(core.frame(bytes([77]) + packet[1:5]) for packet in reader.feed(data))

    with serial_device(answer) as url:
        assert_refused(hfedsl(*TRAIN, "--wearable", url), "firmware with protocol version 77")


def test_a_board_that_is_not_for_the_bench_is_left_alone(hfedsl):
    record = provisioning_record(bench=False)
    KeyRing().add("ordinary", record)
    with serial_device(core.VirtualBoard(record, bytes(1024)).feed) as url:
        assert_refused(hfedsl(*TRAIN, "--wearable", url), "not a bench wearable")


def test_help_imports_nothing_heavy():
    assert not imported_by("--help") & {"numpy", "pydantic", "rich.markdown"}


@pytest.mark.parametrize("command", ["inspect", "monitor --data", "evaluate --out new --data"])
def test_commands_that_train_no_head_leave_tensorflow_alone(command, tmp_path):
    run = ["pretrained"] * command.startswith("evaluate")
    modules = imported_by(*command.split(), "synthetic:1x1", *run, folder=tmp_path)
    assert "numpy" in modules
    assert "tensorflow" not in modules


def test_help_cuts_no_summary_short(hfedsl, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    _, summaries = hfedsl("--help")[1].split("Commands:")
    assert "...\n" not in summaries
