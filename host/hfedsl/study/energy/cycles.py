"""The wearable's cycles for each thing counted, by cause.

The constants are fitted to the shipped Arm code under the cycle model. `./run bench wearable`
holds them against it, under the same causes.
"""

import math

from hfedsl.model.layer_table import Kind, LayerTable, Row
from hfedsl.model.recipe import Recipe
from hfedsl.native import core
from hfedsl.study.energy.units import Amounts, amounts

SENSING_PER_SECOND = {"ecg": 390_000, "motion": 390_000, "ppg": 310_000}
CIPHER_PER_BYTE, CIPHER_PER_BOX = 35.1, 6_100
DRAWING_PER_WINDOW = 5_500
FRAMING_PER_BYTE, FRAMING_PER_EXCHANGE = 14.9, 10_500
MASK_PER_BYTE, SEEDS_PER_NEIGHBOR = 25.7, 28_000
INTRODUCTION = 3.7e6  # checking a certificate and agreeing on a key
STREAM = 16_500  # deriving the key of a stream of random numbers
LEDGER_PER_ROUND = 17_400
GAUSSIAN, COPY_PER_BYTE = 260, 1
# For each parameter.
LOAD, FIRST_STEP, LATER_STEP, ENCODE = 37, 12, 120, 30
# For each value of a window that is augmented.
GAIN, ROTATION, JITTER = 28, 92, 150


def cycles_by_cause(
    recipe: Recipe, table: LayerTable, update_bytes: int, *, split: bool
) -> dict[str, Amounts]:
    """`table` is what the wearable trains."""
    parameters = table.parameter_count
    mask = 0 if recipe.privacy.masks == "off" else MASK_PER_BYTE * update_bytes
    box = CIPHER_PER_BOX + CIPHER_PER_BYTE * table.input_bytes
    release = table.output.size * (GAUSSIAN if recipe.privacy.noise else COPY_PER_BYTE)
    thinned = split and recipe.training.easy_below > 0
    not_kept = 1 if thinned else _share_not_kept(recipe, table) if split else 0
    passes = amounts(forwards=1, backwards=not_kept)
    return {
        "load": amounts(loads=LOAD * parameters),
        "windows": passes * box + amounts(forwards=DRAWING_PER_WINDOW),
        "augmentation": amounts(
            forwards=(1 + not_kept) * _augmentation(recipe, table), steps=STREAM
        ),
        "forward": passes * sum(map(_forward, table.rows)),
        "cut noise": amounts(forwards=release * split, steps=STREAM),
        "backward": amounts(backwards=sum(_backward(table, row) for row in table.rows)),
        "optimizer": parameters * amounts(steps=LATER_STEP, updates=FIRST_STEP - LATER_STEP),
        "encoding": parameters * amounts(updates=ENCODE, noised_updates=GAUSSIAN)
        + amounts(updates=STREAM),
        "masks": amounts(
            updates=mask, neighbors=mask + SEEDS_PER_NEIGHBOR, introductions=INTRODUCTION
        ),
        "storage": amounts(loads=LEDGER_PER_ROUND, stored_windows=box),
        "link cipher": amounts(link_bytes=CIPHER_PER_BYTE, exchanges=2 * CIPHER_PER_BOX),
        "framing": amounts(link_bytes=FRAMING_PER_BYTE, exchanges=FRAMING_PER_EXCHANGE),
    }


def _forward(row: Row) -> float:
    if row.kind is not Kind.CONV:
        return 1000 + 5.1 * row.input.size
    if row.input.length == 1:
        return 1000 + 1.85 * row.multiply_accumulates
    # The kernels take taps in pairs, a stride apart. More than about 192, or an uncommon pool, cost
    # further passes.
    spans, rest = divmod(row.kernel, 2 * row.stride)
    taps = 2 * (spans * row.stride + min(row.stride, rest)) * row.input.channels
    passes = math.ceil(taps / 192) if taps > 192 else int(row.pool not in (1, 2, 3, 4, 8))
    per_sum = 0.5 * taps + 12.2 + 15.8 * passes
    return 1000 + per_sum * row.output.size * row.pool + 4.4 * taps * row.output.channels


def _backward(table: LayerTable, row: Row) -> float:
    """With about half of the deltas zeroed by the ReLUs."""
    if row.kind is not Kind.CONV:
        return 1900 + 10 * row.input.size
    inner = row.input.offset >= table.input_bytes  # so its input's gradient is needed too
    products = row.fan_in * row.output.size * (1 + inner)
    if row.input.length == 1:
        return 1900 + 2.8 * products
    return 1900 + (1.55 if row.pool > 1 else 0.93) * products + 58 * row.input.size * inner


def _augmentation(recipe: Recipe, table: LayerTable) -> float:
    changes, signal = recipe.augmentation, table.inputs[0].size
    per_sample = GAIN * bool(changes.flip or changes.log_gain) + ROTATION * bool(changes.rotation)
    return per_sample * signal + JITTER * bool(changes.feature_noise) * (table.input_bytes - signal)


def _share_not_kept(recipe: Recipe, table: LayerTable) -> float:
    """Of a batch, roughly: the windows that find no room while they wait for their gradients."""
    activations = sum(row.output.size * (1 + (row.pool > 1)) for row in table.rows)
    working_bytes = (13 if recipe.training.multi_step else 8) * table.parameter_count
    spare_bytes = core.WORKSPACE_BYTES - working_bytes - 5 * activations
    kept_bytes = table.input_bytes + activations
    return 1 - min(1, max(0, spare_bytes // kept_bytes) / recipe.training.batch)
