"""Has wearables classify recordings, with or without a private copy of the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hfedsl.gateway.installing import image_of, install_afresh
from hfedsl.gateway.personalizing import personalize
from hfedsl.link.lockstep import Procedure
from hfedsl.link.wearable import Wearable
from hfedsl.study.methods.method import SHARED_MODEL
from hfedsl.study.output.run_folder import Deployed
from hfedsl.study.parts.splits import Part, by_wearer
from hfedsl.study.progress import Progress
from hfedsl.study.scores import first_minutes
from hfedsl.study.scores.scoring import Classified
from hfedsl.study.wearables.bench import Bench, replay_of, run_in_blocks


class Outcome(NamedTuple):
    """One wearer's. Without a private copy, the two lists are the same."""

    shared: list[Classified]
    final: list[Classified]
    kept: bool = False
    frozen_layers: int = 0


@dataclass(frozen=True)
class Trial:
    deployed: Deployed
    peaks: str
    personalize_minutes: float | None = None

    def run(self, parts: Sequence[Part], bench: Bench, progress: Progress) -> list[Outcome]:
        recipe, architecture, models = self.deployed
        wearers, owners, done = by_wearer(parts), list(models), 0

        def one(index: int, name: str) -> Procedure[Outcome]:
            nonlocal done
            # Those with no model of their own take the shared one, or else the others in turn.
            lender = SHARED_MODEL if SHARED_MODEL in models else owners[index % len(owners)]
            parameters = models.get(name, models[lender])
            image = image_of(recipe, architecture.whole, parameters)
            outcome = yield from self._wear(bench.wearable(index), image, wearers[name])
            done += 1
            progress("Classifying", done, len(wearers))
            return outcome

        progress("Classifying", 0, len(wearers))
        return run_in_blocks(one(index, name) for index, name in enumerate(wearers))

    def _wear(self, wearable: Wearable, image: bytes, parts: list[Part]) -> Procedure[Outcome]:
        recipe, architecture, _ = self.deployed
        if self.personalize_minutes is None:
            yield from install_afresh(wearable, image)
            results = yield from self._classify(wearable, parts, [0] * len(parts))
            return Outcome(results, results)

        starts = first_minutes.first_samples(parts, self.personalize_minutes)
        yield from wearable.erase()
        yield from wearable.install(image)
        shared = yield from self._classify(wearable, parts, starts)
        for part, start in zip(parts, starts, strict=True):
            replay = replay_of(part, recipe, self.peaks)
            yield from wearable.replay(first_minutes.before(replay, start))
        kept, _, frozen_layers = yield from personalize(wearable, recipe, architecture)
        final = (yield from self._classify(wearable, parts, starts)) if kept else shared
        return Outcome(shared, final, kept, frozen_layers)

    def _classify(
        self, wearable: Wearable, parts: list[Part], starts: list[int]
    ) -> Procedure[list[Classified]]:
        """Plays each recording whole, as it would be worn, and keeps what follows its start."""
        results, recipe = [], self.deployed.recipe
        for part, start in zip(parts, starts, strict=True):
            replay = replay_of(part, recipe, self.peaks)
            result = Classified(part, (yield from wearable.replay(replay, classify=True)))
            results.append(first_minutes.after(result, start, recipe.signal) if start else result)
        return results
