"""Labels for a task that a wearer has none for, from the head's scores for its cut vectors.

The model's own calls teach it nothing. What does is knowing how a wearer's classes are spread.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import softmax

from hfedsl.arrays import Floats
from hfedsl.model.joint_labels import Classes


class Guess(ABC):
    BEGINS_AFTER: float  # this share of the rounds, in which others' labels teach the model

    def __init__(self, class_count: int, rounds: int) -> None:
        self._by_class = np.zeros(class_count)
        self._first_step = self.BEGINS_AFTER * rounds

    def is_open(self, model_step: int) -> bool:
        return model_step >= self._first_step

    @abstractmethod
    def labels(self, scores: Floats) -> Classes:
        """-1 where it will not say."""


class OneClass(Guess):
    """The windows vote: the model errs on single ones, but seldom on most."""

    BEGINS_AFTER = 0.6  # a younger model too often takes one leg for the other
    VOTES, MAJORITY = 256, 0.6

    def is_open(self, model_step: int) -> bool:
        has_failed = self._by_class.sum() >= self.VOTES and self._winner() < 0
        return super().is_open(model_step) and not has_failed

    def labels(self, scores: Floats) -> Classes:
        if self._by_class.sum() < self.VOTES:
            self._by_class += np.bincount(scores.argmax(axis=1), minlength=len(self._by_class))
        return np.full(len(scores), self._winner(), np.int16)

    def _winner(self) -> int:
        votes = self._by_class
        is_settled = self.VOTES <= votes.sum() < votes.max() / self.MAJORITY
        return int(votes.argmax()) if is_settled else -1


class EvenClasses(Guess):
    """Each class's score is shifted until the wearer's windows fall evenly among the classes."""

    BEGINS_AFTER = 0.3
    RATE, CONFIDENCE = 0.05, 0.5

    def labels(self, scores: Floats) -> Classes:
        chances = softmax(scores + self._by_class, axis=1)
        self._by_class -= self.RATE * (chances.mean(axis=0) * len(self._by_class) - 1)
        is_sure = chances.max(axis=1) > self.CONFIDENCE
        return np.where(is_sure, chances.argmax(axis=1), -1).astype(np.int16)


GUESSES: dict[str, type[Guess]] = {"one": OneClass, "even": EvenClasses}
