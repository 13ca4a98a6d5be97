import numpy as np
import pytest

from hfedsl.messages import members_of
from hfedsl.model.updates import TALLY_BYTES
from hfedsl.native import core
from hfedsl.study.energy.prices import smallest_crowd


@pytest.mark.parametrize("min_group", [1, 5, 12, 30])
def test_noise_is_priced_for_just_the_groups_whose_updates_get_it(min_group):
    form, zeros = core.UpdateFormat(1, 16, 0, 0.05), np.zeros(64, np.float32)
    for size in range(min_group, core.MAX_GROUP + 1):
        fewest = core.fewest_remaining(members_of(range(size)), min_group)
        update = form.encode(zeros, 1, 0, 0, fewest, bytes(32), 1)
        assert any(update[TALLY_BYTES:]) == (size < smallest_crowd(min_group))
