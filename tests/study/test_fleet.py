"""Dry runs with slow, flaky and draining wearables."""

import numpy as np
import pytest
from support import SMALL_COHORT, Cohort, random_windows

import hfedsl
from hfedsl.link.hardware import millivolts_at
from hfedsl.link.lockstep import run, run_together
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe_file import load_recipe
from hfedsl.study.methods.federation import Federation
from hfedsl.study.methods.method import Setting
from hfedsl.study.methods.rounds import sum_group
from hfedsl.study.wearables.bench import Bench

TROUBLED = {"fleet.slow_share": 0.2, "fleet.dropout": 0.1}


def played(rounds, settings, count=20):
    recipe = load_recipe("ecg", {"training.rounds": rounds, "privacy.max_releases": 999} | settings)
    architecture, bench = Architecture.of(recipe), Bench()
    wearables = {str(index): bench.wearable(index) for index in range(count)}
    for index, wearable in enumerate(wearables.values()):
        windows = random_windows(64, architecture.whole.input_bytes, index)
        run(wearable.deposit(np.arange(64, dtype=np.uint8) % 5, windows))
    setting = Setting(recipe, architecture, (), bench, architecture.initial_parameters(0))
    federation = Federation(setting, wearables, split=True)
    assert all(federation.play_round(number) for number in range(1, rounds + 1))
    return federation


def test_asynchronous_rounds_come_sooner_and_leave_nobody_out():
    waiting = played(40, {"fleet.slow_share": 0.25})
    hurrying = played(40, {"fleet.slow_share": 0.25, "schedule.first": 12})
    assert hurrying.usage.seconds < waiting.usage.seconds / 3
    assert {gateway.sums_entered for gateway in waiting.gateways} == {40}
    assert min(gateway.sums_entered for gateway in hurrying.gateways) >= 3


def test_with_dropouts_and_stale_updates_real_masks_give_the_model_that_counted_ones_do():
    settings = TROUBLED | {"schedule.first": 8, "fleet.dropout": 0.3}
    counted, masked = (played(25, settings | {"privacy.masks": m}, 12) for m in ("on", "always"))
    assert np.array_equal(counted.models()[""], masked.models()[""])
    assert counted.figures() == masked.figures()
    assert counted.figures()["groups"]["abandoned"] > 0


def test_wearers_who_are_seldom_home_train_over_days():
    federation = played(60, {"fleet.hours_a_day": 3, "schedule.deadline_s": 1800})
    assert federation.usage.seconds > 3 * 86400
    assert all(gateway.sums_entered for gateway in federation.gateways)


def test_draining_batteries_sit_rounds_out():
    federation = played(3, {"fleet.battery_hours": 24})
    low = [gateway.condition.battery <= 0.2 for gateway in federation.gateways]
    assert any(low)
    assert [gateway.sums_entered for gateway in federation.gateways] == [3 * (not x) for x in low]


def test_the_gateway_judges_battery_link_and_data_and_judges_again_later():
    cohort = Cohort(4, {"selection.min_fresh": 60})
    flat, weak, empty, _ = (gateway.wearable for gateway in cohort.gateways)
    flat.channel.transport.board.sensors.battery_millivolts = millivolts_at(0.19)
    weak.channel.quality = 0.3
    run(empty.erase())
    assert run_together(gateway.is_fit(0) for gateway in cohort.gateways) == [0, 0, 0, 1]
    for gateway, word in zip(cohort.gateways, ("battery", "link", "data"), strict=False):
        assert word in gateway.objection
    flat.channel.transport.board.sensors.battery_millivolts = millivolts_at(0.22)
    assert run(cohort.gateways[0].is_fit(60))


@pytest.mark.parametrize(("staleness", "weight"), [(0, 1), (3, 0.5), (1000, 0.25)])
def test_a_stale_update_weighs_less_under_the_masks(staleness, weight):
    cohort = Cohort(5, {"schedule.staleness_power": 0.5})
    model = cohort.coordinator.publish(1)
    run_together(gateway.train(model) for gateway in cohort.gateways)
    cohort.coordinator.steps = staleness
    group_sum = cohort.coordinator.form_group(range(5))
    for slot, gateway in enumerate(cohort.gateways):
        group_sum.add_updates(slot, run(gateway.contribute(group_sum.group)))
    for slot, gateway in enumerate(cohort.gateways):
        group_sum.add_seeds(slot, run(gateway.reveal(1, group_sum.close())))
    totals = [np.frombuffer(total, np.int32, 1)[0] / 2**20 for total in group_sum.open()]
    assert totals == [5 * weight] * 2


@pytest.mark.parametrize(("noise", "missed", "times"), [(0, 2, 3), (0, 99, 5), (0.05, 2, 1)])
def test_a_late_sum_stands_for_the_models_it_missed_unless_it_is_noised(noise, missed, times):
    settings = {"privacy.small_group_noise": noise, "training.strategy": "fedsgd"}
    cohort = Cohort(5, settings)
    coordinator, moves = cohort.coordinator, []
    run_together(gateway.train(coordinator.publish(1)) for gateway in cohort.gateways)
    group_sum = sum_group(coordinator, cohort.gateways, list(range(5)))
    for coordinator.steps in (0, missed):
        before = coordinator.parameters
        coordinator.publish(2)
        coordinator.add_sum(group_sum)
        coordinator.apply()
        moves.append(coordinator.parameters - before)
    assert moves[0].any() and np.allclose(moves[1], times * moves[0], atol=1e-6)


def test_an_interrupted_asynchronous_run_resumes_to_the_same_model(tmp_path):
    def interrupt(stage, done, total):
        if (stage, done) == ("Training", 12):
            raise KeyboardInterrupt

    settings = TROUBLED | {"training.rounds": 15, "schedule.first": 5}
    whole = hfedsl.train("ecg", SMALL_COHORT, tmp_path / "a", settings=settings)
    with pytest.raises(KeyboardInterrupt):
        hfedsl.train("ecg", SMALL_COHORT, tmp_path / "b", settings=settings, progress=interrupt)
    resumed = hfedsl.train("ecg", SMALL_COHORT, tmp_path / "b", settings=settings, resume=True)
    assert resumed["model_sha256"] == whole["model_sha256"]
