"""The adaptive cut."""

import numpy as np
import pytest
from support import random_windows

from hfedsl import HfedslError
from hfedsl.link.lockstep import run
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe_file import load_recipe
from hfedsl.study.methods.cuts import choose_splits, round_joules
from hfedsl.study.methods.federation import Federation
from hfedsl.study.methods.method import Setting
from hfedsl.study.wearables.bench import Bench

STORED = 192
FLEET = {
    "data.classes": list("abcdef"),
    "training.rounds": 2,
    "training.local_steps": 5,
    "privacy.min_group": 3,
    "fleet.weak_share": 0.5,
    "fleet.weak_link": 0.25,
    "selection.min_link": 0.2,
}


def started(settings, *, split=True):
    recipe, bench = load_recipe("activity", FLEET | settings), Bench()
    architecture = Architecture.of(recipe)
    wearables = {str(index): bench.wearable(index) for index in range(6)}
    for seed, wearable in enumerate(wearables.values()):
        windows = random_windows(STORED, architecture.whole.input_bytes, seed)
        run(wearable.deposit(np.arange(STORED, dtype=np.uint8) % 6, windows))
    setting = Setting(recipe, architecture, (), bench, architecture.initial_parameters(0))
    return Federation(setting, wearables, split=split)


def played(settings, *, split=True):
    federation = started(settings, split=split)
    assert [federation.play_round(number).members for number in (1, 2)] == [6, 6]
    return federation


def splits(settings, links, charges=1):
    recipe = load_recipe("activity", FLEET | settings)
    return choose_splits(
        recipe, Architecture.of(recipe), np.array(links), np.array(charges), [STORED] * len(links)
    )


def test_weak_links_drop_the_cut_and_the_fleet_spends_less_than_at_either_fixed_one():
    adaptive = played({"mixing.adaptive_cut": True})
    assert adaptive.figures()["cuts"] == {"narrow": 3, "none": 3}
    fixed = [played({}, split=split).usage.joules()["total"] for split in (True, False)]
    assert 0.9 * min(fixed) < adaptive.usage.joules()["total"] < min(fixed)
    by_cause = adaptive.usage.report()["joules_by_cause"]
    assert sum(by_cause.values()) == pytest.approx(adaptive.usage.joules()["total"])


def test_masks_cancel_within_each_cut():
    masked, counted = (
        played({"mixing.adaptive_cut": True, "privacy.masks": masks}).models()[""]
        for masks in ("always", "counted")
    )
    assert np.array_equal(masked, counted)


def test_a_fleet_that_all_drops_the_cut_trains_the_model_that_fedavg_does():
    weak = {"fleet.weak_share": 1}
    adaptive, uncut = played(weak | {"mixing.adaptive_cut": True}), played(weak, split=False)
    assert np.array_equal(adaptive.models()[""], uncut.models()[""])
    assert [own.branch.shared for own in adaptive.trained_heads()] == [True]


@pytest.mark.parametrize("split", [True, False])
def test_the_expected_price_of_a_round_is_near_the_metered_one(split):
    recipe = load_recipe("activity", FLEET)
    links = np.array([1, 0.25] * 3)
    expected = round_joules(recipe, Architecture.of(recipe), links, [STORED] * 6, split=split)
    federation = started({}, split=split)
    before = federation.usage.joules()["total"]
    federation.play_round(1)
    assert expected.sum() == pytest.approx(federation.usage.joules()["total"] - before, 0.1)


def test_the_narrow_cut_stays_for_one_step_for_too_few_and_for_a_head_too_big():
    mixed = [1, 1, 1, 0.25, 0.25, 0.25]
    assert splits({}, mixed) == [True] * 3 + [False] * 3
    assert all(splits({"training.local_steps": 1}, mixed))
    assert all(splits({}, [1] * 11 + [0.25]))
    assert all(splits({"training.local_steps": 999, "model.head": [{"dense": 256}] * 2}, mixed))


def test_where_all_must_choose_alike_a_nearly_flat_battery_decides():
    links = [1] * 11 + [0.25]
    assert all(splits({}, links, [1] * 12))
    assert not any(splits({}, links, [1] * 11 + [0.01]))


def test_it_does_not_mix_with_several_heads():
    with pytest.raises(HfedslError, match="one shared head"):
        load_recipe("activity", {"mixing.adaptive_cut": True, "mixing.personal": 1})
