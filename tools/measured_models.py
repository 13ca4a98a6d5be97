"""The models that the benchmarks measure. To add one, add a line to `named_tables`."""

from dataclasses import replace

import numpy as np

from hfedsl.errors import HfedslError
from hfedsl.model.architecture import Architecture
from hfedsl.model.layer_table import Kind, LayerTable, Row, Tensor
from hfedsl.model.layers import Layer, Layers
from hfedsl.model.recipe import Privacy, Recipe
from hfedsl.model.recipe_file import BUILT_IN, load_recipe

EXPONENT = -5  # of every activation: a value of 1 is 32 steps


def window(length: int, channels: int) -> tuple[Tensor, ...]:
    return (Tensor(0, length, channels, zero=0, exponent=EXPONENT),)


def conv(channels: int, kernel: int, stride: int = 1, pool: int = 1) -> tuple[Layer, ...]:
    """A convolution with "same" padding, a ReLU and a max pool."""
    layer = Layer(conv=channels, kernel=kernel, stride=stride)
    return (layer, Layer(max_pool=pool)) if pool > 1 else (layer,)


MODEL_C_WINDOW = window(187, 2)
MODEL_C = Layers(
    signal=(*conv(16, 5, pool=2), *conv(32, 3, pool=8), Layer(dense=16, relu=False)),
    head=(Layer(dense=128), Layer(dense=128)),
)


def named_tables() -> dict[str, LayerTable]:
    two_convolutions = (*conv(16, 5, pool=2), *conv(32, 3))
    return {
        "A": _table(window(187, 1), two_convolutions),
        "B": _table(window(128, 6), two_convolutions),
        "C": _table(MODEL_C_WINDOW, MODEL_C.signal),
    }


def recipe_tables() -> dict[str, LayerTable]:
    def table(recipe: Recipe) -> LayerTable:
        if not recipe.data.classes:  # they come from data, and shape only the head
            recipe = recipe.with_keys(data={"classes": ("a", "b")})
        return Architecture.of(recipe).wearable

    return {name: table(load_recipe(name)) for name in BUILT_IN}


def seeded_table(seed: int) -> LayerTable:
    """Two or three convolutions and a dense layer, of 100k to 500k multiply-accumulates."""
    random = np.random.default_rng(seed)

    def draw(low: int, high: int) -> int:
        return int(random.integers(low, high + 1))

    while True:
        length = draw(96, 256)
        inputs, layers = window(length, draw(1, 6)), list[Layer]()
        for _ in range(draw(2, 3)):
            stride = 2 if draw(1, 4) == 1 else 1
            channels, kernel, pool = draw(8, 40), draw(2, 9), draw(1, 4)
            layers += conv(channels, kernel, stride, pool)
            if (length := -(-length // stride) // pool) < 8:
                break
        try:
            table = _table(inputs, (*layers, Layer(dense=draw(8, 32), relu=False)))
        except HfedslError:  # too big for the wearable
            continue
        weights = sum(row.fan_in * row.output.channels for row in table.rows)
        if 100_000 < table.multiply_accumulates <= 500_000 and weights <= 20_000:
            return table


def describe(table: LayerTable) -> str:
    """Such as "187x2 c16k5p2 d16"."""

    def name(row: Row) -> str:
        if row.kind is not Kind.CONV:
            pools = {Kind.MAX_POOL: f"p{row.pool}", Kind.AVERAGE_POOL: f"a{row.pool}"}
            return pools.get(row.kind, "norm")
        if row.input.length == 1:
            return f"d{row.output.channels}"
        extras = {"s": row.stride, "p": row.pool}
        suffix = "".join(f"{key}{value}" for key, value in extras.items() if value > 1)
        return f"c{row.output.channels}k{row.kernel}{suffix}"

    inputs = "+".join(f"{tensor.length}x{tensor.channels}" for tensor in table.inputs)
    return " ".join([inputs, *map(name, table.rows)])


def _table(inputs: tuple[Tensor, ...], layers: tuple[Layer, ...]) -> LayerTable:
    """Only the layers, as CMSIS-NN's figures have them: the cut is not clipped."""
    # The head is not measured. It pools, so that a wide cut does not make it too big.
    model = Layers(signal=layers, head=() if layers[-1].dense else (Layer(max_pool=8),))
    changes = {"model": model, "privacy": Privacy(clip=False, noise=0)}
    recipe = load_recipe("ecg").model_copy(update=changes)
    *rows, last = Architecture.of(recipe, inputs).wearable.rows
    # A step's cost depends on how many outputs saturate, so their range is part of the model.
    output = replace(last.output, exponent=EXPONENT)
    return LayerTable(inputs, (*rows, replace(last, output=output)))
