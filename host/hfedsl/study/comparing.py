"""Five ways to train, on the same data and split, over several seeds."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from hfedsl.data import load, resolved
from hfedsl.errors import HfedslError, require_choice
from hfedsl.folders import write_json
from hfedsl.model.recipe import Recipe
from hfedsl.model.recipe_file import load_recipe
from hfedsl.study.many_runs.series import Series, keys_of
from hfedsl.study.many_runs.workers import Job, Workers
from hfedsl.study.output.results import UNAUDITABLE, Result, leakage_of, spreads_of
from hfedsl.study.output.stored import Versioned
from hfedsl.study.output.tables import write_table
from hfedsl.study.parts.roles import assign_roles
from hfedsl.study.parts.tailoring import tailored
from hfedsl.study.progress import Progress, silent

PAPER = "ecg-paper"
RECIPE_FOR = {"ecg": "ecg", "motion": "activity", "ppg": "ppg"}
# These sections set the conditions, so they are the same for all methods.
CONDITIONS = ("data", "adaptation", "fleet", "energy")
AUDITS = ("first", "all", "none")
MAX_SEEDS = 100


class Contender(NamedTuple):
    method: str  # of train
    takes_the_papers_recipe: bool = False  # on an ECG


CONTENDERS = {
    "centralized": Contender("centralized"),
    "local": Contender("local"),
    "fedavg": Contender("fedavg", takes_the_papers_recipe=True),
    "paper-split": Contender("hfedsl", takes_the_papers_recipe=True),
    "hfedsl": Contender("hfedsl"),
}
Name = Literal["centralized", "local", "fedavg", "paper-split", "hfedsl"]


class Comparison(Versioned):
    """compare.json."""

    seeds: Annotated[dict[Name, list[int]], Field(min_length=1)]  # of the finished runs
    notes: list[str]

    def results(self, folder: Path) -> dict[str, list[Result]]:
        return {
            name: [Result.read(_folder_of(folder, name, seed)) for seed in seeds]
            for name, seeds in self.seeds.items()
        }


def compare(
    recipe: str | Path | None,
    data: str | Path,
    out: str | Path,
    *,
    methods: Sequence[str] = (),
    seeds: int = 3,
    split: str = "wearers",
    peaks: str = "detected",
    settings: Mapping[str, object] | None = None,
    audit: str = "first",
    jobs: int | None = None,
    resume: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Train each method with each seed. Returns out/compare.csv's `rows`, `notes` and `failures`.

    With no recipe, the data's signal chooses one. A key of `settings` holds for all methods, or
    for one if written as "fedavg:training.rounds".
    """
    series, workers = Series("comparison", out, split, peaks, resume=resume), Workers(jobs)
    require_choice("audit", audit, AUDITS)
    for name in methods:
        require_choice("method", name, CONTENDERS)
    if not 1 <= seeds <= MAX_SEEDS:
        raise HfedslError(f"--seeds takes 1 to {MAX_SEEDS}, not {seeds}")
    by_method = _by_method(settings or {})
    kind = None if recipe is None else load_recipe(recipe, by_method[""]).signal.kind
    dataset = load(data, kind)
    recipes, notes = _recipes(recipe or RECIPE_FOR[dataset.signal], methods, by_method)
    for each in recipes.values():  # so that a split that cannot work leaves nothing behind
        assign_roles(dataset, tailored(each, dataset), split)
    synthetic = dataset.synthetic

    audited = {"first": 1, "all": seeds, "none": 0}[audit]
    planned = [
        Job(
            _folder_of(series.path, name, seed),
            each,
            resolved(data),
            split,
            peaks,
            seed,
            method := CONTENDERS[name].method,
            audit=seed < audited and method not in UNAUDITABLE,
        )
        for seed in range(seeds)
        for name, each in recipes.items()
    ]
    keys = {f"{k} for {name}": v for name in recipes for k, v in keys_of(recipes[name]).items()}
    keys |= _conditions(next(iter(recipes.values())))
    with series.opened(dataset, keys), workers:
        del dataset  # each run reads its own
        failures, audit_notes = _train_all(planned, workers, progress)
        finished: dict[str, list[int]] = {name: [] for name in recipes}
        for job in (job for job in planned if job.is_trained):
            finished[job.out.parent.name].append(job.seed)
        if not any(finished.values()):
            raise HfedslError(f"no run finished; {failures[0]}")
        notes += audit_notes
        comparison = Comparison.model_validate({"seeds": finished, "notes": notes + failures})
        write_table(series.path / "compare.csv", rows := _rows(comparison.results(series.path)))
        write_json(series.path / "compare.json", comparison.model_dump())
    return {"rows": rows, "notes": notes, "failures": failures, "synthetic": synthetic}


def ratios_to_fedavg(results: Mapping[str, Sequence[Result]]) -> dict[str, float | None]:
    """Of the mean modelled joules."""
    joules = {name: spreads_of(own)["modelled_joules"].mean for name, own in results.items()}
    fedavg = joules.get("fedavg")
    return {name: own / fedavg if own and fedavg else None for name, own in joules.items()}


def _folder_of(comparison: Path, name: str, seed: int) -> Path:
    return comparison / name / f"seed-{seed}"


def _conditions(recipe: Recipe) -> dict[str, object]:
    return {key: value for key, value in keys_of(recipe).items() if _is_condition(key)}


def _is_condition(key: str) -> bool:
    return key.partition(".")[0] in CONDITIONS


def _by_method(settings: Mapping[str, object]) -> dict[str, dict[str, object]]:
    """Those for all methods are under the empty name."""
    by_method: dict[str, dict[str, object]] = {name: {} for name in ("", *CONTENDERS)}
    for text, value in settings.items():
        name, _, key = text.rpartition(":")
        if name not in by_method:
            raise HfedslError(f"--set {text}: the methods are {', '.join(CONTENDERS)}")
        if name and _is_condition(key):
            raise HfedslError(f"--set {text}: {key} must be the same for all methods")
        by_method[name][key] = value
    return by_method


def _recipes(
    source: str | Path, methods: Sequence[str], settings: dict[str, dict[str, object]]
) -> tuple[dict[str, Recipe], list[str]]:
    """Each method's, and notes on where they are not what the method's name promises."""
    ours, recipes, notes = load_recipe(source, settings[""]), {}, []
    names = [name for name in CONTENDERS if name in (methods or CONTENDERS)]
    if not (is_ecg := ours.signal.kind == "ecg") and "paper-split" in names:
        if methods:
            raise HfedslError("the paper's layers are for an ECG, so paper-split needs ECG data")
        names.remove("paper-split")
        notes.append("paper-split is left out, since the paper's layers are for an ECG")
    for name in names:
        own = settings[""] | settings[name]
        if is_ecg and CONTENDERS[name].takes_the_papers_recipe:
            recipes[name] = load_recipe(PAPER, _conditions(ours) | own)
            now, papers = keys_of(recipes[name]), keys_of(load_recipe(PAPER, _conditions(ours)))
            used = (key for key in now if not key.startswith("centralized."))
            if changed := [key for key in used if now[key] != papers[key]]:
                notes.append(f"{name} departs from the paper's recipe in {', '.join(changed)}")
        elif name == "centralized":  # which has no sums to add noise to
            no_budget = {"epsilon": None, "noise_multiplier": None}
            recipes[name] = load_recipe(source, own).with_keys(differential_privacy=no_budget)
        else:
            recipes[name] = load_recipe(source, own)
    if not is_ecg and "fedavg" in names:
        notes.append("fedavg trains the recipe's own layers by its own schedule")
    return recipes, notes


def _train_all(
    jobs: list[Job], workers: Workers, progress: Progress
) -> tuple[list[str], list[str]]:
    """Why runs failed, and why audits did."""
    failures: list[str] = []
    audits: list[str] = []
    progress("Runs", 0, len(jobs))
    for done, (job, error) in enumerate(workers.run(jobs), 1):
        title = f"{job.out.parent.name} with seed {job.seed}"
        if error and job.is_trained:
            audits.append(f"{title} was not audited: {error}")
        elif error:
            failures.append(f"{title} failed: {error}")
        progress("Runs", done, len(jobs))
    return sorted(failures), sorted(audits)


def _rows(results: dict[str, list[Result]]) -> list[dict[str, Any]]:
    ratios = ratios_to_fedavg(results)
    return [
        {
            "method": name,
            "seeds": len(own),
            **{
                f"{figure}_{part}": value
                for figure, spread in spreads_of(own).items()
                for part, value in spread._asdict().items()
            },
            "modelled_joules_over_fedavg": ratios[name],
            "leakage": leakage_of(own),
        }
        for name, own in results.items()
    ]
