"""Beats, heart rate and alerts as a wearable reports them."""

import math
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hfedsl.data import AnyRecording, Dataset, load
from hfedsl.data.files import printable, some_of
from hfedsl.errors import HfedslError
from hfedsl.gateway.installing import image_of, install_afresh
from hfedsl.gateway.wearing import source_of, start_wearing
from hfedsl.link.alerts import Alert, News
from hfedsl.link.hardware import Quality
from hfedsl.link.lockstep import run as perform
from hfedsl.link.wearable import Wearable
from hfedsl.study.output.run_folder import PRETRAINED, RunFolder
from hfedsl.study.wearables.bench import open_bench, open_device, sensor_input

UPDATE_EVERY_S = 0.25
LONGEST_STEP_S = 10  # of a recording, between two updates


class Beat(NamedTuple):
    time_s: float  # of a live one, when it was reported
    predicted: str  # empty where the signal gave no window
    trusted: bool  # whether the signal was good enough for alerts
    rate_bpm: int  # 0 if unknown


@dataclass(frozen=True)
class Update:
    """What a wearable reported since the previous update."""

    time_s: float  # how far the recording has played, or how long the wearable has been polled
    rate_bpm: int  # 0 if unknown
    beats: list[Beat]
    alerts: list[Alert]
    lost_alerts: int  # that overflowed on the wearable
    quality: Quality | None = None  # of a live signal
    notice: str = ""  # for the user
    of_motion: bool = False  # then `beats` are windows, and there is no heart rate


def monitor(
    run: str | Path = "pretrained",
    data: str | Path | None = None,
    *,
    record: str | None = None,
    wearable: str | None = None,
    speed: float | None = None,
) -> Iterator[Update]:
    """Replay a recording to a bench wearable, or without `data` follow a wearable's sensor.

    `speed` is a multiple of real time; by default there is no waiting. An update's alerts are
    acknowledged when the next update is asked for. This is no medical device.
    """
    if speed is not None and not speed > 0:
        raise HfedslError(f"--speed must be above 0, and it is {speed:g}")
    if data is None:
        if wearable is None or record is not None:
            raise HfedslError(
                "give --data to replay a recording, or only --wearable for a live signal"
            )
        return _follow_at(wearable, run)
    folder = RunFolder(run)
    dataset = load(data, signal=folder.recipe.signal.kind)
    recording, notice = _chosen(dataset, record), ""
    if record is None and (count := len(dataset.recordings)) > 1:
        name = printable(recording.name)
        notice = f"This is {name}, the first of {count:,} recordings; --record picks another."
    return watch(folder, recording, wearable, speed, notice)


def watch(
    folder: RunFolder,
    recording: AnyRecording,
    url: str | None = None,
    speed: float | None = None,
    notice: str = "",
) -> Iterator[Update]:
    """The updates from one recording, whose annotations are left out."""
    recipe, architecture, models = folder.deployed()
    parameters = models.get(recording.wearer, next(iter(models.values())))
    classes = recipe.data.classes
    sensing, samples = sensor_input(recording, recipe)
    step = max(
        1, round(recording.rate_hz * min(LONGEST_STEP_S, (speed or math.inf) * UPDATE_EVERY_S))
    )
    with open_bench([url] if url else [], folder.record.seed) as bench:
        wearable = bench.wearable(0)
        perform(install_afresh(wearable, image_of(recipe, architecture.whole, parameters)))
        # What still waits on a bench wearable is from another recording.
        perform(wearable.poll(perform(wearable.poll()).newest))
        perform(wearable.sense(sensing, classify=True))
        perform(wearable.watch())
        names, started = [*classes, ""], time.monotonic()
        for start in range(0, len(samples), step):
            end = min(start + step, len(samples))
            time_s = end / recording.rate_hz
            if speed is not None:
                time.sleep(max(0, started + time_s / speed - time.monotonic()))
            found = perform(wearable.feed(samples[start:end], last=end == len(samples)))
            predicted = [names[index] for index in found.predicted]
            columns = found.time_s.tolist(), predicted, found.trusted.tolist()
            beats = list(map(Beat, *columns, found.rate_bpm.tolist()))
            news = perform(wearable.poll())
            yield Update(
                time_s,
                news.rate_bpm,
                beats,
                news.alerts,
                news.lost,
                notice="" if start else notice,
                of_motion=recipe.signal.kind == "motion",
            )
            _acknowledge(wearable, news)


def _follow_at(url: str, run: str | Path) -> Iterator[Update]:
    with closing(open_device(url)) as transport:
        yield from follow(Wearable(transport), run)


def follow(wearable: Wearable, run: str | Path = PRETRAINED) -> Iterator[Update]:
    """The updates from a wearable's own sensor, for ever. It goes on sensing afterwards."""
    names, notice = _put_to_work(wearable, run)
    of_motion = perform(wearable.describe()).worn == "motion"
    started, seen = time.monotonic(), perform(wearable.poll()).windows
    while True:
        perform(wearable.set_time())
        news, time_s = perform(wearable.poll()), time.monotonic() - started
        unseen = news.windows - seen if news.windows >= seen else news.windows
        beats = [
            Beat(time_s, "" if n is None else names.get(n, str(n)), trusted, news.rate_bpm)
            for n, trusted in news.latest[max(0, len(news.latest) - unseen) :]
        ]
        quality = perform(wearable.examine())
        yield Update(
            time_s, news.rate_bpm, beats, news.alerts, news.lost, quality, notice, of_motion
        )
        _acknowledge(wearable, news)
        seen, notice = news.windows, ""
        time.sleep(UPDATE_EVERY_S)


def _put_to_work(wearable: Wearable, run: str | Path) -> tuple[dict[int, str], str]:
    """Gives the names of the classes, and a notice. The pretrained model replaces no other."""
    recipe, architecture, models = RunFolder(run).deployed()
    image = image_of(recipe, architecture.whole, next(iter(models.values())))
    found, source, named = perform(wearable.describe()), source_of(recipe), str(run) != PRETRAINED
    if not named and (not image.startswith(found.model) or found.worn not in (None, source)):
        return {}, "The wearable is set up for another model: name its RUN to see its classes."
    names = dict(enumerate(recipe.data.classes))
    if source not in found.sensors:
        return names, f"The wearable has no {source} sensor, so only waiting alerts can arrive."
    # Its gateway's settings stay where they suit. Sensing comes first, since it may be refused.
    if found.worn != source or not (found.model and image.startswith(found.model)):
        perform(start_wearing(wearable, recipe))
    if named or not found.model:
        perform(wearable.install(image))
    return names, ""


def _acknowledge(wearable: Wearable, news: News) -> None:
    if news.alerts:
        perform(wearable.poll(news.newest))


def _chosen(dataset: Dataset[AnyRecording], name: str | None) -> AnyRecording:
    """The first recording, unless one is named."""
    for recording in dataset.recordings:
        if name in (None, recording.name):
            return recording
    listed = some_of([recording.name for recording in dataset.recordings], 5)
    raise HfedslError(f"{dataset.name} has no record {name!r}; it has {listed}")
