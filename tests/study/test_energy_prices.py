import numpy as np
import pytest

from hfedsl.messages import members_of
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe_file import load_recipe
from hfedsl.model.updates import TALLY_BYTES
from hfedsl.native import core
from hfedsl.study.energy.prices import Prices


@pytest.mark.parametrize("min_group", [1, 5, 12, 30])
def test_noise_is_priced_for_just_the_groups_whose_updates_get_it(min_group):
    recipe = load_recipe("ecg", {"privacy.min_group": min_group})
    prices = Prices(recipe, Architecture.of(recipe), split=True)
    form, zeros = core.UpdateFormat(1, 16, 0, 0.05), np.zeros(64, np.float32)
    for size in range(min_group, core.MAX_GROUP + 1):
        fewest = core.fewest_remaining(members_of(range(size)), min_group)
        update = form.encode(zeros, 1, 0, 0, fewest, bytes(32), 1)
        assert any(update[TALLY_BYTES:]) == (size < prices.noised_below)
