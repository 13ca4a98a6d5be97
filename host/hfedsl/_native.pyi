from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

PROTOCOL_VERSION: int
MAX_DATA_BYTES: int
WORKSPACE_BYTES: int
CLASSIFIER_BYTES: int
MAX_IMAGE_BYTES: int
MAX_LAYERS: int
MAX_FAN_IN: int
MAX_CHANNELS: int
MAX_POOL: int
MAX_BATCH: int
MAX_GROUP: int
NEIGHBORS: int
MAX_LOSS: float
MAX_NOISE_MULTIPLIER: float
TALLY_NOISE_FACTOR: float
BEAT_OFFSETS: bytes
P_POINTS: int
P_GAIN: float
RATE_HZ: int
PLAIN_SAMPLES: int
BEAT_POINTS: int
FEATURES: int
WINDOW_EXPONENT: int
CROWD: float
MAX_LOCAL_STEPS: float
G_PER_STEP: float
RAD_S_PER_STEP: float
MOTION_SAMPLES: int
MOTION_POINTS: int
MOTION_BYTES: int
PULSE_RATE_HZ: int
PULSE_POINTS: int
PULSE_FEATURES: int
MAX_CLASSES: int
SEALING_BYTES: int
MAX_MESSAGE_BYTES: int
HELLO_BYTES: int
WELCOME_BYTES: int
BOUNCE_BYTES: int
BOUNCE: int
LEDGER_ENTRY_BYTES: int
WINDOW_RECORD_OVERHEAD: int
PAGE_BYTES: int
FIRST_LEDGER_PAGE: int
FIRST_ALERT_PAGE: int
FIRST_RECORD_PAGE: int
FIRST_MODEL_PAGE: int

class VirtualSensors:
    battery_millivolts: int
    running: bool
    build_id: bytes
    waiting_frames: int
    def attach(self, source: int, rate_millihz: int, full_scale: int, /) -> None: ...
    def feed(self, frames: bytes, /) -> None: ...
    def pass_time(self, milliseconds: int, /) -> None: ...

class Wear:
    erases: list[int]
    operations: int
    bytes_written: int
    rewritten_bytes: int

class VirtualBoard:
    powered: bool
    starts: int
    proved: bool
    sensors: VirtualSensors
    def __init__(self, provisioning: bytes, entropy: bytes, /) -> None: ...
    def feed(self, data: bytes, /) -> bytes: ...
    def lend_spare_memory(self) -> None: ...
    def work(self) -> None: ...
    def reset(self) -> None: ...
    def provision(self, record: bytes, /) -> None: ...
    def cut_power_at(self, operation: int, seed: int, /) -> None: ...
    def wear(self) -> Wear: ...
    def watch_nonces(self) -> tuple[int, int]: ...
    def dump_flash(self) -> bytes: ...
    def load_flash(self, dump: bytes, /) -> None: ...
    def take_flash_of(self, other: VirtualBoard, /) -> None: ...
    def training_bytes(self) -> int: ...
    def stored_rows(self) -> bytes: ...
    def batch_rows(self) -> bytes: ...
    def batch_windows(self) -> bytes: ...

class FrameReader:
    def feed(self, data: bytes, /) -> list[bytes]: ...

class Session:
    id: bytes
    def seal(self, number: int, message: bytes, /) -> bytes: ...
    def open(self, number: int, packet: bytes, /) -> bytes | None: ...

class Handshake:
    def __init__(self, link_key: bytes, challenge: bytes, ephemeral: bytes, /) -> None: ...
    def hello(self) -> bytes: ...
    def read_welcome(self, packet: bytes, /) -> tuple[Session, bytes] | None: ...

def frame_bytes(packet_bytes: int, /) -> int: ...
def alerts_of(times: bytes, origins: bytes, /) -> bytes: ...
def bind_sodium(address_of: Callable[[str], int], /) -> None: ...
def frame(packet: bytes, /) -> bytes: ...
def exchange(
    boards: Sequence[VirtualBoard], requests: Sequence[Sequence[bytes]], threads: int, /
) -> list[list[bytes]]: ...
def quantize(table: bytes, window_bytes: int, parameters: NDArray[np.float32], /) -> bytes: ...
def run_network(table: bytes, weights: bytes, windows: NDArray[np.int8], /) -> bytes: ...
def augment(windows: NDArray[np.int8], settings: bytes, key: bytes) -> None: ...
def apply_masks(update: bytes, bits: int, seeds: Sequence[tuple[bytes, bool]], /) -> bytes: ...
def neighbors_of(slot: int, group: int, /) -> int: ...
def fewest_remaining(group: int, min_group: int, /) -> int: ...
def in_one_piece(remaining: int, group: int, /) -> bool: ...

class UpdateFormat:
    clip: float
    bits: int
    dp_noise: float
    small_group_noise: float
    bound: int
    tally_bound: int
    def __init__(
        self, clip: float, bits: int, dp_noise: float, small_group_noise: float, /
    ) -> None: ...
    def encode(
        self,
        change: NDArray[np.float32],
        weight: float,
        mean_loss: float,
        accuracy: float,
        fewest_members: int,
        key: bytes,
        session: int,
        /,
    ) -> bytes: ...

class Refused(Exception): ...

class GatewayMasker:
    def __init__(self, secret_key: bytes, authority: bytes, bench: bool, /) -> None: ...
    def public_key(self) -> bytes: ...
    def introduce(self, certificate: bytes, /) -> None: ...
    def mask(
        self, session: int, group: int, min_group: int, update: bytes, bits: int, /
    ) -> bytes: ...
    def reveal(self, session: int, remaining: int, /) -> bytes: ...
