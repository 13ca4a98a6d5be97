import numpy as np
import pytest

from hfedsl.coordinator.coordinator import cohorts_of
from hfedsl.coordinator.group_sum import GroupSum
from hfedsl.coordinator.sums import BlockSum
from hfedsl.messages import Group, members_of
from hfedsl.native import core

CLIP = 4


def summed(changes, weights, bits):
    form = core.UpdateFormat(CLIP, bits, 0, 0)
    total = BlockSum(len(changes[0]), form)
    for cohort in cohorts_of(len(changes)):
        group = GroupSum(Group(1, members_of(range(len(cohort)))), bits, 1)
        for slot, i in enumerate(cohort):
            update = form.encode(np.float32(changes[i]), weights[i], 0.5, 0.75, 1, bytes(32), i)
            group.add_updates(slot, [update])
        total.add(group.total()[0], len(cohort))
    return total


@pytest.mark.parametrize(("bits", "tolerance"), [(16, 5e-3), (32, 1e-5)])
def test_the_sum_gives_the_weighted_mean(bits, tolerance):
    random = np.random.default_rng(0)
    changes, weights = random.normal(0, 0.1, (100, 501)), random.integers(1, 33, 100) / 32
    total = summed(changes, weights, bits)
    np.testing.assert_allclose(total.mean(), np.average(changes, 0, weights), atol=tolerance)
    assert (total.weight, total.clipped) == (sum(weights), 0)
    assert total.loss_and_accuracy() == (0.5, 0.75)


@pytest.mark.parametrize("bits", [16, 32])
def test_the_largest_group_of_the_largest_updates_is_clipped_counted_and_cannot_wrap(bits):
    total = summed([[0, -1e9, 0]] * core.MAX_GROUP, [1] * core.MAX_GROUP, bits)
    assert total.mean().tolist() == pytest.approx([0, -CLIP, 0], abs=1e-3)
    assert total.clipped == core.MAX_GROUP


def test_changes_far_below_one_step_survive_on_average_and_nan_does_no_harm():
    assert summed([np.full(50_000, 1e-4)], [1], 16).mean().mean() == pytest.approx(1e-4, rel=0.02)
    assert summed([[np.nan, 1, np.inf]], [1], 16).mean().tolist() == [0, 0, 0]


@pytest.mark.parametrize("count", [1, 64, 65, 129, 1000])
def test_cohorts_hold_everyone_once_and_none_is_small(count):
    cohorts = cohorts_of(count)
    assert sorted(member for cohort in cohorts for member in cohort) == list(range(count))
    assert all(min(count, 32) <= len(cohort) <= 64 for cohort in cohorts)
