"""A round and the classifier share their memory, and neither changes the other's results."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
from heartbeats import RECIPE, constant_model, listen, listen_as_installed, rhythm
from lines import Line
from support import Rig, random_layers, random_windows
from worn import Worn, pretrained_image

from arm_wearable import ArmTransport
from hfedsl.errors import HfedslError, TooBigError
from hfedsl.gateway.installing import image_of
from hfedsl.link.lockstep import run
from hfedsl.link.provisioning import provisioning_record
from hfedsl.link.requests import REFUSALS, Request
from hfedsl.link.wearable import Wearable
from hfedsl.model.layer_table import Kind, LayerTable, Row, Tensor
from hfedsl.native import core
from hfedsl.study.wearables.bench import samples_of, virtual_transport

RECORDING = rhythm(("N", 30, 0.7), ("V", 5, 0.5), ("N", 1, 1.1), ("N", 20, 0.7))
UNMASKED = {"privacy.masks": "off", "training.local_steps": 2}


def step(rig, between=lambda: None):
    labels, vectors = run(rig.wearable.forward())
    between()
    scales = np.float32(1e-3 * (np.arange(len(labels)) % 3))
    run(rig.wearable.backward(scales, vectors.reshape(len(labels), -1)))
    between()


def finish(rig):
    return run(rig.wearable.finish(1, 1, 1, rig.plan.update_bits // 8 * rig.table.parameter_count))


def classes_before_in_and_after_a_round(seed):
    rig = Rig("ecg", UNMASKED | {"training.local_steps": 1} | random_layers(seed))
    parameters = np.random.default_rng(seed).normal(0, 0.3, len(rig.parameters)).astype(np.float32)
    run(rig.wearable.install(image_of(rig.recipe, rig.architecture.whole, parameters)))
    before = listen_as_installed(RECORDING, rig.wearable)[0].predicted
    rig.begin()
    step(rig)
    during = listen_as_installed(RECORDING, rig.wearable)[0].predicted
    finish(rig)
    after = listen_as_installed(RECORDING, rig.wearable)[0].predicted
    return list(before), list(during), list(after)


def test_any_model_gives_the_same_classes_from_flash_during_a_round():
    found = [classes_before_in_and_after_a_round(seed) for seed in range(12)]
    assert all(before == during == after for before, during, after in found)
    assert sum(len(set(before)) > 1 for before, _, _ in found) >= 3


@pytest.mark.parametrize("easy_below", [0, 0.3])
def test_a_worn_wearable_alerts_within_a_round_whose_update_stays_the_same(easy_below):
    def update_and_alerts(pieces):
        worn = Worn()
        rig = Rig("ecg", UNMASKED | {"training.easy_below": easy_below}, transport=worn.transport)
        worn.wearable = rig.wearable
        worn.start(RECIPE)
        rig.begin()
        run(rig.wearable.install(pretrained_image()))
        for _ in range(2):
            step(rig, lambda: worn.live(next(pieces, [])))
        return finish(rig), [alert.kind for alert in run(rig.wearable.poll()).alerts]

    update, alerts = update_and_alerts(iter(np.array_split(samples_of(RECORDING), 4)))
    assert alerts == ["ventricular_run"]
    assert (update, []) == update_and_alerts(iter([]))


def test_a_model_that_is_damaged_during_a_round_gives_no_class_and_is_dropped():
    rig = Rig("ecg", UNMASKED)
    run(rig.wearable.install(constant_model("V")))
    rig.begin()
    step(rig)
    flash = np.frombuffer(rig.transport.board.dump_flash(), np.uint8).copy()
    flash[core.FIRST_MODEL_PAGE * core.PAGE_BYTES + 600 :: core.PAGE_BYTES] ^= 1
    rig.transport.board.load_flash(flash.tobytes())
    assert set(listen_as_installed(RECORDING, rig.wearable)[0].predicted) == {-1}
    finish(rig)
    assert not run(rig.wearable.models()).classifies
    assert set(listen(RECORDING, rig.wearable)[0].predicted) == {0}


def test_a_plan_that_would_take_part_of_a_gradient_from_stale_memory_is_refused():
    rig = Rig("ecg", UNMASKED)
    window = Tensor(0, 1, rig.table.input_bytes, 0, -4)
    hidden = Tensor(window.size, 1, 16, 0, -2)
    cut = replace(hidden, offset=window.size + hidden.size)

    def adopt(read):
        layers = Row(Kind.CONV, window, hidden).encode() + Row(Kind.CONV, read, cut).encode()
        run(rig.wearable.adopt(rig.plan._replace(layers=layers, noise=0.0)))

    adopt(hidden)
    with pytest.raises(HfedslError, match="cannot run this model"):
        adopt(replace(hidden, channels=8))


def test_an_update_is_delivered_once_and_the_weights_stay_for_the_next_round():
    rig = Rig("ecg", UNMASKED)
    rig.begin()
    step(rig)
    finish(rig)
    assert REFUSALS[run(rig.wearable.channel.ask((int(Request.FETCH), 0)))[1]].endswith("of order")
    with pytest.raises(HfedslError, match="out of order"):
        run(rig.wearable.begin(2))
    run(rig.wearable.amend(rig.weights, rig.weights))
    run(rig.wearable.begin(2))
    step(rig)


def test_a_round_whose_every_reply_is_lost_once_gives_the_same_update():
    record = provisioning_record(bench=True)

    def update_and_frames(is_lost):
        line = Line(record, bytes(128))
        rig = Rig("ecg", UNMASKED, transport=line)
        run(rig.wearable.install(pretrained_image()))

        def receive(data):
            line.board.work()  # after the last part, the classifier moves in over the update
            return b"" if is_lost(line.sent) else data

        line.before_read = receive
        line.sent.clear()
        rig.begin()
        step(rig)
        return finish(rig), len(line.sent)

    update, frames = update_and_frames(lambda sent: False)
    assert update_and_frames(lambda sent: sent.count(sent[-1]) == 1) == (update, 2 * frames)


@pytest.mark.parametrize(
    ("polls", "apart_s", "is_kept"),
    [(1, 599, True), (1, 601, False), (170, 500, True), (175, 500, False)],
)
def test_a_worn_wearable_keeps_its_update_for_a_day_or_until_its_gateway_is_silent(
    polls, apart_s, is_kept
):
    worn = Worn()
    rig = Rig("ecg", UNMASKED, transport=worn.transport)
    worn.wearable = rig.wearable
    worn.start(RECIPE)
    worn.wait(7200)
    rig.begin()
    step(rig)
    for _ in range(polls):
        worn.wait(apart_s)
        run(rig.wearable.poll())
    with nullcontext() if is_kept else pytest.raises(HfedslError, match="out of order"):
        finish(rig)


def test_a_round_that_finds_no_window_ends_at_once_and_keeps_the_weights():
    rig = Rig("ecg", UNMASKED, count=0)
    rig.begin()
    assert len(run(rig.wearable.forward())[0]) == 0
    run(rig.wearable.begin(2))  # an open round would refuse it


def test_the_largest_model_that_installs_leaves_the_board_room_to_seal_a_window():
    def installs(wearable, window_bytes):
        window = Tensor(0, window_bytes, 1, 0, -4)
        hidden = Tensor(window.size, window_bytes, 4, 0, -2)
        flat = replace(hidden, length=1, channels=hidden.size)
        scores = Tensor(window.size + hidden.size, 1, len(RECIPE.data.classes), 0, -2)
        rows = Row(Kind.CONV, window, hidden), Row(Kind.CONV, flat, scores)
        table = LayerTable((window,), rows)
        parameters = np.full(table.parameter_count, 0.01, np.float32)
        try:
            run(wearable.install(image_of(RECIPE, table, parameters)))
        except TooBigError:
            return False
        return True

    board = ArmTransport(0, 250)
    virtual, wearable = Wearable(virtual_transport()), Wearable(board)
    largest = next(size for size in range(1024, 0, -4) if installs(virtual, size))
    assert installs(wearable, largest)
    run(wearable.deposit(np.zeros(1, np.uint8), random_windows(1, largest)))
    used = board.most_bytes()
    assert 0 <= core.CLASSIFIER_BYTES - used["work"] - used["scratch"] < largest
