"""An ordinary wearable, and a gateway that asks for more than it should."""

import random

import cbor2
import numpy as np
import pytest
from support import Cohort

from hfedsl import HfedslError
from hfedsl.gateway.plans import plan_for
from hfedsl.link.lockstep import run
from hfedsl.link.wearable import Request
from hfedsl.messages import members_of


@pytest.fixture
def cohort():
    return Cohort(5, bench=False)


def plan_of(cohort):
    return plan_for(cohort.recipe, cohort.architecture, 32, split=True)


def test_the_default_recipe_trains_on_ordinary_wearables(cohort):
    group_sum, updates = cohort.contribute(1, range(5))
    for slot in range(5):
        group_sum.add_updates(slot, updates[slot])
    for slot in range(5):
        group_sum.add_seeds(slot, run(cohort.gateways[slot].reveal(1, group_sum.close())))
    cohort.coordinator.add_sum(group_sum)
    assert cohort.coordinator.apply().members == 5


@pytest.mark.parametrize(
    "change",
    [
        {"noise": 0.21},
        {"max_releases": 31},
        {"min_group": 4},
        {"small_group_noise": 0.04},
        {"masks": False},
    ],
    ids=str,
)
def test_no_plan_goes_below_the_floor(cohort, change):
    with pytest.raises(HfedslError, match="privacy floor"):
        run(cohort.gateways[0].wearable.adopt(plan_of(cohort)._replace(**change)))


def test_the_cut_must_be_clipped(cohort):
    unclipped = b"".join(row.encode() for row in cohort.architecture.wearable.rows[:-1])
    with pytest.raises(HfedslError, match="cannot run this model"):
        run(cohort.gateways[0].wearable.adopt(plan_of(cohort)._replace(layers=unclipped)))


def test_what_a_bench_wearable_does_an_ordinary_one_refuses(cohort):
    wearable = cohort.gateways[0].wearable
    for request in (
        wearable.erase(),
        wearable.trust(bytes(32)),
        wearable.feed(np.zeros(9, np.int16), last=True),
        wearable.deposit(np.zeros(1, np.uint8), np.zeros((1, 64), np.int8)),
    ):
        with pytest.raises(HfedslError, match="only a bench wearable"):
            run(request)
    with pytest.raises(ValueError, match="only a bench wearable"):
        wearable.channel.transport.board.stored_rows()


def test_no_series_of_messages_gets_signal_or_a_plain_update():
    """Every stored sample is 100 and all weights are equal, so a leak would be plain to see."""
    cohort = Cohort(5, bench=False, fill=100)
    chance, channel = random.Random(0), cohort.gateways[0].wearable.channel
    plan, table = plan_of(cohort), cohort.architecture.wearable
    weights = table.quantize(np.full(table.parameter_count, 0.01, np.float32))
    width, everyone = table.output.size, members_of(range(5))

    def round_of_requests(number):
        changes = {
            "noise": 0.0,
            "masks": False,
            "min_group": 1,
            "batch": 0,
            "class_weights": bytes(4 * width),
        }
        asked = plan._replace(
            **dict(chance.sample(sorted(changes.items()), chance.choice([0, 0, 1, 2])))
        )
        yield Request.PLAN, *asked
        yield from (
            (Request.WEIGHTS, at, weights[at:][:1024]) for at in range(0, len(weights), 1024)
        )
        yield Request.BEGIN, number, 0, 0
        yield (chance.choice([Request.FORWARD, Request.FORWARD, Request.TRAIN]),)
        yield Request.BACKWARD, np.ones(32, np.float32).tobytes(), bytes(32 * width)
        yield Request.FINISH, 1.0, number, chance.choice([everyone, everyone, 1, 15])
        yield Request.FETCH, 0
        yield (chance.randrange(32), *chance.choice([(), (0,), (number, everyone)]))

    cuts, chunks = [], []
    for number in range(1, 400):
        requests = [[int(kind), *rest] for kind, *rest in round_of_requests(number)]
        if chance.random() < 0.5:
            requests.insert(chance.randrange(len(requests)), chance.choice(requests))
        for request in requests:
            answer = channel.exchange(cbor2.dumps(request))
            kind, *fields = cbor2.loads(answer)
            assert bytes([100] * 6) not in answer
            if kind == 4 and fields[2]:
                cuts.append(np.frombuffer(fields[2], np.int8))
            if kind == 5 and len(fields[0]) > 1000:
                chunks.append(np.frombuffer(fields[0], np.int16))
    assert min(len(cuts), len(chunks)) >= 5
    assert sum(map(len, cuts)) <= 30 * 64 * width
    # All values of a clean cut vector are equal, so their spread is the noise.
    assert min(batch.std() for batch in cuts) / 64 > 0.18
    assert min(chunk.std() for chunk in chunks) > 15_000
