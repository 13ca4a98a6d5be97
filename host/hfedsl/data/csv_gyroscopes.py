"""Brings the gyroscopes of CSV files to rad/s."""

import numpy as np
from numpy.typing import NDArray

from hfedsl.data import units
from hfedsl.data.csv_header import Header
from hfedsl.data.files import some_of
from hfedsl.data.recording import ACC_CHANNELS, GYRO_CHANNELS, AnyRecording


class Gyroscopes:
    """A file of sitting does not show its unit, so a wearer's other files speak for it."""

    def __init__(self) -> None:
        self._found: list[tuple[str, bool | None, list[NDArray[np.float32]]]] = []
        self._showing_degrees: set[str] = set()

    def add(self, header: Header, wearer: str, recordings: list[AnyRecording]) -> None:
        """One wearer's recordings from one file."""
        own = [
            x.samples[:, len(ACC_CHANNELS) :] for x in recordings if GYRO_CHANNELS[0] in x.channels
        ]
        if own:
            stated = units.states_degrees(header.sensors[-1][GYRO_CHANNELS[0]].unit)
            self._found.append((wearer, stated, own))
            if stated is None and units.shows_degrees(np.concatenate(own)):
                self._showing_degrees.add(wearer)

    def convert(self, notes: list[str]) -> None:
        """In place, once all files are read."""
        converted = set()
        for wearer, stated, own in self._found:
            if wearer in self._showing_degrees if stated is None else stated:
                converted.add(wearer)
                for samples in own:
                    samples *= np.float32(units.RAD_PER_DEGREE)
        if converted:
            notes.append(
                f"{some_of(sorted(converted))}: "
                "the gyroscope was read as degrees per second and converted to rad/s"
            )
