"""A virtual wearable with sensors, and the gateway's clock beside it."""

import numpy as np
from heartbeats import RECIPE

from hfedsl.gateway.installing import image_of
from hfedsl.gateway.wearing import start_wearing
from hfedsl.link.hardware import SOURCES
from hfedsl.link.lockstep import run
from hfedsl.link.provisioning import provisioning_record
from hfedsl.link.virtual import VirtualTransport
from hfedsl.link.wearable import Wearable
from hfedsl.model.architecture import Architecture
from hfedsl.study.output.run_folder import RunFolder

START_S = 1_800_000_000
FULL_SCALE = 32_000
WINDOW_BYTES = Architecture.of(RECIPE).whole.input_bytes


def pretrained_image():
    recipe, architecture, models = RunFolder("pretrained").deployed()
    return image_of(recipe, architecture.whole, next(iter(models.values())))


class Worn:
    def __init__(self, rate_hz=250, *, source="ecg", bench=True, slow_by=0, transport=None):
        """Its clock loses the share `slow_by` against the gateway's."""
        self.transport = transport or VirtualTransport(
            provisioning_record(bench=bench), bytes(range(256)) * 8
        )
        self.board, self.wearable = self.transport.board, Wearable(self.transport)
        self.board.sensors.attach(SOURCES.index(source), round(1000 * rate_hz), FULL_SCALE)
        self.rate_hz, self.pace, self.now_s = rate_hz, 1 + slow_by, START_S

    def start(self, recipe=RECIPE, confidence=0):
        run(start_wearing(self.wearable, recipe, confidence, now_s=self.now_s))
        return self

    def live(self, samples, block_s=1):
        step = max(1, round(block_s * self.rate_hz))
        for start in range(0, len(samples), step):
            self.board.sensors.feed(samples[start : start + step].tobytes())
            self.board.work()
        self.now_s += len(samples) / self.rate_hz * self.pace

    def wait(self, seconds):
        """Passes with a second of lead-off, and no more frames than that."""
        self.board.sensors.pass_time(round(1000 * (seconds - 1)))
        self.now_s += (seconds - 1) * self.pace
        self.live(np.full(round(self.rate_hz), -(2**15), np.int16))

    def power_off(self, seconds):
        self.board.reset()
        self.board.work()
        self.now_s += seconds

    def meet_gateway(self):
        run(self.wearable.set_time(self.now_s))
        return run(self.wearable.poll())

    def stored(self, recipe=RECIPE):
        """Labels and windows."""
        return self.transport.stored_windows(Architecture.of(recipe).whole.input_bytes)
