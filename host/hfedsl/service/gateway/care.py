"""What a gateway does for its wearer beside training: models, alerts and labels."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hfedsl.gateway.installing import image_of
from hfedsl.gateway.page import ShownAlert
from hfedsl.gateway.wearing import start_wearing
from hfedsl.link.alerts import News
from hfedsl.link.lockstep import Procedure
from hfedsl.link.wearable import Status, Wearable
from hfedsl.model.architecture import Architecture
from hfedsl.service import wire
from hfedsl.service.gateway.recordings import Feed, Playback
from hfedsl.service.gateway.state import Home
from hfedsl.study.wearables.bench import fill_store
from hfedsl.study.wearables.model_labels import ModelLabeller

KEPT_ALERTS = 500
LABEL_LASTS_S = 3600  # on a wearable that hears no more of its gateway
RENEW_EVERY_S = 600  # the wearable's time, and the label that holds


class Care:
    """A wearable with a `feed` gets recordings, and any other is worn."""

    def __init__(self, home: Home, feed: Feed | None, peaks: str, *, shown: bool) -> None:
        self.status: Status | None = None
        self.news: News | None = None
        self.lead_off = False
        self.is_worn = feed is None
        self._home, self._recipe = home, home.credential.recipe
        self._parts, self._peaks = feed.parts if feed else [], peaks
        self._playback = Playback(self._parts, self._recipe) if feed and shown else None
        self._needs_model_labels = not all(part.labelled.any() for part in self._parts)
        self._filled = False
        self._labels: deque[tuple[str | None, float]] = deque()  # that the wearable has not heard
        self._renewed_s = 0.0

    @property
    def is_watching(self) -> bool:
        return self.is_worn or bool(self._playback and self._home.state.release >= 0)

    def greet(self, wearable: Wearable) -> Procedure[None]:
        """Whenever the wearable has come into reach."""
        name = wearable.channel.transport.name
        self._home.require_own(name, (yield from wearable.status()).public_key)
        if self._playback:
            self._playback.interrupt()
        if self.is_worn:
            yield from self._wear(wearable)
        elif not self._filled:
            yield from fill_store(wearable, self._parts, self._recipe, self._peaks)
            self._filled = True
        self.status = status = yield from wearable.status()
        classifies = (yield from wearable.models()).classifies
        with self._home.changing() as state:
            if state.wearable_key != status.public_key or not classifies:
                state.release, state.alerts_fetched = -1, 0
            state.wearable, state.wearable_key = name, status.public_key
            state.own_key = b"" if status.bench else status.public_key

    def install(self, wearable: Wearable, order: wire.Release) -> Procedure[None]:
        recipe = self._recipe
        if order.small_head is not None:
            recipe = recipe.with_small_head(tuple(order.small_head))
        if order.parameters:
            architecture, model = Architecture.of(recipe), np.frombuffer(order.parameters, "<f4")
            if order.guarded and self._needs_model_labels:
                labeller = ModelLabeller(recipe, architecture, model)
                yield from fill_store(wearable, self._parts, recipe, self._peaks, labeller)
                self._needs_model_labels = False
            yield from wearable.install(image_of(recipe, architecture.whole, model))
        with self._home.changing() as state:
            state.release, state.labels_itself = order.step, order.guarded
        if self.is_worn:
            yield from self._wear(wearable)

    def look_after(self, wearable: Wearable) -> Procedure[Status]:
        if self.is_worn:
            yield from self._pass_on_labels(wearable)
            self.lead_off = (yield from wearable.examine()).lead_off > 0.5
        elif self._playback and self.is_watching:
            yield from self._playback.advance(wearable)
        if self.is_watching:
            yield from self._fetch_alerts(wearable)
        self.status = yield from wearable.status()
        return self.status

    def label(self, label: str | None) -> None:
        with self._home.changing() as state:
            state.label = label
            self._labels.append((label, time.time()))

    def acknowledge(self, numbers: Sequence[int]) -> None:
        with self._home.changing() as state:
            state.alerts = [
                replace(alert, acknowledged=True) if alert.number in numbers else alert
                for alert in state.alerts
            ]

    def _wear(self, wearable: Wearable) -> Procedure[None]:
        confidence = self._recipe.adaptation.confidence if self._home.state.labels_itself else 0
        yield from start_wearing(wearable, self._recipe, confidence)

    def _pass_on_labels(self, wearable: Wearable) -> Procedure[None]:
        if abs(time.time() - self._renewed_s) > RENEW_EVERY_S:
            yield from wearable.set_time()
            self._renewed_s = time.time()
            if self._home.state.label and not self._labels:
                self._labels.append((self._home.state.label, self._renewed_s))
        while self._labels:
            label, start_s = self._labels[0]
            number = None if label is None else self._recipe.data.classes.index(label)
            yield from wearable.label(number, start_s, start_s + LABEL_LASTS_S)
            self._labels.popleft()

    def _fetch_alerts(self, wearable: Wearable) -> Procedure[None]:
        """They are acknowledged by the next poll, when they are on the disk."""
        self.news = news = yield from wearable.poll(self._home.state.alerts_fetched)
        if not news.alerts:
            return
        origin_s = self._playback.started_unix_s if self._playback else 0
        with self._home.changing() as state:
            first = state.alerts[-1].number + 1 if state.alerts else 1
            fresh = [
                ShownAlert(number, kind, origin_s + time_s, figure, unit, error_s=error_s or 0)
                for number, (kind, time_s, figure, unit, error_s) in enumerate(news.alerts, first)
            ]
            dropped = (state.alerts + fresh)[:-KEPT_ALERTS]
            state.alerts = (state.alerts + fresh)[-KEPT_ALERTS:]
            state.lost_alerts += news.lost + sum(not alert.acknowledged for alert in dropped)
            state.alerts_fetched = news.newest
