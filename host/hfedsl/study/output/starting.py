"""The parameters that a run starts from: drawn afresh, or an earlier run's."""

from pathlib import Path

from hfedsl.arrays import Floats
from hfedsl.errors import HfedslError
from hfedsl.model.architecture import Architecture
from hfedsl.model.blocks import WEARABLE, Layout
from hfedsl.model.recipe import Recipe
from hfedsl.study.methods.method import SHARED_MODEL
from hfedsl.study.output.run_folder import RunFolder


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
    fitting = [
        (head, run)
        for head in layout.heads
        for run in earlier
        if run.architecture == head.architecture
        and run.recipe.data.classes == head.recipe.data.classes
    ]
    first = earlier[0]
    same_cut = first.architecture.wearable == architecture.wearable
    same_windows = first.recipe.signal == recipe.signal
    if not (same_cut and same_windows and (fitting or recipe.takes_blocks_only)):
        raise HfedslError(
            f"--from {from_run} has other layers, classes or windows than this recipe"
        )
    before_cut = first.models()[SHARED_MODEL][: layout.blocks[WEARABLE].size]
    for head in layout.heads:
        parameters[layout.before_cut(head.task)] = before_cut
    for head, run in reversed(fitting):  # where they overlap, the first counts
        layout.put(parameters, head, run.models()[SHARED_MODEL])
    return parameters
