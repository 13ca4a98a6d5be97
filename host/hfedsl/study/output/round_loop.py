"""Plays a method's rounds, with checkpoints to resume from."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hfedsl.coordinator.coordinator import RoundSummary
from hfedsl.folders import write_atomically
from hfedsl.study.methods.method import Method
from hfedsl.study.output.plots import plot_learning_curve
from hfedsl.study.output.run_folder import RunFolder
from hfedsl.study.progress import Progress

CHECKPOINT_EVERY_S = 2.0


class Played(NamedTuple):
    """A round's summary, with the modelled time and energy up to its end."""

    round: int
    members: int
    loss: float
    accuracy: float
    clipped: int
    seconds: float
    joules: float


def play_rounds(
    trainer: Method, folder: RunFolder, started: float, progress: Progress
) -> tuple[list[Played], float]:
    """Gives the rounds' summaries, and a start time that takes in earlier sittings."""
    history: list[Played] = []
    usage = trainer.usage
    if (state := folder.checkpoint()) is not None:
        trainer.restore(state)
        history = [Played(*row) for row in state["history"].tolist()]
        usage.counts, usage.seconds = state["usage"], history[-1].seconds
        started -= float(state["seconds"])
    saved = time.monotonic()
    progress("Training", len(history), trainer.rounds)
    for number in range(len(history) + 1, trainer.rounds + 1):
        if (summary := trainer.play_round(number)) is None:
            break
        history.append(Played(*summary, usage.seconds, usage.joules()["total"]))
        due = number == trainer.rounds or time.monotonic() - saved > CHECKPOINT_EVERY_S
        if due and (state := trainer.state()) is not None:
            loop_state = {
                "seconds": np.array(time.monotonic() - started),
                "usage": usage.counts,
                "history": np.array(history, "i8,i8,f8,f8,i8,f8,f8"),
            }
            folder.save_checkpoint({**state, **loop_state})
            saved = time.monotonic()
        progress("Training", number, trainer.rounds)
    return history, started


def write_history(folder: RunFolder, history: Sequence[RoundSummary | Played], title: str) -> None:
    header = history[0]._fields if history else RoundSummary._fields
    lines = (",".join(map(str, row)) + "\n" for row in (header, *history))
    write_atomically(folder.path / "history.csv", "".join(lines).encode())
    summaries = [RoundSummary(*row[:5]) for row in history]
    plot_learning_curve(folder.path / "learning_curve.png", summaries, title)
