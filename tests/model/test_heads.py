"""Named heads and users' own, up to one step on a gateway."""

import hashlib
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from hfedsl.errors import HfedslError
from hfedsl.gateway.head import HeadJob, HeadTrainer
from hfedsl.model.architecture import Architecture
from hfedsl.model.heads import HEADS
from hfedsl.model.keras_network import KerasNetwork
from hfedsl.model.recipe_file import load_recipe, to_toml
from hfedsl.model.tensorflow import keras
from hfedsl.study.wearables.fitting import small_head_for

layers = keras.layers


def recipe_with(head, base="activity", **model):
    classes = {} if base.startswith("ecg") else {"data.classes": ["a", "b", "c"]}
    return load_recipe(base, classes | {"model": {"head": head, **model}})


def start_of(head, seed=0):
    architecture = Architecture.of(recipe_with(head))
    parameters = architecture.initial_parameters(seed)[architecture.wearable.parameter_count :]
    return architecture.head, parameters


def jobs_for(table, parameters, counts):
    random = np.random.default_rng(0)
    return [
        HeadJob(
            parameters,
            random.integers(0, 3, count, np.uint8),
            random.integers(-40, 40, count * table.input_bytes, np.int8),
        )
        for count in counts
    ]


def saved(path, *stack):
    keras.Sequential(stack).save(path / "own.keras")
    return path / "own.keras"


def digest_of_a_step():
    table, parameters = start_of("resnet")
    trainer = HeadTrainer(table, recipe_with("resnet"))
    results = trainer.step(jobs_for(table, parameters, [32] * 26))
    return hashlib.sha256(b"".join(part.tobytes() for each in results for part in each)).hexdigest()


@pytest.mark.parametrize("name", HEADS)
def test_a_head_reads_the_order_of_time_and_uses_all_its_matrices(name):
    table, parameters = start_of(name)
    assert len(parameters) == sum(outputs * (inputs + 1) for outputs, inputs in table.matrices)
    cuts = np.random.default_rng(0).normal(0, 0.3, (4, table.input_bytes)).astype(np.float32)
    network, swapped = KerasNetwork(table), cuts.copy()
    swapped[:, :4], swapped[:, 12:16] = cuts[:, 12:16], cuts[:, :4]
    scores = network(parameters, cuts).numpy()
    assert scores.shape == (4, 3)
    assert np.abs(network(parameters, swapped) - scores).max() > 1e-4
    end = 0
    for outputs, inputs in table.matrices:
        moved, end = parameters.copy(), end + outputs * (inputs + 1)
        moved[end - outputs : end] += 0.5
        assert np.abs(network(moved, cuts) - scores).max() > 1e-4


def test_an_lstm_computes_the_textbook_cell_from_one_matrix_and_its_biases():
    table, parameters = start_of("lstm")
    assert table.matrices == [(128, 20 + 32), (3, 32)]
    parameters = np.random.default_rng(0).normal(0, 0.2, len(parameters)).astype(np.float32)
    cell, bias, last, last_bias = np.split(parameters, np.cumsum([128 * 52, 128, 3 * 32]))
    cut = np.random.default_rng(1).normal(0, 0.3, 48).astype(np.float32)
    hidden = memory = np.zeros(32)
    for step in cut[:32].reshape(8, 4):
        gates = (cell.reshape(128, 52) @ np.r_[step, cut[32:], hidden] + bias).reshape(4, 32)
        admit, keep, _, show = 1 / (1 + np.exp(-gates))
        memory = keep * memory + admit * np.tanh(gates[2])
        hidden = show * np.tanh(memory)
    expected = last.reshape(3, 32) @ hidden + last_bias
    assert KerasNetwork(table)(parameters, cut[None]).numpy()[0] == pytest.approx(
        expected, abs=1e-5
    )


def test_a_step_gives_the_slope_of_the_loss_and_the_same_bits_alone_as_in_company():
    table, parameters = start_of("gru")
    trainer, jobs = HeadTrainer(table, recipe_with("gru")), jobs_for(table, parameters, [7, 32])
    together, (alone,) = trainer.step(jobs), trainer.step(jobs[:1])
    assert [part.tobytes() for part in together[0]] == [part.tobytes() for part in alone]
    nudge = 0.01 * alone.parameter_gradient / np.linalg.norm(alone.parameter_gradient)
    up, down = trainer.step([jobs[0]._replace(parameters=parameters + n) for n in (nudge, -nudge)])
    slope = (up.loss_sum - down.loss_sum) / 7 / 0.02
    assert slope == pytest.approx(np.linalg.norm(alone.parameter_gradient), rel=0.02)


def test_another_process_with_other_threads_gives_the_same_bits():
    threads = {"TF_NUM_INTRAOP_THREADS": "7", "PYTHONPATH": str(Path(__file__).parent)}
    script = "import test_heads; print(test_heads.digest_of_a_step())"
    other = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | threads, capture_output=True, check=True
    )
    assert other.stdout.decode().strip() == digest_of_a_step()


def test_the_seed_decides_the_first_weights():
    assert not np.array_equal(start_of("rnn", 1)[1], start_of("rnn", 2)[1])


@pytest.mark.parametrize("base", ["activity", "ppg", "ecg"])
def test_every_recipe_gets_a_cut_with_a_time_axis_that_its_small_head_shares(base):
    recipe = recipe_with("LSTM", base)
    architecture, widths = Architecture.of(recipe), small_head_for(recipe, "hfedsl")
    assert architecture.head.tail.steps >= 8
    assert Architecture.of(recipe.with_small_head(widths)).wearable == architecture.wearable
    assert recipe.privacy == load_recipe(base).privacy


def test_layers_that_keep_time_themselves_stay_as_they_are():
    paper = Architecture.of(recipe_with("gru", "ecg-paper"))
    assert paper.wearable == Architecture.of(load_recipe("ecg-paper")).wearable
    assert paper.head.tail.input_shape == (93, 32)


def test_the_mlp_runs_on_the_wearable_as_it_is_and_leaves_the_cut_alone():
    recipe = recipe_with("mlp")
    assert small_head_for(recipe, "hfedsl") is None
    assert Architecture.of(recipe).wearable == Architecture.of(recipe_with([])).wearable


@pytest.mark.parametrize(
    ("last", "matrices"),
    [
        (lambda: layers.Dense(3, activation="softmax"), [(3, 5)]),
        (lambda: layers.Dense(3), [(3, 5)]),
        (lambda: layers.Dense(9, activation="relu"), [(9, 5), (3, 9)]),
    ],
)
def test_a_keras_file_may_end_in_scores_or_their_softmax_or_before_them(tmp_path, last, matrices):
    hidden = (layers.Dense(5), layers.BatchNormalization(), layers.Dropout(0.5))
    file = saved(tmp_path, keras.Input((16,)), *hidden, last())
    (tmp_path / "recipe.toml").write_text(to_toml(recipe_with(str(file))))
    file.unlink()
    table = Architecture.of(load_recipe(tmp_path / "recipe.toml")).head
    assert table.matrices == [(5, 16), (5, 1), *matrices]
    parameters = np.zeros(table.parameter_count, np.float32)
    parameters[-3:] = (2, 0, -1)
    scores = KerasNetwork(table)(parameters, np.ones((1, 16), np.float32)).numpy()[0]
    assert scores - scores[1] == pytest.approx([2, 0, -1], abs=1e-5)


@pytest.mark.parametrize(
    ("stack", "fault"),
    [
        (lambda: (keras.Input((16,)), layers.Lambda(lambda x: x)), "Lambda"),
        (lambda: (keras.Input((128, 6)), layers.GRU(4)), r"shape is \(8, 20\)"),
        (lambda: (keras.Input((16,)), layers.Dense(7, activation="softmax")), "softmax of 7"),
        (lambda: (keras.Input((16,)), layers.Dense(3, trainable=False)), "frozen weights"),
        (lambda: (keras.Input((16,)), layers.Dense(2100), layers.Dense(2100)), "trains at most"),
    ],
)
def test_a_keras_file_that_cannot_be_a_head_is_refused_in_one_line(tmp_path, stack, fault):
    with pytest.raises(HfedslError, match=fault) as refusal:
        start_of(saved(tmp_path, *stack()))
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("config", [None, b"\xff", b"[1]", b"{}", b" " * 300_000])
def test_a_damaged_keras_file_is_refused(tmp_path, config):
    with zipfile.ZipFile(tmp_path / "own.keras", "w") as archive:
        archive.writestr("other" if config is None else "config.json", config or b"")
    with pytest.raises(HfedslError, match=r"(?i)keras"):
        start_of(tmp_path / "own.keras")


@pytest.mark.parametrize(
    ("head", "model", "fault"),
    [
        ("transformer", {}, "one of mlp, cnn"),
        ("absent.keras", {}, "no such file"),
        ("json:JSONDecoder", {}, "not a subclass"),
        ("lstm", {"cut_steps": 0}, "this cut has none"),
        ("lstm", {"cut_steps": 64}, "leaves only 32"),
    ],
)
def test_a_head_that_cannot_be_had_is_refused(head, model, fault):
    with pytest.raises(HfedslError, match=fault):
        Architecture.of(recipe_with(head, **model)).initial_parameters(0)
