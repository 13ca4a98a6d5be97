"""What a folder's files say about a model, and the means and spreads over several seeds."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, model_validator

from hfedsl.errors import HfedslError
from hfedsl.model.recipe import Privacy
from hfedsl.study.output.run_folder import RunFolder
from hfedsl.study.output.stored import read_stored

UNAUDITABLE = {
    "centralized": "everything, since the raw signal is uploaded",
    "local": "no audit applies, since each gateway sees its wearable's own updates",
}


class _Figures(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class ClassScores(_Figures):
    sensitivity: float
    precision: float
    specificity: float
    f1: float
    support: NonNegativeInt
    unclassified: NonNegativeInt = 0


class Scores(_Figures):
    accuracy: float | None
    macro_f1: float | None
    confusion: list[list[NonNegativeInt]]
    classes: dict[str, ClassScores]

    @model_validator(mode="after")
    def _is_square(self) -> Self:
        if {len(self.confusion), *map(len, self.confusion)} != {len(self.classes)}:
            raise ValueError("the confusion matrix does not fit the classes")
        return self


class Joules(_Figures):
    compute: float
    radio: float
    total: float


class Counts(_Figures):
    link_bytes: int


class Energy(_Figures):
    joules_by_cause: dict[str, float]
    joules_by_tier: dict[str, float]
    battery_share_a_day: dict[str, float]
    training_seconds: float
    counts: Counts


class Metrics(Scores):
    synthetic: bool
    notes: list[str]
    more_tasks: dict[str, Scores] = Field(default_factory=dict)
    energy_joules: Joules | None = None
    energy: Energy | None = None
    differential_privacy: dict[str, float] | None = None


class Audit(_Figures):
    waveform_r2: float | None
    worst_waveform_r2: float
    worst_attempt: str
    reidentification: float | None
    reidentification_by_chance: float | None = None


@dataclass(frozen=True)
class Result:
    """A folder of `evaluate` has no `run`, and a deployed or unfinished run no `metrics`."""

    path: Path
    run: RunFolder | None
    metrics: Metrics | None
    audit: Audit | None

    @classmethod
    def read(cls, path: Path) -> Self:
        metrics, audit = path / "metrics.json", path / "audit.json"
        if not (RunFolder.holds_run(path) or metrics.is_file()):
            raise HfedslError(f"{path} is not a folder of train, evaluate, compare or coordinator")
        return cls(
            path,
            RunFolder(path) if RunFolder.holds_run(path) else None,
            read_stored(metrics, Metrics) if metrics.is_file() else None,
            read_stored(audit, Audit) if audit.is_file() else None,
        )

    @property
    def joules(self) -> Joules | None:
        return self.metrics.energy_joules if self.metrics else None

    @property
    def energy(self) -> Energy | None:
        return self.metrics.energy if self.metrics else None

    @property
    def is_deployed(self) -> bool:
        return self.run is not None and self.run.is_deployed


FIGURES: dict[str, Callable[[Result], float | None]] = {
    "accuracy": lambda each: each.metrics.accuracy if each.metrics else None,
    "macro_f1": lambda each: each.metrics.macro_f1 if each.metrics else None,
    "modelled_joules": lambda each: each.joules.total if each.joules else None,
    "modelled_compute_joules": lambda each: each.joules.compute if each.joules else None,
    "modelled_radio_joules": lambda each: each.joules.radio if each.joules else None,
    "link_bytes": lambda each: each.energy.counts.link_bytes if each.energy else None,
    "modelled_seconds": lambda each: each.energy.training_seconds if each.energy else None,
    "waveform_r2": lambda each: each.audit.waveform_r2 if each.audit else None,
    "worst_waveform_r2": lambda each: each.audit.worst_waveform_r2 if each.audit else None,
    "reidentification": lambda each: each.audit.reidentification if each.audit else None,
}


class Spread(NamedTuple):
    mean: float | None
    sd: float | None  # the sample standard deviation, of two or more

    @classmethod
    def of(cls, values: Sequence[float | None]) -> Self:
        known = [value for value in values if value is not None]
        return cls(
            statistics.fmean(known) if known else None,
            statistics.stdev(known) if len(known) > 1 else None,
        )


def spreads_of(results: Sequence[Result]) -> dict[str, Spread]:
    return {name: Spread.of(list(map(figure, results))) for name, figure in FIGURES.items()}


def leakage_of(results: Sequence[Result]) -> str:
    """In words: where the leakage figures come from, or why there are none."""
    if results and (run := results[0].run) and run.record.method in UNAUDITABLE:
        return UNAUDITABLE[run.record.method]
    audited = sum(result.audit is not None for result in results)
    return f"audited on {audited} of {len(results)} runs" if audited else "not audited"


def below_floor(privacy: Privacy) -> list[str]:
    """The keys that are weaker than the default floor, which ordinary wearables enforce."""
    floor = Privacy()
    weaker = {
        "clip": not privacy.clip,
        "noise": privacy.noise < floor.noise,
        "max_releases": privacy.max_releases > floor.max_releases,
        "min_group": privacy.min_group < floor.min_group,
        "small_group_noise": privacy.small_group_noise < floor.small_group_noise,
        "masks": not privacy.generates_masks,
    }
    return [f"privacy.{key}" for key, is_weaker in weaker.items() if is_weaker]
