"""The wearable's backward pass and optimizer, through the protocol, against TensorFlow."""

import numpy as np
import pytest
from support import NO_AUGMENTATION, Rig, random_layers

from hfedsl.coordinator.coordinator import Coordinator
from hfedsl.errors import HfedslError
from hfedsl.gateway.gateway import Gateway
from hfedsl.gateway.head import HeadTrainer
from hfedsl.link.lockstep import run
from hfedsl.model.keras_network import KerasNetwork
from hfedsl.model.layer_table import Kind, LayerTable
from hfedsl.model.tensorflow import tf
from hfedsl.model.updates import TALLY_BYTES
from hfedsl.study.methods.rounds import play_cohort

RATE = 0.02
# One member, and a coordinator that takes its step as it is.
EXACT = NO_AUGMENTATION | {
    "privacy.noise": 0,
    "privacy.min_group": 1,
    "privacy.masks": "off",
    "training.rounds": 1,
    "training.easy_below": 0,
    "training.batch": 64,
    "training.local_epochs": 0,
    "training.strategy": "fedavg",
    "training.local_rate": RATE,
    "training.update_bits": 32,
    "training.update_clip": 10,
}
MODELS = [("ecg", {}), ("ecg-paper", {})] + [("ecg", random_layers(seed)) for seed in range(4)]


def change_in_one_round(rig, split):
    trainers = [HeadTrainer(rig.architecture.head, rig.recipe)] if split else []
    gateway = Gateway(rig.wearable, rig.recipe, rig.architecture, trainers, bytes(32))
    coordinator = Coordinator(rig.recipe, rig.architecture, rig.parameters, split=split)
    run(gateway.prepare())
    play_cohort(coordinator, coordinator.publish(1), [gateway], [0])
    summary = coordinator.apply()
    return coordinator.parameters - rig.parameters, summary


def rounded(values, to):
    """`to` going forward, and the identity going backward."""
    return values + tf.stop_gradient(to - values)


def tensorflow_layer(row, parameters, inputs, in_int8):
    values = tf.reshape(inputs, (len(inputs), row.input.length, row.input.channels))
    if row.kind is Kind.NORMALIZE:
        return tf.math.l2_normalize(values, -1)
    if row.kind is Kind.CONV:
        weights = tf.reshape(parameters[: -row.output.channels], (row.output.channels, -1))
        if in_int8:
            step = np.abs(weights).max(axis=1, keepdims=True) / 127
            weights = rounded(weights, tf.round(weights / step) * step)
        kernel = tf.reshape(tf.transpose(weights), (row.kernel, row.input.channels, -1))
        values = tf.nn.conv1d(values, kernel, row.stride, "SAME" if row.same_padding else "VALID")
        values += parameters[-row.output.channels :]
    pool = tf.nn.avg_pool1d if row.kind is Kind.AVERAGE_POOL else tf.nn.max_pool1d
    return pool(values, row.pool, row.pool, "VALID")


def gradient_in_tensorflow(rig, parameters):
    """Float arithmetic at the wearable's own int8 activations, which tflite-micro vouches for."""
    labels, windows = rig.stored()
    windows, whole, variable = windows.copy(), rig.architecture.whole, tf.Variable(parameters)
    tensors = {t: windows[:, t.offset :][:, : t.size] / np.float32(32) for t in whole.inputs}
    with tf.GradientTape() as tape:
        parts = tf.split(variable, [row.parameter_count for row in whole.rows])
        for index, (row, part) in enumerate(zip(whole.rows, parts, strict=True)):
            inputs = tf.concat([tensors[tensor] for tensor in whole.feeders(row)], 1)
            in_int8 = index < len(rig.table.rows)
            values = tf.reshape(tensorflow_layer(row, part, inputs, in_int8), (len(inputs), -1))
            if in_int8:
                so_far = LayerTable(whole.inputs, whole.rows[: index + 1])
                levels = so_far.run(so_far.quantize(parameters[: so_far.parameter_count]), windows)
                if row.kind is Kind.CONV:
                    values *= np.float32((levels > -128) & (levels < 127))
                real = (np.float32(levels) - row.output.zero) * 2.0**row.output.exponent
                values = rounded(values, real)
            elif row.relu:
                values = tf.clip_by_value(values, 0, 255 / 32)
            tensors[row.output] = values
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(np.int32(labels), values)
        objective = tf.reduce_mean(losses * np.float32(rig.recipe.class_weights)[labels])
    return tape.gradient(objective, variable).numpy(), np.mean(losses)


def worst_layer_error(rig, change, expected):
    ends = np.cumsum([row.parameter_count for row in rig.architecture.whole.rows])
    layers = zip(np.split(change, ends), np.split(expected, ends), strict=True)
    return max(np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in layers if len(b))


@pytest.mark.parametrize("split", [True, False], ids=["split", "whole"])
@pytest.mark.parametrize(("name", "settings"), MODELS)
def test_gradients_match_tensorflows_within_int8_rounding(name, settings, split):
    rig = Rig(name, settings | EXACT, count=64, split=split)
    change, summary = change_in_one_round(rig, split)
    gradient, loss = gradient_in_tensorflow(rig, rig.parameters)
    # Without a cut, the head's deltas are rounded to int8 too.
    assert worst_layer_error(rig, change, -RATE * gradient) < (0.015 if split else 0.03)
    assert summary.loss == pytest.approx(loss, abs=0.001)


@pytest.mark.parametrize("split", [True, False], ids=["split", "whole"])
def test_local_steps_follow_sgd(split):
    rig = Rig("ecg", EXACT | {"training.local_steps": 12}, count=64, split=split)
    change, _ = change_in_one_round(rig, split)
    parameters = rig.parameters
    for _ in range(12):
        parameters = parameters - RATE * gradient_in_tensorflow(rig, parameters)[0]
    first_step_repeated = -12 * RATE * gradient_in_tensorflow(rig, rig.parameters)[0]
    # The two paths round differently from the second step on, and that flips some ReLUs.
    error = np.linalg.norm(change - (parameters - rig.parameters))
    assert error < 0.2 * np.linalg.norm(change)
    assert error < 0.6 * np.linalg.norm(change - first_step_repeated)


@pytest.mark.parametrize(("name", "settings"), MODELS)
def test_the_float_keras_model_scores_as_the_int8_one_does(name, settings):
    rig = Rig(name, settings, split=False)
    windows = rig.stored()[1].copy()
    scores = KerasNetwork(rig.table)(rig.parameters, windows / np.float32(32))
    assert np.abs(scores - rig.table.run(rig.weights, windows) / 8).mean() < 0.06


def test_gradients_of_very_different_sizes_add_up_in_one_batch():
    layers = {
        "model.signal": [],
        "model.features": [],
        "model.joint": [{"dense": 8, "relu": False}],
    }
    rig = Rig("ecg", EXACT | layers | {"privacy.clip": False}, count=64)
    rig.begin()
    _, cuts = run(rig.wearable.forward())
    random = np.random.default_rng(0)
    scales = (10 ** random.uniform(-6, -2, 64)).astype(np.float32)
    gradients = random.integers(-127, 128, (64, 8), np.int8)
    run(rig.wearable.backward(scales, gradients))
    finished = run(rig.wearable.finish(1, 1, 1, 4 * rig.table.parameter_count))
    update = np.frombuffer(finished, np.int32, offset=TALLY_BYTES)

    unclamped = np.isin(cuts, (-128, 127), invert=True).reshape(64, 8)
    deltas = gradients * scales[:, None] * unclamped / 64
    inputs = rig.stored()[1][rig.drawn_rows(), : rig.table.inputs[0].size] / 32
    expected = np.concatenate([(deltas.T @ inputs).ravel(), deltas.sum(axis=0)])
    np.testing.assert_allclose(update * 10 / 2**20, expected, atol=3e-4)


@pytest.mark.parametrize("split", [True, False], ids=["split", "whole"])
def test_fedprox_steps_follow_the_gradient_of_the_proximal_objective(split):
    mu, settings = 20, {"training.local_steps": 6, "training.strategy": "fedprox"}
    rig = Rig("ecg", EXACT | settings | {"training.proximal": mu}, count=64, split=split)
    change, _ = change_in_one_round(rig, split)
    parameters = rig.parameters
    for _ in range(6):
        gradient = gradient_in_tensorflow(rig, parameters)[0] + mu * (parameters - rig.parameters)
        parameters = parameters - RATE * gradient
    # Without the pull, the change would be more than twice as long.
    assert np.linalg.norm(change - (parameters - rig.parameters)) < 0.25 * np.linalg.norm(change)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("spread", [0, 1e-3, 1e-1, 10])
def test_weights_sent_as_changes_give_the_same_cuts_in_no_more_bytes(seed, spread):
    amended, loaded = (Rig("ecg", random_layers(seed) if seed else None) for _ in range(2))
    moved = amended.parameters[: amended.table.parameter_count]
    moved += np.random.default_rng(seed).normal(0, spread, len(moved))
    weights, sent = amended.table.quantize(moved), []
    for rig in amended, loaded:
        rig.begin()
        before = rig.wearable.channel.bytes_sent
        run(
            rig.wearable.amend(rig.weights, weights)
            if rig is amended
            else rig.wearable.load(weights)
        )
        sent.append(rig.wearable.channel.bytes_sent - before)
        run(rig.wearable.begin(2))
    assert np.array_equal(run(amended.wearable.forward())[1], run(loaded.wearable.forward())[1])
    assert sent[0] < sent[1] * (0.6 if spread < 0.01 else 1.05)


def test_changes_are_refused_by_a_wearable_that_holds_no_weights():
    rig = Rig()
    with pytest.raises(HfedslError, match="out of order"):
        run(rig.wearable.amend(rig.weights, rig.weights))
