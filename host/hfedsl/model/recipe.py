"""What a recipe may say. docs/recipes.md explains each key."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from hfedsl.errors import HfedslError
from hfedsl.model.data_settings import LABEL_MAPS, Data
from hfedsl.model.layers import Layers
from hfedsl.model.mixing import Mixing
from hfedsl.model.round_settings import RoundSettings
from hfedsl.model.settings import Count, Positive, Section, Share
from hfedsl.native import core

WINDOWS_S = (5.12, 2.56, 1.28)  # of motion, best first


class Signal(Section):
    window: Literal["plain", "relative", "motion", "pulse"]
    low_hz: Annotated[float, Field(ge=0.05, le=5)] = 0.7
    high_hz: Annotated[float, Field(gt=5, le=45)] = 30
    window_s: Annotated[float, Field(ge=1, le=12)] | None = None
    overlap: Annotated[float, Field(ge=0, le=0.75)] = 0.5
    gyroscope: bool = True

    @property
    def kind(self) -> Literal["ecg", "motion", "ppg"]:
        return "motion" if self.window == "motion" else "ppg" if self.window == "pulse" else "ecg"

    @property
    def duration_s(self) -> float:
        """Of a motion window."""
        return self.window_s or WINDOWS_S[0]

    @model_validator(mode="after")
    def _keys_suit_the_window(self) -> Self:
        if self.kind != "motion" and (self.window_s or self.overlap != 0.5 or not self.gyroscope):
            raise ValueError("window_s, overlap and gyroscope need window = 'motion'")
        if self.kind == "ecg" and self.high_hz < 10:
            raise ValueError("high_hz must be at least 10 for an ECG")
        return self


class Privacy(Section):
    clip: bool = True
    noise: Annotated[float, Field(ge=0, le=4)] = 0.22
    max_releases: Count = 30
    min_group: Annotated[Count, Field(le=core.MAX_GROUP)] = 5
    small_group_noise: Share = 0.05
    masks: Literal["on", "always", "counted", "off"] = "on"

    @property
    def generates_masks(self) -> bool:
        return self.masks in ("on", "always")

    @field_validator("masks", mode="before")
    @classmethod
    def _switch_as_word(cls, value: object) -> object:
        return ("on" if value else "off") if isinstance(value, bool) else value

    @model_validator(mode="after")
    def _noise_has_a_scale(self) -> Self:
        if self.noise > 0 and not self.clip:
            raise ValueError("noise is relative to the clip norm, so it needs clip = true")
        return self


class DifferentialPrivacy(Section):
    epsilon: Annotated[float, Field(ge=0.01, le=10_000)] | None = None
    delta: Annotated[float, Field(ge=1e-12, le=0.1)] = 1e-5
    noise_multiplier: Annotated[float, Field(ge=0.01)] | None = None

    @model_validator(mode="after")
    def _noise_has_a_budget(self) -> Self:
        if self.noise_multiplier and not self.epsilon:
            raise ValueError("noise_multiplier needs an epsilon to stop at")
        return self


class FineTuning(Section):
    """Stands in for these keys of `training` in a run that starts from a trained model."""

    rounds: Count | None = None
    rate: Positive | None = None


class Adaptation(Section):
    confidence: Annotated[float, Field(ge=0.5, le=1)] = 0.97
    reference_share: Share = 0.2
    set_aside_tolerance: Share = 0.002
    checks: Annotated[Count, Field(le=1000)] = 10
    hide_share: Share = 0
    hide_test: bool = False


class Augmentation(Section):
    flip: Share = 0
    log_gain: Annotated[float, Field(ge=0, le=2)] = 0
    beat_dropout: Share = 0
    feature_noise: Annotated[float, Field(ge=0, le=4)] = 0
    rotation: Annotated[float, Field(ge=0, le=2)] = 0
    gyroscope_dropout: Share = 0


class Centralized(Section):
    epochs: Count = 20
    batch: Annotated[Count, Field(le=16384)] = 256
    rate: Positive = 0.003


class Personalization(Section):
    steps: Count = 200
    batch: Annotated[Count, Field(le=core.MAX_BATCH)] = 32
    rate: Positive = 0.03
    balance: Share = 0.3
    pull: Share = 0.004
    hold_back: Annotated[Count, Field(ge=2, le=32)] = 5
    augmentation: Augmentation = Augmentation(log_gain=0.2, feature_noise=0.3)


class Recipe(RoundSettings):
    data: Data = Data()
    signal: Signal
    mixing: Mixing = Mixing()
    model: Layers
    privacy: Privacy = Privacy()
    differential_privacy: DifferentialPrivacy = DifferentialPrivacy()
    fine_tuning: FineTuning = FineTuning()
    adaptation: Adaptation = Adaptation()
    augmentation: Augmentation = Augmentation()
    centralized: Centralized = Centralized()
    personalization: Personalization = Personalization()

    @model_validator(mode="before")
    @classmethod
    def _labels_suit_the_window(cls, table: Any) -> Any:
        match table:
            case {"signal": {"window": "motion" | "pulse"}}:
                if isinstance(data := table.get("data", {}), dict):
                    return table | {"data": {"labels": "data"} | data}
        return table

    @field_validator("model")
    @classmethod
    def _one_cut_suits_all_heads(cls, model: Layers, info: ValidationInfo) -> Layers:
        heads = info.data.get("mixing", Mixing()).heads.values()
        return model.suited_to(model.head, *heads) if heads else model

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        is_ecg = self.signal.kind == "ecg"
        if is_ecg == (self.data.labels == "data"):
            raise ValueError("data.labels is aami or binary for an ECG, and data otherwise")
        of_ecg = {name for names in LABEL_MAPS.values() for name in names.values()}
        known = of_ecg if is_ecg else set().union(*self.data.tasks.values())
        if all(self.data.class_counts) and (unknown := self.training.class_weights.keys() - known):
            raise ValueError(f"training.class_weights names no class {min(unknown)!r}")
        for changes in (self.augmentation, self.personalization.augmentation):
            if changes.beat_dropout and self.signal.window != "relative":
                raise ValueError("augmentation.beat_dropout needs signal.window = 'relative'")
            if (changes.rotation or changes.gyroscope_dropout) and self.signal.kind != "motion":
                raise ValueError(
                    "augmentation.rotation and gyroscope_dropout need signal.window = 'motion'"
                )
        if self.differential_privacy.epsilon and self.privacy.masks == "off":
            raise ValueError(
                "differential privacy shares its noise among a group, so it needs masks"
            )
        return self

    @model_validator(mode="after")
    def _the_mix_can_work(self) -> Self:
        others = (self.mixing.heads, self.mixing.personal, self.data.more_tasks)
        if self.mixing.adaptive_cut and (any(others) or self.differential_privacy.epsilon):
            raise ValueError(
                "mixing.adaptive_cut needs one shared head, one task and no differential privacy"
            )
        if self.mixing.choose_after >= self.training.rounds:
            raise ValueError("mixing.choose_after must be less than training.rounds")
        if self.mixing.by_task and not 1 < len(self.data.tasks) <= self.training.rounds:
            raise ValueError("mixing.by_task needs data.more_tasks, and a round for each task")
        if self.mixing.guess and not (self.data.more_tasks and self.data.clients == "wearer"):
            raise ValueError("mixing.guess needs data.more_tasks, and data.clients = 'wearer'")
        # A late update would enter the sum of another task's layers.
        if self.mixing.by_task and (self.schedule.first or not self.fleet.is_ideal):
            raise ValueError("mixing.by_task needs synchronous rounds and an ideal fleet")
        return self

    @property
    def is_mixed(self) -> bool:
        """Whether members differ in the blocks that they train or send."""
        mixing = self.mixing
        return bool(mixing.heads or mixing.personal or mixing.adaptive_cut or self.data.more_tasks)

    @property
    def takes_blocks_only(self) -> bool:
        """Whether it takes from an earlier run the blocks that fit, and not its classes."""
        return self.is_mixed or self.mixing.frozen > 0

    @property
    def head_names(self) -> list[str]:
        return list(self.mixing.heads) or ["head"]

    def alone(self, task: int, head: str) -> Self:
        """The plain recipe of one task with one head."""
        name, classes = list(self.data.tasks.items())[task]
        listed = classes if self.data.labels == "data" else ()
        weights = {c: w for c, w in self.training.class_weights.items() if c in classes}
        layers = self.mixing.heads.get(head, self.model.head)
        changes: dict[str, dict[str, object]] = {
            "data": {"task": name, "listed": listed, "more_tasks": {}},
            "model": {"head": layers},
            "training": {"class_weights": weights},
        }
        own = {key: getattr(self, key).model_copy(update=keys) for key, keys in changes.items()}
        return self.model_copy(update=own | {"mixing": Mixing()})

    def with_keys(self, **sections: Mapping[str, object]) -> Self:
        """With some keys of these sections changed, and checked again."""
        table = self.model_dump()
        try:
            return self.model_validate(
                table | {s: {**table[s], **keys} for s, keys in sections.items()}
            )
        except ValidationError as error:
            raise HfedslError(f"recipe: {first_fault(error)}") from error

    def with_privacy(self, **changes: object) -> Self:
        return self.model_copy(update={"privacy": self.privacy.model_copy(update=changes)})

    def with_small_head(self, widths: tuple[int, ...]) -> Self:
        return self.model_copy(update={"model": self.model.with_small_head(widths)})

    @property
    def class_weights(self) -> list[float]:
        return [self.training.class_weights.get(name, 1.0) for name in self.data.classes]


def first_fault(error: ValidationError) -> str:
    first = error.errors()[0]
    key = ".".join(map(str, first["loc"]))
    if first["type"] == "extra_forbidden":
        return f"unknown key {key}"
    return f"{key + ': ' if key else ''}{first['msg'].removeprefix('Value error, ')}"
