"""The energy model against a count on the shipped Arm code and the encrypted link."""

from dataclasses import replace

import pytest

import bench_cipher
import bench_masks
from counted_rounds import CASES, CountedRound
from hfedsl.study.energy.cycles import CIPHER_PER_BYTE, INTRODUCTION, SENSING_PER_SECOND
from wearable_profile import count_sensing, ram_of


@pytest.fixture(scope="module")
def counted():
    """The smallest cohort in which a wearable has all its neighbors."""
    bench = CountedRound(replace(CASES["ecg"], wearers=9))
    return bench, *bench.compare()


def test_a_rounds_modelled_cycles_and_bytes_are_within_a_tenth_of_the_count(counted):
    _, result, _ = counted
    assert result["counts"]["forwards"] == 32
    assert result["counts"]["neighbors"] == 8
    assert result["modelled_cycles"] == pytest.approx(result["cycles"], rel=0.1)
    assert result["modelled_bytes"] == pytest.approx(result["bytes"], rel=0.01)


def test_no_causes_error_hides_behind_anothers(counted):
    _, result, _ = counted
    for cause, cycles in result["modelled_cycles_by_cause"].items():
        assert abs(cycles - result["cycles_by_cause"][cause]) < 0.04 * result["cycles"], cause


def test_an_introduction_and_the_cipher_take_the_modelled_cycles():
    masking = bench_masks.measure(size=1000, bits=16, min_group=5)
    assert masking["introduction_cycles"] == pytest.approx(INTRODUCTION, rel=0.1)
    assert bench_cipher.measure()["cycles_per_byte"] == pytest.approx(CIPHER_PER_BYTE, rel=0.1)


def test_a_worn_wearable_spends_the_modelled_cycles(counted):
    sensing, _ = count_sensing(counted[0])
    assert sensing["cycles_per_second"] == pytest.approx(SENSING_PER_SECOND["ecg"], rel=0.2)


def test_a_wearable_that_trains_while_it_is_worn_uses_at_most_62_kb_of_ram(counted):
    assert ram_of(counted[0])["ram_bytes"] <= 62_000
