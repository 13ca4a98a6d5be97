"""What a report sets side by side: a single folder, or one method of a comparison."""

import csv
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hfedsl.errors import HfedslError
from hfedsl.study.comparing import Comparison, ratios_to_fedavg
from hfedsl.study.output.results import (
    UNAUDITABLE,
    Energy,
    Metrics,
    Result,
    Scores,
    Spread,
    below_floor,
    spreads_of,
)
from hfedsl.study.output.run_folder import RunFolder
from hfedsl.study.output.stored import read_stored

CURVES = ("round", "loss", "accuracy", "joules")
RATES = ("sensitivity", "precision", "specificity", "f1")
History = dict[str, NDArray[np.float64]]


class ClassRow(NamedTuple):
    name: str
    rates: list[Spread]
    support: int  # of one run
    calls: list[int]  # over all runs: as each class, and then not classified


@dataclass(frozen=True)
class Entry:
    """Its results differ only in their seeds."""

    place: int  # on the page
    name: str
    results: list[Result]
    over_fedavg: float | None = None

    @property
    def run(self) -> RunFolder | None:
        return self.results[0].run

    @cached_property
    def figures(self) -> dict[str, Spread]:
        return spreads_of(self.results)

    @property
    def metrics(self) -> list[Metrics]:
        return [result.metrics for result in self.results if result.metrics]

    @property
    def energies(self) -> list[Energy]:
        return [result.energy for result in self.results if result.energy]

    @property
    def data_name(self) -> str:
        """Without its folders, which may name a person."""
        parts = self.run.record.data.split("+") if self.run else []
        return " + ".join(Path(part).name for part in parts)

    @property
    def uploads(self) -> bool:
        return self.run is not None and self.run.record.method == "centralized"

    @property
    def weaker_keys(self) -> list[str]:
        applies = self.run is not None and self.run.record.method not in UNAUDITABLE
        return below_floor(self.run.recipe.privacy) if self.run and applies else []

    @cached_property
    def histories(self) -> list[History]:
        paths = (result.path / "history.csv" for result in self.results)
        return [history for path in paths if path.is_file() and (history := _read_history(path))]

    def mean_energy(self, part: str) -> dict[str, float]:
        """Of one of the tables in `Energy`."""
        tables = [getattr(energy, part) for energy in self.energies]
        keys = dict.fromkeys(key for table in tables for key in table)
        return {key: sum(table.get(key, 0) for table in tables) / len(tables) for key in keys}

    @cached_property
    def causes(self) -> dict[str, float]:
        return self.mean_energy("joules_by_cause")

    @cached_property
    def tasks(self) -> dict[str, list[ClassRow]]:
        """The first task has no name."""
        scored: dict[str, list[Scores]] = {}
        for metrics in self.metrics:
            for task, scores in {"": metrics, **metrics.more_tasks}.items():
                if scores.accuracy is not None:
                    scored.setdefault(task, []).append(scores)
        if any(list(s.classes) != list(own[0].classes) for own in scored.values() for s in own):
            raise HfedslError(f"the runs of {self.name} have different classes")
        return {task: _class_rows(own) for task, own in scored.items()}

    @property
    def gap(self) -> str:
        """What its folder cannot tell."""
        if self.results[0].is_deployed:
            return (
                "a deployed coordinator sees only sums of training batches, so it has no test "
                "scores, energy or audit; hfedsl evaluate scores its model"
            )
        if self.run is None:
            unlabelled = "; its data has no labels to score" if not self.tasks else ""
            return f"an evaluation has no learning curve, energy, RAM or audit{unlabelled}"
        if not self.metrics:
            return "the run is not finished; continue it with train --resume"
        return "" if self.tasks else "its test data has no labels to score"

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for metrics in self.metrics for note in metrics.notes))


def read_entries(paths: Sequence[Path]) -> tuple[list[Entry], list[str]]:
    """With the notes that hold for the page as a whole."""
    entries: list[Entry] = []
    notes: list[str] = []
    for path, name in zip(paths, _names_of(paths), strict=True):
        if (path / "compare.json").is_file():
            comparison = read_stored(path / "compare.json", Comparison)
            results = {method: own for method, own in comparison.results(path).items() if own}
            prefix = f"{name}/" if len(paths) > 1 else ""
            ratios = ratios_to_fedavg(results)
            for method, own in results.items():
                entries.append(Entry(len(entries), prefix + method, own, ratios[method]))
            notes += [f"{name}: {note}" if prefix else note for note in comparison.notes]
        elif (path / "trials.csv").is_file():
            raise HfedslError(f"{path} is a sweep; train its best.toml, and report that run")
        elif (path / "plan.json").is_file():
            raise HfedslError(f"{path} is not finished; repeat its command with --resume")
        else:
            entries.append(Entry(len(entries), name, [Result.read(path)]))
    if len(set(map(_test_of, entries))) > 1:
        notes.append("these are not known to share their test data, so scores may not compare")
    return entries, notes


def _test_of(entry: Entry) -> object:
    if entry.run is None:
        return entry.name
    record, recipe = entry.run.record, entry.run.recipe
    return record.held_out(recipe), record.peaks, recipe.data.classes, recipe.data.task


def _names_of(paths: Sequence[Path]) -> list[str]:
    """The folders' own names, with their parents' where two are alike."""
    whole = [path.resolve() for path in paths]
    uses = Counter(path.name for path in whole)
    return [p.name if uses[p.name] == 1 else f"{p.parent.name}/{p.name}" for p in whole]


def _class_rows(runs: list[Scores]) -> list[ClassRow]:
    confusion = np.sum([scores.confusion for scores in runs], axis=0).tolist()
    rows = []
    for name, calls in zip(runs[0].classes, confusion, strict=True):
        own = [scores.classes[name] for scores in runs]
        rates = [Spread.of([getattr(c, rate) for c in own if c.support]) for rate in RATES]
        missed = sum(each.unclassified for each in own)
        rows.append(ClassRow(name, rates, own[0].support, [*calls, missed]))
    return rows


def _read_history(path: Path) -> History:
    """A deployment's has no joules."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        names = [name for name in CURVES if rows and (name != "joules" or name in rows[0])]
        return {name: np.array([float(row[name]) for row in rows]) for name in names}
    except (ValueError, TypeError, KeyError, csv.Error) as error:
        raise HfedslError(f"{path} is damaged") from error
