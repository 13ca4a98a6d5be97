"""Bounds on input. They lie well above real use, so that a mistake is refused before any work."""

from hfedsl.data.recording import Signal

RATES_HZ: dict[Signal, tuple[int, int]] = {
    "ecg": (100, 10_000),  # below this a QRS complex has too few samples to show its shape
    "motion": (8, 2_000),
    "ppg": (16, 5_000),
}
MAX_SAMPLES = 2_000_000_000  # over all channels of a data set, held in memory: 8 GB as float32
MAX_HEADER_BYTES = 10_000_000
MAX_ANNOTATION_BYTES = 100_000_000
MAX_TABLE_BYTES = 4_000_000_000  # one CSV or other text file
MAX_LINE_CHARACTERS = 100_000
MAX_TITLE_LINES = 100  # above a CSV file's header
MAX_LABELS = 250  # distinct, in one column
MAX_WEARERS = 100_000  # in one CSV file
MAX_FILES = 200_000  # in one folder or zip
MAX_UNPACKED_BYTES = 16_000_000_000
MAX_SYNTHETIC_WEARERS = 10_000
MAX_SYNTHETIC_MINUTES = 24 * 60
