"""The class of a task that is the same in all of a wearer's windows, when no label gives it."""

import numpy as np

BEGINS_AFTER = 0.6  # of the rounds; a younger model too often takes one leg for the other
VOTES = 256


class LabelGuess:
    """The model errs on single windows, but seldom on most of a wearer's. The votes stay here."""

    def __init__(self, class_count: int, rounds: int) -> None:
        self.votes = np.zeros(class_count)
        self._first_step = BEGINS_AFTER * rounds

    def wants_votes(self, model_step: int) -> bool:
        return model_step >= self._first_step and self.votes.sum() < VOTES

    @property
    def winner(self) -> int:
        """The class with more than half of the votes, or -1."""
        is_settled = VOTES <= self.votes.sum() < 2 * self.votes.max()
        return int(self.votes.argmax()) if is_settled else -1
