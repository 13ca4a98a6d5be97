"""What fits a wearable. A virtual one is asked, so the firmware's own limits decide."""

from hfedsl.errors import TooBigError
from hfedsl.gateway.installing import image_of
from hfedsl.gateway.plans import plan_for
from hfedsl.link.lockstep import run
from hfedsl.link.wearable import Wearable
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe import Recipe
from hfedsl.study.wearables.bench import virtual_transport

SMALL_HEADS = ((64, 64), (32, 32), (16,))  # dense widths, best first


def _require_fit(recipe: Recipe) -> None:
    architecture, wearable = Architecture.of(recipe), Wearable(virtual_transport())
    architecture.require_whole()
    run(wearable.install(image_of(recipe, architecture.whole, architecture.initial_parameters(0))))


def small_head_for(recipe: Recipe, method: str) -> tuple[int, ...] | None:
    """The head to distil, or None if the recipe's own fits. Refuses what could not be used."""
    if method != "centralized":
        architecture, split = Architecture.of(recipe), method != "fedavg"
        if not split:
            architecture.require_whole()
        plan = plan_for(recipe, architecture, recipe.training.batch, split=split)
        run(Wearable(virtual_transport()).adopt(plan))
    if method == "fedavg":
        _require_fit(recipe)
    if _fits(recipe):
        return None
    for widths in SMALL_HEADS:
        if _fits(recipe.with_small_head(widths)):
            return widths
    _require_fit(recipe.with_small_head(()))  # not even the class scores alone: says why
    return ()


def _fits(recipe: Recipe) -> bool:
    try:
        _require_fit(recipe)
    except TooBigError:
        return False
    return True
