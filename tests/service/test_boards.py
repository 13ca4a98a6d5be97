"""A study with one board on a serial port and one over Bluetooth, both behind the link's cipher."""

import asyncio
from contextlib import closing

import numpy as np
import pytest
from bleak_on_bumble import Air, on_loop
from bumble import gatt
from bumble.core import UUID, AdvertisingData
from deployment import PATIENCE_S, SEED, has_model, state_of, take_a_breath, wait_for, wearers
from desk import Board, labelled_windows
from support import SMALL_COHORT
from typer.testing import CliRunner

import hfedsl
from hfedsl.cli.services import app
from hfedsl.data import load
from hfedsl.link import ble
from hfedsl.link.hardware import SOURCES
from hfedsl.link.key_ring import KeyRing
from hfedsl.link.provisioning import provisioning_record
from hfedsl.native import core
from hfedsl.service.credential import Credential
from hfedsl.study.wearables.bench import samples_of, seeded_entropy

NAME, PACKET_BYTES = "hfedsl-00BEEF", 244
ANY_LINK = {"selection.min_link": 0}  # on a busy computer, late answers pass for lost ones


class Radio:
    """Carries a virtual wearable's bytes as the firmware's service does."""

    def __init__(self, air, wearable):
        self._air, self._wearable, self._writes = air, wearable, asyncio.Queue()
        properties = gatt.Characteristic.Properties
        requests = gatt.Characteristic(
            ble.REQUESTS, properties.WRITE_WITHOUT_RESPONSE, "WRITEABLE", b""
        )
        self._replies = gatt.Characteristic(ble.REPLIES, properties.NOTIFY, "READABLE", b"")
        requests.on("write", lambda _, data: self._writes.put_nowait(data))
        self._device = device = on_loop(air.new_device())
        device.add_service(gatt.Service(ble.SERVICE, [requests, self._replies]))
        device.advertising_data = bytes(AdvertisingData([(0x07, bytes(UUID(ble.SERVICE)))]))
        device.scan_response_data = bytes(AdvertisingData([(0x09, NAME.encode())]))
        every_ms = {"advertising_interval_min": 20, "advertising_interval_max": 20}
        on_loop(device.start_advertising(auto_restart=True, **every_ms))
        self._answering = asyncio.run_coroutine_threadsafe(self._answer(), ble.event_loop())

    async def _answer(self):
        while True:
            reply = self._wearable.feed(await self._writes.get())
            for start in range(0, len(reply), PACKET_BYTES):
                packet = reply[start : start + PACKET_BYTES]
                await self._device.notify_subscribers(self._replies, packet)

    def drop_link(self):
        (connection,) = self._device.connections.values()
        on_loop(connection.disconnect())

    def close(self):
        self._answering.cancel()
        on_loop(self._air.close())


class Boards:
    def __init__(self, folder, air, **settings):
        self.wearables = []
        for place in range(2):
            KeyRing().add(f"board-{place}", record := provisioning_record(**settings))
            self.wearables.append(core.VirtualBoard(record, seeded_entropy(SEED, place)))
            self.wearables[-1].sensors.attach(SOURCES.index("ecg"), 250_000, 32_000)
        self._cabled, self.radio = Board(folder, "dk", 0), Radio(air, self.wearables[1])
        self._cabled.wearable, self._cabled.running = self.wearables[0], True
        self.urls = [f"serial:{self._cabled.device}", f"ble:{NAME}"]

    def close(self):
        self._cabled.unplug()
        self.radio.close()


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    monkeypatch.setenv("HFEDSL_KEYS", str(tmp_path / "keys"))
    return lambda **settings: closing(Boards(tmp_path, Air(monkeypatch), **settings))


def test_bench_boards_give_the_dry_runs_model_though_a_link_drops(deployment, plug_in, dry_run):
    def between_rounds(_stage, done, _total):
        if done == 2:
            boards.radio.drop_link()

    with plug_in(bench=True) as boards:
        coordinator = deployment.coordinator(6, ANY_LINK, progress=between_rounds)
        words = ["gateway", *deployment.enroll(wearers()), "--no-page"]
        words += [f"--wearable={url}" for url in boards.urls]
        words += ["--data", SMALL_COHORT, "--split", "wearers", "--seed", SEED]
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    summary = coordinator.result(PATIENCE_S)
    assert (summary["updates"], summary["model_sha256"]) == (36, dry_run["model_sha256"])


def test_worn_boards_alert_train_and_are_erased_at_withdrawal(deployment, plug_in):
    options = {"from_run": "pretrained", "reference": "synthetic:3x2", "progress": take_a_breath}
    deployment.coordinator(
        1000, ANY_LINK | {"privacy.min_group": 2, "schedule.deadline_s": 1}, **options
    )
    ana, ben = credentials = deployment.enroll(["ana", "ben"])
    with plug_in(bench=False, authority=Credential.read(ana).study_key, min_group=2) as boards:
        gateway = deployment.gateway(credentials, wearables=boards.urls)
        wait_for(lambda: all(map(has_model, credentials)))
        gateway.stop()
        samples = samples_of(load(SMALL_COHORT).recordings[0])
        for wearable in boards.wearables:
            for second in np.concatenate([samples, samples[::2]]).reshape(-1, 250):  # then racing
                wearable.sensors.feed(second.tobytes())
                wearable.work()

        gateway = deployment.gateway(credentials, wearables=[])  # it remembers their addresses
        deployment.wait_for_round(members=2)
        assert all(state_of(path).alerts for path in credentials)
        hfedsl.withdraw(deployment.study, ["ben"])
        wait_for(lambda: not ben.exists())
        gateway.stop()
        assert labelled_windows(boards.urls[0]) > labelled_windows(boards.urls[1]) == 0
        hfedsl.withdraw(ana)
        assert labelled_windows(boards.urls[0]) == 0
