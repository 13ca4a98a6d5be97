from types import SimpleNamespace

import pytest
from support import Cohort

from hfedsl import HfedslError
from hfedsl.link.lockstep import run
from hfedsl.service.gateway.training import Trainee


def test_pausing_ends_the_round_that_the_wearable_has_open():
    cohort = Cohort(1, {"training.local_steps": 2})  # so an open round takes further steps
    state = SimpleNamespace(training={}, paused=False)
    (gateway,) = cohort.gateways
    trainee = Trainee(SimpleNamespace(state=state), gateway)
    run(trainee.follow_store(64))
    assert run(gateway.train(cohort.coordinator.publish(1)))
    state.paused = True
    run(trainee.follow_store(64))
    with pytest.raises(HfedslError, match="out of order"):
        run(gateway.wearable.forward())
    assert run(gateway.train(cohort.coordinator.publish(2)))
