"""Has wearables label their own beats with a trained model."""

from dataclasses import replace

from hfedsl.arrays import Floats
from hfedsl.gateway.installing import image_of
from hfedsl.link.lockstep import Procedure
from hfedsl.link.wearable import Replay, Wearable
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe import Recipe


class ModelLabeller:
    def __init__(self, recipe: Recipe, architecture: Architecture, parameters: Floats) -> None:
        self.windows = 0  # that the filled stores hold
        self._image = image_of(recipe, architecture.whole, parameters)
        self._confidence = recipe.adaptation.confidence

    def replay(self, wearable: Wearable, replay: Replay) -> Procedure[None]:
        if not len(replay.beat_samples):
            replay = replace(replay, sensing=replay.sensing._replace(detect=True))
        yield from wearable.install(self._image)
        yield from wearable.sense(replay.sensing, classify=False)
        yield from wearable.self_label(self._confidence)
        yield from wearable.play(replay)

    def count(self, wearable: Wearable) -> Procedure[None]:
        """Once its store is filled."""
        status = yield from wearable.status()
        self.windows += status.model_labelled
