"""What `hfedsl monitor` prints."""

from __future__ import annotations

import json
from collections import Counter, deque
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from typing import TYPE_CHECKING

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from hfedsl.cli.display import console, say
from hfedsl.study.wearables.bench import MISSING_SAMPLE

if TYPE_CHECKING:
    from hfedsl.link.alerts import Alert
    from hfedsl.link.hardware import Quality
    from hfedsl.study.monitoring import Beat, Update

DISCLAIMER = "hfedsl is not a medical device. Do not use it to diagnose or treat anyone."
KEEPS_SENSING = "Ctrl-C ends this view. The wearable goes on by itself."
HUM_SHARE = 0.25  # of the amplitude, from which it is worth advice
WAVEFORM_ROWS = 4
SILENT_AFTER_S = 20  # a motion window may last 12 s, and is timed at its middle
STYLES = {"N": "green", "normal": "green", "S": "bold yellow", "V": "bold red"}


class Tally:
    """What the updates so far add up to."""

    def __init__(self) -> None:
        self.time_s, self.rate_bpm, self.alerts = 0.0, 0, 0
        self.counts: Counter[str] = Counter()
        self.latest: deque[Beat] = deque(maxlen=256)
        self.quality: Quality | None = None
        self.of_motion = False

    def add(self, update: Update) -> None:
        self.time_s, self.rate_bpm = update.time_s, update.rate_bpm
        self.quality, self.of_motion = update.quality, update.of_motion
        self.alerts += len(update.alerts) + update.lost_alerts
        self.counts.update(beat.predicted or "unclassified" for beat in update.beats)
        self.latest.extend(update.beats)

    def summary(self) -> str:
        classes = ", ".join(f"{name} {count:,}" for name, count in self.counts.most_common())
        noun = "Windows" if self.of_motion else "Beats"
        beats = f"{noun}: {self.counts.total():,}" + (f" ({classes})" if classes else "")
        return f"{beats}. Alerts: {self.alerts}."

    def __rich__(self) -> Group:
        if self.latest and self.time_s - self.latest[-1].time_s > SILENT_AFTER_S:
            state = "no usable signal"
        elif self.of_motion:
            state = self.latest[-1].predicted if self.latest else ""
        elif self.latest and not self.latest[-1].trusted:
            state = "signal uncertain, no alerts"
        else:
            state = f"{self.rate_bpm or '--'} bpm"
        strip = Text(no_wrap=True)
        for beat in list(self.latest)[-(console.width // 2) :]:
            style = STYLES.get(beat.predicted, "bold magenta") if beat.trusted else "dim"
            strip.append((beat.predicted[:1].upper() or "?") + " ", style)
        heading = Text(f"{clock(self.time_s)}  {state}", "bold")
        lines = [Text(), heading, strip, Text(self.summary())]
        if self.quality and self.quality.seconds:
            lines.append(Text(figures(self.quality)))
            lines.append(Text(trouble(self.quality), "bold yellow"))
            lines += [Text(row, "cyan") for row in plot(self.quality.waveform.tolist())]
        return Group(*lines)


def clock(time_s: float) -> str:
    minutes, seconds = divmod(int(time_s), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def describe(alert: Alert) -> str:
    when = clock(alert.time_s)
    if alert.error_s is not None:
        when = f"{datetime.fromtimestamp(alert.time_s).astimezone():%Y-%m-%d %H:%M:%S}"
        when += f" ±{clock(alert.error_s)}" if alert.error_s >= 2 else ""
    return f"{when}  {alert.kind.replace('_', ' ')}, {alert.figure} {alert.unit}"


def figures(quality: Quality) -> str:
    lost = f", {quality.lost_frames:,} samples lost" if quality.lost_frames else ""
    return (
        f"Amplitude {quality.amplitude:.0%} of the range, clipped {quality.clipped:.0%}, "
        f"hum {quality.hum_50_hz:.1%} at 50 Hz and {quality.hum_60_hz:.1%} at 60 Hz{lost}"
    )


def trouble(quality: Quality) -> str:
    if quality.lead_off:
        return "Lead off: check the electrodes."
    if quality.clipped:
        return "The signal clips: check how the sensor sits."
    hum, hertz = max((quality.hum_50_hz, 50), (quality.hum_60_hz, 60))
    if hum > HUM_SHARE * quality.amplitude:
        return f"Mains hum at {hertz} Hz: move away from cables and chargers."
    return ""


def plot(samples: list[int]) -> list[str]:
    """In Braille dots, two across and four down in a character. Missing samples stay blank."""
    known = [(place, value) for place, value in enumerate(samples) if value != MISSING_SAMPLE]
    if not known:
        return []
    columns, height = min(console.width, 128), 4 * WAVEFORM_ROWS - 1
    low, high = min(value for _, value in known), max(value for _, value in known)
    dots = [
        (p * 2 * columns // len(samples), (high - v) * height // (high - low or 1))
        for p, v in known
    ]
    cells = [[0x2800] * columns for _ in range(WAVEFORM_ROWS)]
    for (_, from_y), (x, to_y) in pairwise(dots):
        for y in range(min(from_y, to_y), max(from_y, to_y) + 1):
            cells[y // 4][x // 2] |= ((1, 8), (2, 16), (4, 32), (64, 128))[y % 4][x % 2]
    return ["".join(map(chr, row)) for row in cells]


def show(updates: Iterable[Update], *, polling: bool, as_json: bool) -> None:
    """Runs until the updates end or the user presses Ctrl-C."""
    notices = Console(stderr=True) if as_json else console
    notices.print(DISCLAIMER, soft_wrap=True)
    if polling:
        notices.print(KEEPS_SENSING, soft_wrap=True)
    tally, live = Tally(), Live(console=console, auto_refresh=False, transient=True)
    if console.is_terminal and not as_json:
        live.start()
    try:
        with suppress(KeyboardInterrupt):
            for update in updates:
                if update.notice:
                    notices.print(update.notice, soft_wrap=True)
                if update.quality and update.quality.seconds and not live.is_started:
                    _print_quality(update.quality, tally.quality, as_json=as_json)
                tally.add(update)
                (_print_json if as_json else _print_alerts)(update)
                if live.is_started:
                    live.update(tally, refresh=True)
    finally:
        live.stop()
    if not as_json:
        say(f"{clock(tally.time_s)}  {tally.summary()}")


def _print_quality(now: Quality, before: Quality | None, *, as_json: bool) -> None:
    """A JSON line each second, or a line of text when the advice changes."""
    if as_json:
        if before is None or now.seconds != before.seconds:
            fields = now._asdict() | {"waveform": now.waveform.tolist()}
            print(json.dumps({"event": "quality", **fields}), flush=True)
    elif before is None or not before.seconds or trouble(now) != trouble(before):
        say(f"{figures(now)}. {trouble(now)}".strip())


def _print_alerts(update: Update) -> None:
    if update.lost_alerts:
        say(f"{update.lost_alerts} older alerts overflowed on the wearable")
    for alert in update.alerts:
        console.print(describe(alert), style="bold red")


def _print_json(update: Update) -> None:
    events = [{"event": "beat", **beat._asdict()} for beat in update.beats]
    events += [{"event": "alert", **alert._asdict()} for alert in update.alerts]
    if update.lost_alerts:
        events.append({"event": "lost_alerts", "count": update.lost_alerts})
    if events:
        print("\n".join(map(json.dumps, events)), flush=True)
