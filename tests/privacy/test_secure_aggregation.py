"""Real wearables, gateways and a coordinator, with members dropping out at every step."""

from contextlib import closing

import numpy as np
import pytest
from scipy import stats
from support import SMALL_COHORT, Cohort

import hfedsl
from hfedsl.coordinator.enrollment import Authority
from hfedsl.link.lockstep import run
from hfedsl.messages import members_of, slots_of
from hfedsl.model.updates import TALLY_BYTES
from hfedsl.native import core
from hfedsl.study.wearables.bench import open_device

SIZE = 14


def values(update):
    return np.frombuffer(update, np.int16, offset=TALLY_BYTES)


def plain_sum(updates):
    """In 64 bits, where nothing wraps."""
    return [
        np.sum([np.r_[np.frombuffer(u, np.int32, 4), values(u)] for u in block], 0, np.int64)
        for block in zip(*updates, strict=True)
    ]


def check_rounds_with_dropouts(first_device, rounds):
    masked, plain = Cohort(SIZE, device=first_device), Cohort(SIZE, {"privacy.masks": "counted"})
    random, outcomes = np.random.default_rng(rounds), []
    for number in range(1, rounds + 1):
        rate = random.choice([0, 0.05, 0.15, 0.4])
        ready, delivered, answered = (
            np.flatnonzero(random.random(SIZE) >= rate).tolist() for _ in range(3)
        )
        group_sum, updates = masked.contribute(number, ready)
        _, plain_updates = plain.contribute(number, ready)
        if group_sum is None:
            assert len(ready) < 5
            continue
        senders = [slot for slot in ready if slot in delivered]
        for slot in senders:
            group_sum.add_updates(slot, updates[slot])
        remaining = group_sum.close()
        for slot in ready:  # late, or a second time
            group_sum.add_updates(slot, updates[slot])
        for slot in set(slots_of(remaining)) & set(answered):
            group_sum.add_seeds(slot, run(masked.gateways[slot].reveal(number, remaining)))
        if (opened := group_sum.open()) is not None:
            expected = plain_sum([plain_updates[slot] for slot in senders])
            for ours, theirs in zip(plain_sum([opened]), expected, strict=True):
                np.testing.assert_array_equal(ours, theirs)
        elif remaining and set(senders) <= set(answered):
            pytest.fail("all who remained answered, and yet the sum stayed closed")
        outcomes.append((opened is not None, senders != ready, not set(senders) <= set(answered)))
    return set(outcomes)


def test_the_masked_sum_is_the_plain_sum_of_those_who_remain_or_is_abandoned():
    outcomes = check_rounds_with_dropouts(None, rounds=150)
    assert {(True, lost, silent) for lost in (False, True) for silent in (False, True)} < outcomes


def test_the_masks_of_a_wearable_in_renode_cancel_with_those_of_virtual_ones():
    with closing(open_device("renode:")) as transport:
        outcomes = check_rounds_with_dropouts(transport, rounds=25)
    assert {(True, False, False), (True, True, False)} < outcomes


def test_a_masked_update_is_uniform_noise_even_without_its_own_mask():
    cohort = Cohort(SIZE)
    group_sum, updates = cohort.contribute(1, range(SIZE))
    seeds = run(cohort.gateways[0].reveal(1, group_sum.group.members))
    for update, block in zip(updates[0], seeds, strict=True):
        shares = np.frombuffer(block, np.uint8).reshape(-1, 2, 32)[:, 0]
        own_seed = np.bitwise_xor.reduce(shares).tobytes()
        for seen in (update, core.apply_masks(update, 16, [(own_seed, True)])):
            assert stats.kstest(values(seen), "uniform", (-32768, 65536)).pvalue > 1e-6


def test_a_late_update_stays_hidden_behind_every_seed_that_was_revealed():
    cohort = Cohort(6)
    _, updates = cohort.contribute(1, range(6))
    remaining = members_of(range(5))
    revealed = [run(cohort.gateways[slot].reveal(1, remaining))[0] for slot in range(5)]
    # Slot 5 is everyone's last neighbor, and subtracted each pair's mask.
    pair_seeds = [(seeds[-32:], False) for seeds in revealed]
    assert values(core.apply_masks(updates[5][0], 16, pair_seeds)).std() > 15_000
    with pytest.raises(hfedsl.HfedslError, match="privacy floor"):
        run(cohort.gateways[5].reveal(1, remaining))
    # Its neighbors hold the shares of its own mask, and now keep them for good.
    with pytest.raises(hfedsl.HfedslError, match="out of order"):
        run(cohort.gateways[0].reveal(1, members_of(range(6))))


def test_no_seed_comes_twice_across_rounds_and_restarts():
    cohort, seen = Cohort(6), []
    for number in (1, 2, 3):
        group_sum, _ = cohort.contribute(number, range(6))
        seeds = run(cohort.gateways[0].reveal(number, group_sum.group.members))
        seen += [block[at : at + 32] for block in seeds for at in range(0, len(block), 32)]
        cohort.restart(0)
        with pytest.raises(hfedsl.HfedslError, match="not a new one"):
            cohort.contribute(number, [0])
    assert len(set(seen)) == len(seen) == 60


def test_an_update_is_masked_for_one_group_only():
    cohort = Cohort(7)
    cohort.contribute(1, range(7))
    with pytest.raises(hfedsl.HfedslError, match="out of order"):
        run(cohort.gateways[0].wearable.finish(1, 2, members_of(range(5)), 4))


@pytest.mark.parametrize(
    "remaining",
    [range(4), range(16), set(range(26)) - {4, 5, 6, 7, 16, 17, 18, 19}, range(27)],
    ids=["below the floor", "under two thirds", "in two pieces", "with a stranger"],
)
def test_nothing_is_revealed_for_a_set_whose_sum_would_say_too_much(remaining):
    cohort = Cohort(26)
    cohort.contribute(1, range(26))
    with pytest.raises(hfedsl.HfedslError, match="privacy floor"):
        run(cohort.gateways[0].reveal(1, members_of(remaining)))


def test_the_ring_survives_the_loss_of_any_seven():
    random = np.random.default_rng(0)
    for _ in range(2000):
        slots = random.permutation(64)[: random.integers(9, 65)].tolist()
        assert core.neighbors_of(slots[0], members_of(slots)).bit_count() == 8
        assert core.in_one_piece(members_of(slots[7:]), members_of(slots))


def test_a_gateway_cannot_invent_neighbors_or_count_one_twice():
    cohort = Cohort(5, bench=False)
    wearable, key = cohort.gateways[0].wearable, bytes(range(32))
    tampered = bytearray(cohort.certificates[1].wearable)
    tampered[30] ^= 1
    for certificate in (
        Authority().enroll("made up", 0, 9, (key, key), bench=False).wearable,
        cohort.authority.enroll("elsewhere", 1, 9, (key, key), bench=False).wearable,
        cohort.authority.enroll("on a desk", 0, 9, (key, key), bench=True).wearable,
        cohort.certificates[1].gateway,
        bytes(tampered),
    ):
        with pytest.raises(hfedsl.HfedslError, match="not enrolled"):
            run(wearable.introduce(certificate))

    second_device = cohort.authority.enroll("wearer 1", 0, 9, (key, key), bench=False)
    run(wearable.introduce(second_device.wearable))
    for slots, cause in (([0, 1, 2, 3, 8], "not enrolled"), ([0, 1, 2, 3, 9], "privacy floor")):
        with pytest.raises(hfedsl.HfedslError, match=cause):
            run(wearable.finish(1, 1, members_of(slots), 4))


@pytest.mark.parametrize("method", ["hfedsl", "fedavg"])
def test_counting_masks_gives_the_model_and_the_cost_that_generating_them_does(tmp_path, method):
    counted, generated = (
        hfedsl.train(
            "ecg",
            SMALL_COHORT,
            tmp_path / masks,
            method=method,
            settings={"training.rounds": 10, "privacy.masks": masks},
        )
        for masks in ("on", "always")
    )
    assert counted["model_sha256"] == generated["model_sha256"]
    assert counted["energy_joules"] == pytest.approx(generated["energy_joules"], rel=0.005)
