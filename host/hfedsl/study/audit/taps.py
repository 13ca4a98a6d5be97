"""Listens on the link between gateways and their virtual wearables."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from hfedsl.arrays import Floats, Int8s, Integers, Labels
from hfedsl.link.lockstep import Procedure
from hfedsl.link.virtual import VirtualTransport
from hfedsl.link.wearable import Wearable
from hfedsl.study.wearables.bench import Bench, virtual_transport


@dataclass
class Batch:
    """What a gateway saw of one step. `rows` and `windows` are what it did not see."""

    rows: Integers  # places in the wearable's store
    cuts: Int8s = field(default_factory=lambda: np.zeros((0, 0), np.int8))
    windows: Int8s = field(default_factory=lambda: np.zeros((0, 0), np.int8))
    gradients: Floats = field(default_factory=lambda: np.zeros((0, 0), np.float32))


class TappedWearable(Wearable):
    """Keeps the latest round's first batch and its update, and passes every batch on."""

    def __init__(self, transport: VirtualTransport) -> None:
        super().__init__(transport)
        self.first_batch: Batch | None = None
        self.update = b""
        self.on_batch: Callable[[Batch], None] = lambda _: None
        self._transport = transport
        self._keep_windows = False

    def stored_windows(self, window_bytes: int) -> tuple[Labels, Int8s]:
        return self._transport.stored_windows(window_bytes)

    def forget_round(self, *, keep_windows: bool = False) -> None:
        self.first_batch, self.update, self._keep_windows = None, b"", keep_windows

    def forward(self) -> Procedure[tuple[Labels, Int8s]]:
        labels, cuts = yield from super().forward()
        if len(labels):
            batch = Batch(self._rows(), cuts.reshape(len(labels), -1))
            if self._keep_windows and self.first_batch is None:
                windows = np.frombuffer(self._transport.board.batch_windows(), np.int8)
                batch.windows = windows.reshape(len(labels), -1)
            self._heard(batch)
        return labels, cuts

    def backward(self, scales: Floats, gradients: Int8s) -> Procedure[None]:
        if self.first_batch is not None and not self.first_batch.gradients.size:
            self.first_batch.gradients = scales[:, None] * gradients.astype(np.float32)
        yield from super().backward(scales, gradients)

    def train(self) -> Procedure[int]:
        if count := (yield from super().train()):
            self._heard(Batch(self._rows()))
        return count

    def finish(self, weight: float, session: int, group: int, value_bytes: int) -> Procedure[bytes]:
        self.update = yield from super().finish(weight, session, group, value_bytes)
        return self.update

    def _rows(self) -> Integers:
        return np.frombuffer(self._transport.board.batch_rows(), np.uint32).astype(np.int64)

    def _heard(self, batch: Batch) -> None:
        self.first_batch = self.first_batch or batch
        self.on_batch(batch)


class TappedBench(Bench):
    def __init__(self, seed: int) -> None:
        super().__init__((), seed)
        self.tapped: list[TappedWearable] = []

    def wearable(self, index: int) -> Wearable:
        self.tapped.append(TappedWearable(virtual_transport(self.seed, index)))
        return self.tapped[-1]
