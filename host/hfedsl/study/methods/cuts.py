"""Where each wearable cuts the model: at the narrow noised cut, or not at all.

Both meet any privacy floor. No cut sends a larger update but nothing in a step, so it can win
where many local steps cross a weak link.
"""

from collections.abc import Sequence

import numpy as np

from hfedsl.errors import TooBigError
from hfedsl.gateway.plans import steps_for
from hfedsl.link.traffic import RADIO_PACKET_BYTES
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe import Recipe
from hfedsl.model.updates import update_format, value_bytes
from hfedsl.native import core
from hfedsl.study.energy import Usage
from hfedsl.study.energy.prices import Prices
from hfedsl.study.energy.units import amounts
from hfedsl.study.methods.fleet import Numbers
from hfedsl.study.wearables.fitting import small_head_for

FRAME_BYTES = 64  # around an exchange's data, both ways
FIXED_EXCHANGES = 3  # begin, finish and reveal
LABEL_AND_SCALE_BYTES = 5


def choose_splits(
    recipe: Recipe,
    architecture: Architecture,
    links: Numbers,
    charges: Numbers,
    stored: Sequence[int],
) -> list[bool]:
    """Whether each keeps the narrow cut. Groups form within a cut, so each needs the floor."""
    try:
        small_head_for(recipe, "fedavg")
    except TooBigError:
        return [True] * len(links)
    narrow, uncut = (
        # As a share of what is left, so that low batteries decide where all must choose alike.
        round_joules(recipe, architecture, links, stored, split=split) / charges
        for split in (True, False)
    )
    splits = narrow <= uncut
    if min(splits.sum(), (~splits).sum()) < recipe.privacy.min_group:
        splits[:] = narrow.sum() <= uncut.sum()
    return list(map(bool, splits))


def round_joules(
    recipe: Recipe,
    architecture: Architecture,
    links: Numbers,
    stored: Sequence[int],
    *,
    split: bool,
) -> Numbers:
    """What each wearable expects a round to cost, from its link and its number of windows."""
    table = architecture.on_wearable(split=split)
    usage = Usage(Prices(recipe, architecture, split=split), len(links))
    update_bytes = value_bytes(table.parameter_count, update_format(recipe, split=split).bits)
    window_bytes = split * (2 * table.output.size + LABEL_AND_SCALE_BYTES)
    noised = len(links) < usage.prices.noised_below
    neighbors = min(core.NEIGHBORS, len(links) - 1)
    once = amounts(loads=1, updates=1, noised_updates=noised, neighbors=neighbors)
    joules = []
    for link, count in zip(links, stored, strict=True):
        batch, steps = steps_for(recipe, count)
        windows = batch * steps
        size = table.parameter_count + update_bytes + windows * window_bytes
        exchanges = FIXED_EXCHANGES + steps * (1 + split) + size // core.MAX_DATA_BYTES
        size += exchanges * FRAME_BYTES
        on_air = amounts(link_bytes=size, packets=size / RADIO_PACKET_BYTES + 2 * exchanges) / link
        work = amounts(forwards=windows, backwards=windows, steps=steps, exchanges=exchanges)
        joules.append(usage.joules_of(once + work + on_air))
    return np.array(joules)
