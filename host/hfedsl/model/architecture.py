"""Lays a recipe's layers out as tables.

Activation ranges are fixed, because a federation has no pooled data to calibrate them on.
"""

import hashlib
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from hfedsl.arrays import Floats
from hfedsl.errors import HfedslError, TooBigError
from hfedsl.model.float_head import FloatHead, require_trainable_size
from hfedsl.model.layer_table import Kind, LayerTable, Row, Tensor
from hfedsl.model.layers import STACKS, Layer, Layers
from hfedsl.model.recipe import Recipe
from hfedsl.native import core

RELU_EXPONENT = -5  # 0 to 8
LINEAR_EXPONENT = -4  # -8 to 8
SCORE_EXPONENT = -3  # -16 to 16
NORMALIZED_EXPONENT = -7
MAX_NORMALIZED = 1024
MAX_TENSOR = 1 << 16
TIMED_SIGNAL = (Layer(conv=16, kernel=5, stride=2),)  # for a recipe with no layers over the signal


@dataclass(frozen=True)
class Architecture:
    """A model's parameters are one vector: those of `wearable`, then those of `head`."""

    whole: LayerTable
    wearable: LayerTable
    head: LayerTable
    excess: str = ""  # why the head is more than the wearable's layers can be, if it is

    @classmethod
    def of(cls, recipe: Recipe, inputs: tuple[Tensor, ...] = ()) -> "Architecture":
        """`inputs` stands in for the recipe's window."""
        if not recipe.data.classes:
            raise HfedslError("with no data to take them from, the recipe must list data.classes")
        inputs = inputs or window_layout(recipe)
        layers = recipe.model.suited_to(recipe.model.head)
        if layers.cut_steps:
            layers = _keeping_time(layers, layers.cut_steps, inputs)
        builder = _Builder(inputs)
        joined = builder.join(layers.signal, layers.features)
        cut = builder.extend(joined, layers.joint, "joint")
        if not any(row.kind is Kind.CONV for row in builder.rows):
            raise HfedslError("the model needs a conv or dense layer before the cut")
        timed = (builder.signal if layers.features else cut) if layers.keeps_time else _flat(cut)
        if recipe.privacy.clip:
            cut = builder.normalize(cut)
        if builder.excess:
            raise TooBigError(builder.excess)
        wearable, classes = LayerTable(inputs, tuple(builder.rows)), len(recipe.data.classes)
        source = (
            STACKS.get(layers.head, layers.head) if isinstance(layers.head, str) else layers.head
        )
        if not isinstance(source, tuple):
            steps, channels = (timed.length, timed.channels) if timed.length > 1 else (0, 0)
            tail = FloatHead(source, steps, channels, cut.size - steps * channels, classes)
            excess = f"the head {tail.name} runs only on a gateway, in float"
            return cls(replace(wearable, tail=tail), wearable, LayerTable((cut,), (), tail), excess)
        hidden = builder.extend(cut, source, "head")
        builder.add(hidden, Layer(dense=classes, relu=False), SCORE_EXPONENT)
        rows = tuple(builder.rows)
        head = LayerTable((cut,), rows[len(wearable.rows) :])
        require_trainable_size(head.parameter_count)
        return cls(LayerTable(inputs, rows), wearable, head, builder.excess)

    def on_wearable(self, *, split: bool) -> LayerTable:
        """What a wearable trains."""
        return self.wearable if split else self.whole

    def require_whole(self) -> None:
        """Before `whole` goes to the wearable's code."""
        if self.excess:
            raise TooBigError(self.excess)

    def initial_parameters(self, seed: int) -> Floats:
        random = np.random.default_rng([seed, 0])
        parts: list[NDArray[np.floating]] = []
        for row in (row for row in self.whole.rows if row.kind is Kind.CONV):
            deviation = np.sqrt((2 if row.relu else 1) / row.fan_in)
            parts.append(random.normal(0, deviation, row.fan_in * row.output.channels))
            parts.append(np.zeros(row.output.channels))
        if self.head.tail:
            parts.append(self.head.tail.initial_parameters(seed))
        return np.concatenate(parts).astype(np.float32)

    def sha256(self, models: list[Floats]) -> str:
        """Identifies the layers and their weights: in int8, unless there is no such form."""
        weights = b"".join(m.tobytes() if self.excess else self.whole.quantize(m) for m in models)
        return hashlib.sha256(self.whole.encoded + weights).hexdigest()


def window_layout(recipe: Recipe) -> tuple[Tensor, ...]:
    """The signal, then the features if the window has any."""
    if recipe.signal.window == "plain":
        return (Tensor(0, core.PLAIN_SAMPLES, 1, 0, core.WINDOW_EXPONENT),)
    points, channels, features = {
        "relative": (core.BEAT_POINTS, 2, core.FEATURES),
        "motion": (core.MOTION_POINTS, 6, core.MOTION_BYTES - 6 * core.MOTION_POINTS),
        "pulse": (core.PULSE_POINTS, 1, core.PULSE_FEATURES),
    }[recipe.signal.window]
    signal = Tensor(0, points, channels, 0, core.WINDOW_EXPONENT)
    return signal, Tensor(signal.size, 1, features, 0, core.WINDOW_EXPONENT)


def _keeping_time(layers: Layers, steps: int, inputs: tuple[Tensor, ...]) -> Layers:
    """The branches stay apart up to the cut: the joint layers narrow the features alone."""
    signal = list(takewhile(lambda layer: not layer.dense, layers.signal))
    while signal and not signal[-1].conv:
        signal.pop()
    signal = signal or list(TIMED_SIGNAL)
    length = _Builder(inputs).extend(inputs[0], tuple(signal), "signal").length
    if length < steps:
        raise HfedslError(f"model.cut_steps is {steps}, and model.signal leaves only {length}")
    if length >= 2 * steps:
        signal.append(Layer(max_pool=length // steps))
    features = (*layers.features, *layers.joint) if layers.features else ()
    relu = bool(features) and features[-1].relu
    signal.append(Layer(conv=layers.cut_channels, kernel=3, relu=relu))
    return layers.model_copy(update={"signal": tuple(signal), "features": features, "joint": ()})


def _flat(tensor: Tensor) -> Tensor:
    return replace(tensor, length=1, channels=tensor.size)


class _Builder:
    def __init__(self, inputs: tuple[Tensor, ...]) -> None:
        self.inputs = inputs
        self.rows: list[Row] = []
        self.excess = ""
        self.signal = inputs[0]  # as it joins the features

    def join(self, signal: tuple[Layer, ...], features: tuple[Layer, ...]) -> Tensor:
        if not features:
            return self.extend(self.inputs[0], signal, "signal")
        if len(self.inputs) == 1:
            raise HfedslError("model.features needs a window with features, and 'plain' has none")
        # The branches' last layers come last, so that their outputs lie side by side.
        second = self.extend(self.inputs[1], features[:-1], "features")
        if not signal:
            return self.extend(second, features[-1:], "features")
        first = self.signal = self.extend(self.inputs[0], signal, "signal")
        second = self.extend(second, features[-1:], "features")
        if (first.zero, first.exponent) != (second.zero, second.exponent):
            raise HfedslError("model.signal and model.features must both end in ReLU, or neither")
        return replace(first, length=1, channels=first.size + second.size)

    def extend(self, tensor: Tensor, layers: tuple[Layer, ...], section: str) -> Tensor:
        start = len(self.rows)
        for layer in layers:
            if width := layer.max_pool or layer.average_pool:
                kind = Kind.MAX_POOL if layer.max_pool else Kind.AVERAGE_POOL
                tensor = self._pool(tensor, kind, width, may_fuse=len(self.rows) > start)
            else:
                tensor = self.add(tensor, layer, RELU_EXPONENT if layer.relu else LINEAR_EXPONENT)
            if tensor.length < 1:
                raise HfedslError(f"model.{section} has a kernel or pool longer than its input")
        return tensor

    def add(self, tensor: Tensor, layer: Layer, exponent: int) -> Tensor:
        if layer.dense:
            row = Row(Kind.CONV, _flat(tensor), tensor, relu=layer.relu)
        else:
            stride, same = min(layer.stride, tensor.length), layer.padding == "same"
            row = Row(Kind.CONV, tensor, tensor, layer.kernel, stride, same, relu=layer.relu)
        channels = layer.dense or layer.conv or 0
        if channels > core.MAX_CHANNELS:
            self._note(f"a layer has {channels} channels, of at most {core.MAX_CHANNELS}")
        if row.fan_in > core.MAX_FAN_IN:
            self._note(f"a layer sums {row.fan_in} inputs, of at most {core.MAX_FAN_IN}")
        zero = -128 if layer.relu else 0
        return self._append(row, Tensor(0, row.unpooled_length, channels, zero, exponent))

    def normalize(self, tensor: Tensor) -> Tensor:
        if tensor.size > MAX_NORMALIZED:
            raise HfedslError(
                f"a clipped cut has at most {MAX_NORMALIZED} values, not {tensor.size}"
            )
        output = Tensor(0, 1, tensor.size, 0, NORMALIZED_EXPONENT)
        return self._append(Row(Kind.NORMALIZE, _flat(tensor), output), output)

    def _note(self, excess: str) -> None:
        self.excess = self.excess or excess

    def _pool(self, tensor: Tensor, kind: Kind, width: int, may_fuse: bool) -> Tensor:
        output = replace(tensor, length=tensor.length // width)
        if may_fuse and kind is Kind.MAX_POOL and width <= core.MAX_POOL:
            last = self.rows[-1]
            if last.kind is Kind.CONV and last.pool == 1:
                return self._append(replace(self.rows.pop(), pool=width), output)
        return self._append(Row(kind, tensor, output, pool=width), output)

    def _append(self, row: Row, output: Tensor) -> Tensor:
        if len(self.rows) == core.MAX_LAYERS:
            self._note(f"it has more than {core.MAX_LAYERS} layers")
        if output.size > MAX_TENSOR:
            self._note(f"a layer has {output.size} outputs, of at most {MAX_TENSOR}")
        last = self.rows[-1].output if self.rows else self.inputs[-1]
        self.rows.append(replace(row, output=replace(output, offset=last.offset + last.size)))
        return self.rows[-1].output
