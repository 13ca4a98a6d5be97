"""The section of a recipe that mixes heads. docs/mixing.md explains each key."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hfedsl.model.layers import HeadLayers
from hfedsl.model.settings import Positive, Section

MAX_HEADS = 8
# These become the names of files.
Word = Annotated[str, Field(pattern=r"^\w[\w-]{0,39}$")]
Number = Annotated[int, Field(ge=0, le=1_000_000, strict=True)]


class Mixing(Section):
    heads: dict[Word, HeadLayers] = Field(default_factory=dict, max_length=MAX_HEADS)
    assign: dict[str, Word] = Field(default_factory=dict)  # a head, by wearer
    choose_after: Number = 0
    frozen: Number = 0
    by_task: Number = 0
    guess: dict[Word, Literal["one", "even"]] = Field(default_factory=dict)  # by task
    personal: Number = 0
    own_rate: Positive = 0.01
    adaptive_cut: bool = False

    @model_validator(mode="after")
    def _heads_are_there(self) -> Self:
        if unknown := set(self.assign.values()) - self.heads.keys():
            raise ValueError(f"assign names the head {min(unknown)!r}, which is not among heads")
        if self.choose_after and (len(self.heads) < 2 or self.assign):
            raise ValueError("choose_after needs two or more heads, and no assign")
        if self.guess and (self.heads or self.personal):  # it would guess with untrained layers
            raise ValueError("guess goes with neither heads nor personal layers")
        return self
