"""A search for a recipe's settings, scored on validation data."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hfedsl.data import Dataset, load, resolved
from hfedsl.errors import HfedslError, require_choice, require_seed
from hfedsl.folders import write_atomically
from hfedsl.model.recipe import Recipe
from hfedsl.model.recipe_file import load_recipe, to_toml
from hfedsl.study.many_runs.search_space import Dimension, Point, settings_at, space_of
from hfedsl.study.many_runs.searches import MAX_TRIALS, SEARCHES, Search
from hfedsl.study.many_runs.series import Series, keys_of
from hfedsl.study.many_runs.workers import Job, Workers
from hfedsl.study.output.results import FIGURES, Result, below_floor
from hfedsl.study.output.tables import write_table
from hfedsl.study.parts.roles import assign_roles
from hfedsl.study.parts.splits import by_wearer
from hfedsl.study.parts.tailoring import tailored
from hfedsl.study.progress import Progress, silent

SCORES = ("accuracy", "macro_f1")
COLUMNS = (*SCORES, "modelled_joules", "link_bytes", "modelled_seconds")


@dataclass
class Trial:
    number: int
    point: Point
    recipe: Recipe | None  # None if the point gives no valid one
    error: str = ""
    figures: dict[str, float | None] | None = None

    @property
    def weaker_keys(self) -> list[str]:
        return below_floor(self.recipe.privacy) if self.recipe else []

    def figure(self, name: str) -> float | None:
        return self.figures[name] if self.figures else None

    def row(self) -> dict[str, Any]:
        return {
            "trial": self.number,
            **{name: _plain(value) for name, value in self.point.items()},
            **{f"validation_{n}" if n in SCORES else n: self.figure(n) for n in COLUMNS},
            "below_privacy_floor": " ".join(self.weaker_keys),
            "error": self.error,
        }


def sweep(
    recipe: str | Path,
    data: str | Path,
    out: str | Path,
    *,
    vary: Mapping[str, str | Sequence[object]] | None = None,
    search: str | None = None,
    trials: int | None = None,
    score: str = "accuracy",
    split: str = "wearers",
    peaks: str = "detected",
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    jobs: int | None = None,
    resume: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Search, and write out/best.toml. Returns out/trials.csv's `rows`, the `best`, and `notes`.

    `vary` gives each key a list of values, a range as "0.01..0.1", or "" for its default range.
    The search is a grid if all are lists and no number of `trials` is given, and otherwise guided.
    """
    series, workers = Series("sweep", out, split, peaks, resume=resume), Workers(jobs)
    require_choice("score", score, SCORES)
    require_seed(seed)
    if trials is not None and not 1 <= trials <= MAX_TRIALS:
        raise HfedslError(f"--trials takes 1 to {MAX_TRIALS:,}, not {trials}")
    base = load_recipe(recipe, settings)
    base = base.with_keys(data={"validation_fold": base.data.validation_fold or 1})
    space = space_of(base, vary or {})
    search = search or ("guided" if trials or any(each.is_range for each in space) else "grid")
    require_choice("search", search, SEARCHES)
    searcher = SEARCHES[search](space, trials, seed)
    dataset = load(data, base.signal.kind)

    template = Job(series.path / "trials", base, resolved(data), split, peaks, seed)
    playing = _Sweep(recipe, template, space, searcher, score)
    wave = playing.next_wave()
    _require_a_chance(wave, dataset, split)
    varied = [[each.key, repr(each.values), each.is_range] for each in space]
    keys = keys_of(base) | {"--vary": varied, "search": search, "seed": seed, "score": score}
    about = {"varied": [each.name for each in space], "synthetic": dataset.synthetic}
    with series.opened(dataset, keys), workers:
        del dataset  # each trial reads its own
        while wave:
            playing.play(wave, workers, progress)
            wave = playing.next_wave()
        best, notes = _choose(playing.trials, score, base)
        _write_best(series.path / "best.toml", best, score)
    rows = [trial.row() for trial in playing.trials]
    return {"rows": rows, "best": rows[best.number - 1], "notes": notes, **about}


class _Sweep:
    def __init__(
        self, source: str | Path, job: Job, space: list[Dimension], search: Search, score: str
    ) -> None:
        self.trials: list[Trial] = []
        self._source, self._job, self._space = source, job, space
        self._search, self._score = search, score

    def next_wave(self) -> list[Trial]:
        points = self._search.propose([(t.point, t.figure(self._score)) for t in self.trials])
        return [self._trial(*numbered) for numbered in enumerate(points, len(self.trials) + 1)]

    def play(self, wave: list[Trial], workers: Workers, progress: Progress) -> None:
        self.trials += wave
        by_folder = {self._job.out / f"{trial.number:04}": trial for trial in wave}
        jobs = []
        for folder, trial in by_folder.items():
            # A failure stands, since later trials were chosen with it in mind.
            if (failure := folder.with_suffix(".failed")).is_file():
                trial.error = failure.read_text("utf-8", "replace")
            elif trial.recipe:
                jobs.append(replace(self._job, out=folder, recipe=trial.recipe))
        self._record(progress)
        for job, error in workers.run(jobs):
            trial = by_folder[job.out]
            if error:
                job.out.parent.mkdir(exist_ok=True)
                write_atomically(job.out.with_suffix(".failed"), error.encode())
                trial.error = error
            else:
                trial.figures = _figures_of(job)
            self._record(progress)

    def _record(self, progress: Progress) -> None:
        ended = sum(bool(trial.error or trial.figures) for trial in self.trials)
        progress("Trials", ended, self._search.trials)
        write_table(self._job.out.with_suffix(".csv"), [trial.row() for trial in self.trials])

    def _trial(self, number: int, point: Point) -> Trial:
        base = self._job.recipe
        try:
            settings = keys_of(base) | settings_at(base, self._space, point)
            return Trial(number, point, load_recipe(self._source, settings))
        except HfedslError as error:
            return Trial(number, point, None, str(error))


def _figures_of(job: Job) -> dict[str, float | None]:
    result = Result.read(job.out)
    settled_by_data = {"data", "signal"}
    planned = job.recipe.model_dump(exclude=settled_by_data)
    if result.run is None or result.run.recipe.model_dump(exclude=settled_by_data) != planned:
        raise HfedslError(f"cannot resume: {job.out} is of another trial than the search proposes")
    return {name: FIGURES[name](result) for name in COLUMNS}


def _require_a_chance(first: list[Trial], dataset: Dataset, split: str) -> None:
    """Refuses a sweep whose trials would all fail, before anything is written."""
    if not (recipes := [trial.recipe for trial in first if trial.recipe]):
        raise HfedslError(first[0].error)
    suited = tailored(recipes[0], dataset)
    roles = assign_roles(dataset, suited, split)
    wearers = len(by_wearer(roles.training))
    if all(r.data.clients == "wearer" and r.privacy.min_group > wearers for r in recipes):
        raise HfedslError(
            f"only {wearers} wearers are left to train once test and validation wearers are held "
            f"out, and privacy.min_group is {suited.privacy.min_group}; try --split windows"
        )


def _choose(trials: list[Trial], score: str, base: Recipe) -> tuple[Trial, list[str]]:
    """The best that keeps the privacy floor, if any does. Of equals, the one that spends least."""
    ranked = sorted(
        (trial for trial in trials if trial.figure(score) is not None),
        key=lambda trial: (-(trial.figure(score) or 0), trial.figure("modelled_joules")),
    )
    if not ranked:
        raise HfedslError(f"no trial gave a score: {trials[0].error or 'nothing was labelled'}")
    best, notes = next((trial for trial in ranked if not trial.weaker_keys), ranked[0]), []
    if best.weaker_keys:
        notes.append(f"no trial keeps the default privacy floor; the best {_weakness(best)}")
    elif best is not ranked[0]:
        notes.append(f"trial {ranked[0].number} ranks higher, but {_weakness(ranked[0])}")
    if best.recipe and best.recipe.model != base.model:
        notes.append("other layers may leak more at the same noise: audit a run of best.toml")
    if failed := sum(bool(trial.error) for trial in trials):
        notes.append(f"{failed} of {len(trials)} trials failed; trials.csv says why")
    return best, notes


def _weakness(trial: Trial) -> str:
    keys = ", ".join(trial.weaker_keys)
    return f"is below the default privacy floor in {keys}, so only bench wearables accept it"


def _write_best(path: Path, best: Trial, score: str) -> None:
    assert best.recipe is not None
    heading = f"# Trial {best.number} of a sweep: validation {score} {best.figure(score):.2%}.\n"
    if best.weaker_keys:
        heading += f"# It {_weakness(best)}.\n"
    for_training = best.recipe.with_keys(data={"validation_fold": 0})
    write_atomically(path, f"{heading}\n{to_toml(for_training)}".encode())


def _plain(value: object) -> object:
    return value if isinstance(value, int | float | str) else json.dumps(value, default=str)
