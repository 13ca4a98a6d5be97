"""The parameters that a run starts from: drawn afresh, or an earlier run's."""

from pathlib import Path

from hfedsl.arrays import Floats
from hfedsl.errors import HfedslError
from hfedsl.model.architecture import Architecture
from hfedsl.model.blocks import WEARABLE, Layout
from hfedsl.model.recipe import Recipe
from hfedsl.study.method import SHARED_MODEL
from hfedsl.study.run_folder import RunFolder


def initial_parameters(
    recipe: Recipe, architecture: Architecture, seed: int, from_run: str | Path | None
) -> Floats:
    layout = Layout.of(recipe, architecture)
    parameters = layout.initial_parameters(seed)
    if from_run is None:
        if recipe.mixing.frozen:
            raise HfedslError("mixing.frozen keeps layers as they start, so it needs --from")
        return parameters
    earlier = [run for run in RunFolder(from_run).plain_runs() if SHARED_MODEL in run.models()]
    if not earlier:
        raise HfedslError(f"--from {from_run} has no shared model: each client trained alone")
    cut, fitting = layout.blocks[WEARABLE].size, 0
    for head in layout.heads:
        for run in earlier:
            same_classes = run.recipe.data.classes == head.recipe.data.classes
            if same_classes and run.architecture == head.architecture:
                parameters[layout.span_of(head)] = run.models()[SHARED_MODEL][cut:]
                fitting += 1
                break
    first = earlier[0]
    same_cut = first.architecture.wearable == architecture.wearable
    same_windows = first.recipe.signal == recipe.signal
    if not (same_cut and same_windows and (fitting or recipe.takes_blocks_only)):
        raise HfedslError(
            f"--from {from_run} has other layers, classes or windows than this recipe"
        )
    parameters[:cut] = first.models()[SHARED_MODEL][:cut]
    return parameters
