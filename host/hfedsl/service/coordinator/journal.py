"""The coordinator's durable truth. A model is on the disk before any gateway hears of it."""

import os
from typing import Any

import numpy as np

from hfedsl.arrays import Floats
from hfedsl.coordinator.coordinator import Coordinator, RoundSummary
from hfedsl.coordinator.release import ReleaseGate
from hfedsl.errors import HfedslError, require_format
from hfedsl.folders import write_json
from hfedsl.service import wire
from hfedsl.service.connection import log
from hfedsl.service.stored import FORMAT_VERSION, Record
from hfedsl.study.methods.distilling import Distiller
from hfedsl.study.methods.method import SHARED_MODEL
from hfedsl.study.methods.reference import steps_to_check
from hfedsl.study.output.round_loop import write_history
from hfedsl.study.output.run_folder import RunFolder


class RoundLine(Record):
    """A line of rounds.jsonl. It names nobody, and its figures are sums over groups."""

    round: int
    step: int
    seconds: float = 0
    groups: int = 0
    abandoned_groups: int = 0
    lost_updates: int = 0  # that were asked for, and are in no sum
    members: int = 0
    loss: float | None = None
    accuracy: float | None = None
    clipped: int = 0
    model_sha256: str = ""
    refused: dict[str, int] = {}  # noqa: RUF012  (pydantic copies it)
    reason: str = ""  # why the round changed nothing


class Journal:
    """One checkpoint holds the model, the next round's number, and the length of the log.

    `small_head` is the head to distil if the recipe's own does not fit a wearable.
    """

    def __init__(
        self,
        folder: RunFolder,
        gate: ReleaseGate | None,
        small_head: tuple[int, ...] | None,
        *,
        pretrained: bool,
    ) -> None:
        recipe, start = folder.recipe, folder.initial_parameters()
        self.coordinator = Coordinator(recipe, folder.architecture, start, split=True)
        self.sitting, self.round = 1, 1
        self.release: wire.Release | None = None  # what wearables are to classify with
        self._folder, self._gate, self._small_head = folder, gate, small_head
        self._log, self._log_bytes = folder.path / "rounds.jsonl", 0
        self._rounds, self._due = recipe.training.rounds, steps_to_check(recipe)
        self._released, self._released_step = start, 0 if pretrained else -1
        if (state := folder.checkpoint()) is not None:
            self._restore(state)
        self._commit()

    def record(self, line: RoundLine, summary: RoundSummary | None) -> None:
        """Ends the round. A crash before this returns leaves all of it, or none."""
        if summary:
            line.members, line.clipped = summary.members, summary.clipped
            line.loss, line.accuracy = summary.loss, summary.accuracy
            if line.step in self._due:
                self._consider(line.step, self.coordinator.parameters)
        self._append(line)
        self._commit()
        if summary:
            log.info(
                "round %d: step %d of %d, %d members, loss %.3f, accuracy %.1f%%",
                *(line.round, line.step, self._rounds, line.members),
                *(summary.loss, 100 * summary.accuracy),
            )

    def cut_short(self) -> None:
        """Makes the newest model the last."""
        if not (steps := self.coordinator.steps):
            raise HfedslError("the study has no model to finish with: no sum has opened yet")
        if steps < self._rounds:
            self._consider(steps, self.coordinator.parameters)
            self.coordinator.steps = self._rounds
            self._commit()

    def finish(self) -> dict[str, Any]:
        """Writes the last files, and gives summary.json."""
        folder, model = self._folder, self._released
        if self._small_head is not None:
            model = Distiller(folder.recipe, self._small_head, folder.record.seed).distil(model)
            folder.save_distilled({SHARED_MODEL: model}, self._small_head)
        self.release = self._order(self._rounds, model)
        lines = list(map(RoundLine.model_validate_json, self._log.read_bytes().splitlines()))
        history = [
            RoundSummary(line.step, line.members, line.loss or 0, line.accuracy or 0, line.clipped)
            for line in lines
            if line.members
        ]
        write_history(folder, history, "hfedsl on gateways")
        deployed = folder.deployed()
        summary = {
            "format": FORMAT_VERSION,
            "model_sha256": deployed.architecture.sha256([model]),
            "rounds": len(history),
            "empty_rounds": len(lines) - len(history),
            "updates": sum(line.members for line in lines),
            "lost_updates": sum(line.lost_updates for line in lines),
            "abandoned_groups": sum(line.abandoned_groups for line in lines),
            "refused_messages": sum(sum(line.refused.values()) for line in lines),
            "checks": [check._asdict() for check in self._gate.checks] if self._gate else [],
        }
        write_json(folder.path / "summary.json", summary)
        return summary

    def _consider(self, step: int, candidate: Floats) -> None:
        if self._gate:
            self._gate.consider(step, candidate)
            if not self._gate.checks[-1].released:
                log.warning("the model of step %d is withheld: it is worse on the reference", step)
                return
        self._released, self._released_step = candidate, step

    def _append(self, line: RoundLine) -> None:
        line.model_sha256 = self._folder.architecture.sha256([self.coordinator.parameters])
        with self._log.open("ab") as file:
            file.truncate(self._log_bytes)  # anything past it was never committed
            self._log_bytes += file.write(line.model_dump_json().encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
        self.round += 1

    def _commit(self) -> None:
        counts = (self.sitting, self.round, self._log_bytes, self._released_step)
        self._folder.save_checkpoint(
            {
                **self.coordinator.state(),
                "format": np.array(FORMAT_VERSION),
                "counts": np.array(counts),
                "released": self._released,
                **(self._gate.state() if self._gate else {}),
            }
        )
        newest = self._released if self._gate else self.coordinator.parameters
        self._folder.save_models({SHARED_MODEL: newest})
        # The last one waits for `finish`, as does any with a head that is too big.
        if 0 <= self._released_step < self._rounds and self._small_head is None:
            self.release = self._order(self._released_step, self._released)

    def _restore(self, state: Any) -> None:
        path = self._folder.path
        require_format(path, int(state.get("format", 0)), FORMAT_VERSION)
        try:
            self.coordinator.restore(state)
            sitting, self.round, self._log_bytes, self._released_step = state["counts"].tolist()
            self.sitting, self._released = sitting + 1, state["released"]
        except (KeyError, ValueError) as error:
            raise HfedslError(f"{path / 'checkpoint.npz'} is damaged") from error
        if self._log_bytes > (self._log.stat().st_size if self._log.exists() else 0):
            raise HfedslError(f"{self._log} has lost lines; restore it from a copy")
        if self._gate:
            self._gate.restore(state)
        if (step := self.coordinator.steps) < self._rounds:
            # Gateways may have masked for this round, so its number is never used again.
            self._append(RoundLine(round=self.round, step=step, reason="the coordinator stopped"))

    def _order(self, step: int, parameters: Floats) -> wire.Release:
        trained = self._released_step >= 0
        return wire.Release(
            step=step,
            guarded=self._gate is not None,
            small_head=None if self._small_head is None else list(self._small_head),
            parameters=parameters.astype("<f4").tobytes() if trained else b"",
        )
