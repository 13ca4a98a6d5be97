"""A wearable at the end of a line gives the model that a virtual one gives."""

import numpy as np
import pytest
from support import SMALL_COHORT

import hfedsl
from hfedsl.link import channel
from hfedsl.study.wearables import bench


class LossyLine:
    """Drops and damages bytes between two unchanged ends."""

    def __init__(self, transport):
        self.transport, self.name, self.close = transport, transport.name, transport.close
        self.link_key = transport.link_key
        self.random = np.random.default_rng(0)
        self.faults = {"to": 0, "from": 0}

    def write(self, data):
        self.transport.write(self.spoil(data, "to"))

    def read(self, timeout_s):
        return self.spoil(self.transport.read(timeout_s), "from")

    def spoil(self, data, direction):
        spoiled = bytearray(data)
        for at in np.flatnonzero(self.random.random(len(data)) < 1e-4)[::-1]:
            spoiled[at : at + 1] = self.random.bytes(self.random.integers(2))
            self.faults[direction] += 1
        return bytes(spoiled)


@pytest.mark.parametrize(
    ("url", "recipe", "method", "lossy"),
    [
        ("virtual:", "ecg", "hfedsl", True),
        ("renode:", "ecg", "hfedsl", False),
        ("renode:", "ecg", "hfedsl", True),
        ("renode:", "ecg-paper", "fedavg", False),
        ("renode:", "ecg-paper", "hfedsl", False),
    ],
)
def test_the_model_is_that_of_the_all_virtual_run(
    tmp_path, monkeypatch, url, recipe, method, lossy
):
    def train(name, **options):
        settings = (
            {"training.rounds": 8}
            if recipe == "ecg"
            else {"training.rounds": 2, "training.local_epochs": 1}
        )
        options |= {"split": "windows", "method": method, "settings": settings, "seed": 4}
        return hfedsl.train(recipe, SMALL_COHORT, tmp_path / name, **options)

    virtual, lines, open_transport = train("virtual"), [], bench.open_transport
    if lossy:
        monkeypatch.setattr(channel, "FIRST_RETRY_S", 0.05)
        monkeypatch.setattr(
            bench,
            "open_transport",
            lambda *how: lines.append(LossyLine(open_transport(*how))) or lines[0],
        )
    assert train("device", wearables=[url])["model_sha256"] == virtual["model_sha256"]
    predictions = [
        (tmp_path / name / "predictions.csv").read_text() for name in ("virtual", "device")
    ]
    assert predictions[0] == predictions[1]
    assert not lossy or min(lines[0].faults.values()) >= 3
