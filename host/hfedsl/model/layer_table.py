"""The layer table that drives the wearable's network; firmware/core/nn/layer.h is its reader."""

import struct
from dataclasses import astuple, dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from hfedsl.arrays import Floats, Int8s
from hfedsl.model.float_head import FloatHead
from hfedsl.native import core


class Kind(IntEnum):
    CONV = 0  # dense layers too
    MAX_POOL = 1
    AVERAGE_POOL = 2
    NORMALIZE = 3


@dataclass(frozen=True)
class Tensor:
    """Int8 activations, [position][channel]. A real value is (q - zero) * 2**exponent."""

    offset: int  # among a window's activations
    length: int
    channels: int
    zero: int
    exponent: int

    @property
    def size(self) -> int:
        return self.length * self.channels

    def real(self, levels: Int8s) -> Floats:
        return (levels.astype(np.float32) - self.zero) * np.float32(2.0**self.exponent)


@dataclass(frozen=True)
class Row:
    kind: Kind
    input: Tensor
    output: Tensor
    kernel: int = 1
    stride: int = 1
    same_padding: bool = False
    pool: int = 1
    relu: bool = False

    @property
    def fan_in(self) -> int:
        return self.kernel * self.input.channels

    @property
    def unpooled_length(self) -> int:
        reach = self.input.length - (0 if self.same_padding else self.kernel - 1)
        return -(-reach // self.stride)

    @property
    def parameter_count(self) -> int:
        """The weights, [out channel][tap][in channel], then the biases."""
        return (self.fan_in + 1) * self.output.channels if self.kind is Kind.CONV else 0

    @property
    def multiply_accumulates(self) -> int:
        return self.fan_in * self.output.size * self.pool if self.kind is Kind.CONV else 0

    def encode(self) -> bytes:
        source, length, channels, zero, exponent = astuple(self.input)
        padding = max(0, (self.unpooled_length - 1) * self.stride + self.kernel - length)
        shape = (length, channels, self.output.channels, self.kernel, self.stride, padding // 2)
        rest = (self.pool, self.output.length, self.relu, zero, exponent, self.output.exponent)
        return struct.pack("<14i", self.kind, source, *shape, *rest)


@dataclass(frozen=True)
class LayerTable:
    inputs: tuple[Tensor, ...]  # side by side
    rows: tuple[Row, ...]
    tail: FloatHead | None = None  # follows the rows; a table with one is not for a wearable

    @property
    def input_bytes(self) -> int:
        return sum(tensor.size for tensor in self.inputs)

    @property
    def output(self) -> Tensor:
        return self.rows[-1].output

    @property
    def matrices(self) -> list[tuple[int, int]]:
        """The outputs and inputs of each matrix among the parameters. Its biases follow it."""
        own = [(row.output.channels, row.fan_in) for row in self.rows if row.parameter_count]
        return own + self.tail.network.matrices if self.tail else own

    @cached_property
    def parameter_count(self) -> int:
        return sum(outputs * (inputs + 1) for outputs, inputs in self.matrices)

    @cached_property
    def multiply_accumulates(self) -> int:
        own = sum(row.multiply_accumulates for row in self.rows)
        return own + self.tail.network.multiply_accumulates if self.tail else own

    @cached_property
    def encoded(self) -> bytes:
        return b"".join(row.encode() for row in self.rows)

    def feeders(self, row: Row) -> list[Tensor]:
        """The tensors that make up a row's input: two where branches join."""
        tensors = (*self.inputs, *(other.output for other in self.rows))
        return [t for t in tensors if 0 <= t.offset - row.input.offset < row.input.size]

    def quantize(self, parameters: Floats) -> bytes:
        return core.quantize(self.encoded, self.input_bytes, parameters)

    def run(self, weights: bytes, windows: Int8s) -> Int8s:
        """The wearable's forward pass, without a wearable."""
        outputs = core.run_network(self.encoded, weights, windows)
        return np.frombuffer(outputs, np.int8).reshape(-1, self.output.size)
