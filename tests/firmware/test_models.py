"""The installed model and the wearer's private copy, through the wearable's messages."""

import numpy as np
import pytest
from heartbeats import RECIPE, constant_model, listen_as_installed, rhythm
from support import Rig, random_windows

from hfedsl import HfedslError
from hfedsl.gateway.installing import image_of
from hfedsl.gateway.personalizing import personalize, settings_for
from hfedsl.gateway.plans import plan_for
from hfedsl.link.lockstep import run
from hfedsl.link.provisioning import provisioning_record
from hfedsl.link.requests import Request
from hfedsl.link.virtual import VirtualTransport
from hfedsl.link.wearable import Wearable
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe_file import load_recipe
from hfedsl.native import core
from hfedsl.study.wearables.bench import virtual_transport

BEATS = rhythm(("N", 40, 0.8))
QUICK = load_recipe("ecg", {"personalization.steps": 20})
ARCHITECTURE = Architecture.of(QUICK)
N, S, V, F = range(4)


def classes_given(wearable):
    return set(listen_as_installed(BEATS, wearable)[0].predicted.tolist()) - {-1}


def wearer_of_class(label, model="N"):
    """Every stored window has this label, so a private copy gives it to every beat."""
    rig = Rig(settings={"privacy.masks": "off"}, count=0)
    windows = random_windows(60, rig.table.input_bytes)
    run(rig.wearable.deposit(np.full(60, label, np.uint8), windows))
    run(rig.wearable.install(constant_model(model)))
    return rig


def tuned(wearable, steps=150):
    recipe = load_recipe("ecg", {"personalization.steps": steps, "personalization.batch": 4})
    return run(personalize(wearable, recipe, ARCHITECTURE))


def test_after_a_reset_it_classifies_and_alerts_with_no_plan_or_weights():
    transport = virtual_transport()
    wearable = Wearable(transport)
    with pytest.raises(HfedslError, match="no model installed"):
        classes_given(wearable)
    run(wearable.install(constant_model("V")))
    transport.board.reset()
    beats, news = listen_as_installed(BEATS, wearable)
    assert V in beats.predicted
    assert "ventricular_run" in [alert.kind for alert in news.alerts]


def test_classifying_in_the_middle_of_a_step_disturbs_neither():
    def update(interrupted):
        rig = wearer_of_class(S, model="V")
        rig.begin()
        labels, _ = run(rig.wearable.forward())
        assert not interrupted or classes_given(rig.wearable) == {V}
        gradients = random_windows(len(labels), rig.table.output.size)
        run(rig.wearable.backward(np.full(len(labels), 0.01, np.float32), gradients))
        return run(rig.wearable.finish(1, 1, 1, 2 * rig.table.parameter_count))

    assert update(interrupted=True) == update(interrupted=False)


def test_a_reset_at_any_message_of_an_install_leaves_the_old_model():
    rig, image = wearer_of_class(N, model="S"), constant_model("V")
    step = core.MAX_DATA_BYTES
    for end in range(step, len(image), step):
        for at in range(0, end, step):
            request = int(Request.INSTALL), len(image), at, image[at : at + step]
            assert run(rig.wearable.channel.ask(request)) == [0]
        assert classes_given(rig.wearable) == {S}
        rig.transport.board.reset()
        assert classes_given(rig.wearable) == {S}
    for name in "VNFV":  # through every slot
        run(rig.wearable.install(constant_model(name)))
        rig.transport.board.reset()
        assert classes_given(rig.wearable) == {RECIPE.data.classes.index(name)}


def test_a_damaged_image_is_refused_or_runs_and_never_costs_the_model():
    wearable, image = wearer_of_class(N, model="S").wearable, constant_model("V")
    for bad in (image[:-4], image + bytes(4), image[:8], bytes(len(image)), image * 4):
        with pytest.raises(HfedslError, match=r"cannot run this model|kB of flash"):
            run(wearable.install(bad))
    assert classes_given(wearable) == {S}
    random = np.random.default_rng(0)
    for _ in range(300):
        damaged = bytearray(image)
        damaged[random.integers(4, 500)] = random.integers(256)
        try:
            run(wearable.install(bytes(damaged)))
        except HfedslError:
            continue
        classes_given(wearable)


def test_a_model_that_is_just_too_big_is_said_to_need_more_than_there_is():
    with pytest.raises(HfedslError, match=r"needs 22\.9 kB of flash, and there are 22\.8 kB"):
        run(Wearable(virtual_transport()).install(bytes(core.MAX_IMAGE_BYTES + 4)))


def test_a_private_copy_outlives_resets_and_shared_models_until_it_is_discarded():
    rig = wearer_of_class(S)
    assert tuned(rig.wearable).kept
    for name in "VFVF":
        run(rig.wearable.install(constant_model(name)))
        rig.transport.board.reset()
        assert classes_given(rig.wearable) == {S}
    run(rig.wearable.discard())
    assert classes_given(rig.wearable) == {F}
    rig.transport.board.reset()
    assert run(rig.wearable.models()) == (True, False, False)


def test_a_private_copy_waits_while_the_shared_model_has_other_classes():
    wearable = wearer_of_class(V).wearable
    tuned(wearable)
    run(wearable.install(constant_model("normal", load_recipe("ecg", {"data.labels": "binary"}))))
    assert (run(wearable.models()), classes_given(wearable)) == ((True, True, False), {0})
    run(wearable.install(constant_model("N")))
    assert classes_given(wearable) == {V}


def test_a_copy_is_kept_only_if_it_beats_the_model_in_use():
    wearable = wearer_of_class(S).wearable
    assert tuned(wearable).kept
    verdict = tuned(wearable, steps=1)
    assert (verdict.kept, classes_given(wearable)) == (False, {S})
    assert 10 <= verdict.held_back <= 14
    assert verdict.frozen_layers == 0


def test_personalizing_neither_uses_nor_renews_releases():
    def batches(personalizing):
        rig, drawn = Rig(settings={"privacy.max_releases": 2}, count=48), []
        run(rig.wearable.install(constant_model("N")))
        for number in range(1, 7):
            if personalizing:
                run(personalize(rig.wearable, QUICK, ARCHITECTURE))
                run(rig.wearable.adopt(rig.plan))
            rig.begin(number)
            drawn.append(run(rig.wearable.forward())[1].tobytes())
        return drawn

    drawn = batches(personalizing=True)
    assert drawn == batches(personalizing=False)
    assert drawn[3] != b"" == drawn[4]


def test_no_message_of_a_round_reaches_a_private_copy():
    rig = wearer_of_class(S)
    wearable = rig.wearable
    rig.begin()
    run(wearable.forward())
    run(wearable.personalize(settings_for(QUICK, ARCHITECTURE)))
    for stage in (wearable.tune(5, 32), wearable.conclude()):
        run(stage)
        steps = (wearable.load(rig.weights), wearable.begin(2), wearable.forward())
        for step in (*steps, wearable.train(), wearable.finish(1, 2, 1, 4)):
            with pytest.raises(HfedslError, match="out of order"):
                run(step)
    run(wearable.personalize(settings_for(QUICK, ARCHITECTURE)))
    run(wearable.adopt(rig.plan))
    with pytest.raises(HfedslError, match="out of order"):
        run(wearable.tune(1, 32))


def test_a_lone_ordinary_wearable_personalizes_at_its_floor():
    transport = virtual_transport()
    wearable = Wearable(transport)
    windows = random_windows(60, ARCHITECTURE.whole.input_bytes)
    run(wearable.deposit(np.full(60, S, np.uint8), windows))
    ordinary = VirtualTransport(provisioning_record(bench=False), bytes(64))
    ordinary.board.take_flash_of(transport.board)
    wearable = Wearable(ordinary)
    with pytest.raises(HfedslError, match="floor"):
        run(wearable.adopt(plan_for(QUICK.with_privacy(min_group=1), ARCHITECTURE, 8, split=False)))
    run(wearable.install(image_of(QUICK, ARCHITECTURE.whole, ARCHITECTURE.initial_parameters(0))))
    assert tuned(wearable).kept
    assert run(wearable.models()).uses_private
