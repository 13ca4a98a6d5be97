"""The messages about a wearable's own sensors, time, labels and alerts."""

import time
from typing import NamedTuple

from hfedsl.errors import HfedslError
from hfedsl.link.alerts import News, read_alerts, read_latest
from hfedsl.link.beats import NO_CLASS
from hfedsl.link.hardware import SOURCES, Checks, Description, Quality
from hfedsl.link.lockstep import Procedure
from hfedsl.link.requests import Request, Requester


class Sensing(NamedTuple):
    rate_millihz: int
    biquads: bytes
    window_kind: int
    detect: bool  # find the beats; annotated ones then only give them their labels
    settings: bytes = b""  # what this kind of window needs beyond those


def _milliseconds(unix_s: float | None) -> int:
    unix_s = time.time() if unix_s is None else unix_s
    if not 0 <= unix_s < 2**36:
        raise HfedslError(f"{unix_s:g} is no time in seconds since 1970")
    return round(1000 * unix_s)


class WornDevice(Requester):
    def wipe(self) -> Procedure[None]:
        """Erases windows, labels, models, alerts and settings, on any wearable."""
        yield from self._ask(Request.WIPE)

    def describe(self) -> Procedure[Description]:
        return self._read(Description.read, *(yield from self._ask(Request.DESCRIBE)))

    def set_time(self, now_s: float | None = None) -> Procedure[None]:
        """Times are seconds since 1970. Calling this often wears no flash."""
        yield from self._ask(Request.SET_TIME, _milliseconds(now_s))

    def label(self, class_number: int | None, start_s: float, end_s: float) -> Procedure[None]:
        """Where ranges overlap the latest counts, so None takes a label off what is to come."""
        number = NO_CLASS if class_number is None else class_number
        yield from self._ask(Request.LABEL, number, _milliseconds(start_s), _milliseconds(end_s))

    def wear(self, source: str, sensing: Sensing, confidence: float = 0) -> Procedure[None]:
        """After `set_time`: store, classify and alert from a sensor, across resets too.

        Given a confidence, the installed model labels the windows that it is sure of.
        """
        yield from self._ask(Request.WEAR, SOURCES.index(source), *sensing, float(confidence))

    def rest(self) -> Procedure[None]:
        """Stops the sensor."""
        yield from self._ask(Request.REST)

    def sample(self, source: str | None) -> Procedure[None]:
        """Runs a sensor of a wearable that is not worn, for `examine` alone. None stops it."""
        yield from self._ask(Request.SAMPLE, (*SOURCES, None).index(source))

    def examine(self) -> Procedure[Quality]:
        return self._read(Quality.read, *(yield from self._ask(Request.EXAMINE)))

    def self_test(self) -> Procedure[Checks]:
        return Checks(*(yield from self._ask(Request.SELF_TEST)))

    def poll(self, acknowledged: int = 0) -> Procedure[News]:
        """Also sets the time of a wearable that has lost it in a reset."""
        for _ in range(3):
            reply = yield from self._ask(Request.POLL, acknowledged)
            rate_bpm, lost, newest, alerts, needs_time, clock, windows, classes = reply
            if not needs_time:
                latest = self._read(read_latest, windows, classes)
                return News(
                    rate_bpm, lost, newest, self._read(read_alerts, alerts, clock), windows, latest
                )
            yield from self.set_time()
        raise HfedslError(f"{self.channel.transport.name} keeps restarting: is its battery empty?")
