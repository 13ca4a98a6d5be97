"""Deals the training data to wearables."""

from collections.abc import Sequence

import numpy as np

from hfedsl.arrays import Integers, Labels
from hfedsl.errors import HfedslError
from hfedsl.link.lockstep import Procedure
from hfedsl.link.wearable import Wearable
from hfedsl.model.data_settings import Data
from hfedsl.model.recipe import Recipe
from hfedsl.study.parts.splits import Part, by_wearer
from hfedsl.study.wearables.bench import Bench, fill_store, pooled_windows, run_in_blocks
from hfedsl.study.wearables.model_labels import ModelLabeller


def deal(
    parts: Sequence[Part],
    recipe: Recipe,
    bench: Bench,
    peaks: str,
    labeller: ModelLabeller | None = None,
) -> dict[str, Wearable]:
    """Wearables with filled stores, by the name of their wearer or silo."""
    data, wearers = recipe.data, by_wearer(parts)
    count = len(wearers) if data.clients == "wearer" else data.silos
    if len(bench.devices) > count:
        raise HfedslError(f"there are {len(bench.devices)} wearables but data for only {count}")
    wearables = [bench.wearable(index) for index in range(count)]
    if data.clients == "wearer":
        pairs = zip(wearables, wearers.values(), strict=True)
        run_in_blocks(fill_store(wearable, own, recipe, peaks, labeller) for wearable, own in pairs)
        return dict(zip(wearers, wearables, strict=True))

    labels, windows = pooled_windows(parts, recipe, peaks, labeller)

    def fill(wearable: Wearable, rows: Integers) -> Procedure[None]:
        yield from wearable.erase()
        yield from wearable.deposit(labels[rows], windows[rows])

    run_in_blocks(map(fill, wearables, silo_rows(labels, data, bench.seed)))
    return {f"silo-{index + 1}": wearable for index, wearable in enumerate(wearables)}


def silo_rows(labels: Labels, data: Data, seed: int) -> list[Integers]:
    """Which windows each silo gets. Dirichlet silos get unequal shares of each class."""
    random = np.random.default_rng([seed, 1])
    order = random.permutation(len(labels))
    if data.clients == "iid":
        return np.array_split(order, data.silos)
    silo_of = np.empty(len(labels), np.int64)
    for label in np.unique(labels):
        members = labels[order] == label
        shares = random.dirichlet(np.full(data.silos, data.dirichlet_alpha))
        silo_of[members] = random.choice(data.silos, members.sum(), p=shares)
    ends = np.cumsum(np.bincount(silo_of, minlength=data.silos))
    return np.split(order[np.argsort(silo_of, kind="stable")], ends[:-1])
