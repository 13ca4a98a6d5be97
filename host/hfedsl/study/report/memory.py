"""The RAM that a run takes on a wearable. A virtual one is asked, and answers for the board."""

from hfedsl.gateway.plans import plan_for
from hfedsl.link.lockstep import run
from hfedsl.link.wearable import Wearable
from hfedsl.study.output.run_folder import RunFolder
from hfedsl.study.wearables.bench import virtual_transport


def training_bytes(folder: RunFolder) -> int:
    recipe, transport = folder.recipe, virtual_transport()
    split = folder.record.method != "fedavg"
    plan = plan_for(recipe, folder.architecture, recipe.training.batch, split=split)
    run(Wearable(transport).adopt(plan))
    return transport.board.training_bytes()
