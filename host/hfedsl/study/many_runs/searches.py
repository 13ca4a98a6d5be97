"""Which points a sweep tries. A search gives the next ones from the scores of those before."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from hfedsl.errors import HfedslError
from hfedsl.study.many_runs.search_space import Dimension, Point

MAX_TRIALS = 1000
USUAL_TRIALS = 24
# Proposed together. It is fixed, so that the trials do not depend on how many run at once.
WAVE = 4
RANDOM_TRIALS = 8
FRESH_POINT_TRIES = 200
FAILED_SCORE = -1.0

Scored = tuple[Point, float | None]


class Search(Protocol):
    trials: int  # at most

    def propose(self, earlier: Sequence[Scored]) -> list[Point]:
        """None once the search is over."""


class Grid:
    def __init__(self, space: Sequence[Dimension], trials: int | None, _seed: int) -> None:
        self._axes = {dimension.name: dimension.grid() for dimension in space}
        self.trials = math.prod(map(len, self._axes.values()))
        if self.trials > (most := trials or MAX_TRIALS):
            raise HfedslError(
                f"this grid has {self.trials:,} trials, and the limit is {most:,}; "
                "vary less, or use --search guided"
            )

    def propose(self, earlier: Sequence[Scored]) -> list[Point]:
        points = () if earlier else itertools.product(*self._axes.values())
        return [dict(zip(self._axes, values, strict=True)) for values in points]


class Guided:
    """Optuna's tree-structured Parzen estimator. It starts from the recipe's own values."""

    def __init__(self, space: Sequence[Dimension], trials: int | None, seed: int) -> None:
        try:
            import optuna
        except ImportError as error:
            raise HfedslError(
                "a guided search needs Optuna: pip install 'hfedsl[sweep]', or use --search grid"
            ) from error
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._optuna, self._space, self._seed = optuna, space, seed
        self._distributions = {each.name: self._distribution(each) for each in space}
        self.trials = trials or USUAL_TRIALS

    def propose(self, earlier: Sequence[Scored]) -> list[Point]:
        if len(earlier) >= self.trials:
            return []
        # Each wave has a study of its own, so a resumed search needs only the scores.
        seed = int(np.random.default_rng([self._seed, len(earlier)]).integers(2**31))
        samplers = self._optuna.samplers
        guided = samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS)
        random = samplers.RandomSampler(seed + 1)
        study = self._optuna.create_study(direction="maximize", sampler=guided)
        study.add_trials(self._as_trial(*scored) for scored in earlier)
        if not earlier:
            study.enqueue_trial({each.name: each.own for each in self._space if each.own})
        tried = [point for point, _ in earlier]
        goal = min(len(earlier) + WAVE, self.trials)
        for _ in range(FRESH_POINT_TRIES):
            trial = study.ask(self._distributions)
            if (point := self._point_of(trial.params)) in tried:
                study.tell(trial, state=self._optuna.trial.TrialState.FAIL)
                study.sampler = random
                continue
            study.sampler = guided
            tried.append(point)
            if len(tried) == goal:
                break
        return tried[len(earlier) :]

    def _distribution(self, dimension: Dimension) -> Any:
        kinds = self._optuna.distributions
        if not dimension.is_range:  # by index, since a value may be a list of layers
            return kinds.CategoricalDistribution(range(len(dimension.values)))
        low, high = dimension.values
        kind = kinds.IntDistribution if dimension.is_whole else kinds.FloatDistribution
        return kind(low, high, log=dimension.is_logarithmic)

    def _point_of(self, drawn: dict[str, Any]) -> Point:
        pairs = ((each, drawn[each.name]) for each in self._space)
        return {d.name: d.tidied(value) if d.is_range else d.values[value] for d, value in pairs}

    def _as_trial(self, point: Point, score: float | None) -> Any:
        pairs = ((each, point[each.name]) for each in self._space)
        return self._optuna.trial.create_trial(
            params={d.name: value if d.is_range else d.values.index(value) for d, value in pairs},
            distributions=self._distributions,
            value=FAILED_SCORE if score is None else score,
        )


SEARCHES: dict[str, type[Grid | Guided]] = {"grid": Grid, "guided": Guided}
