import csv
import json
import math
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from filelock import FileLock

import hfedsl
from hfedsl.data import load
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe_file import load_recipe
from hfedsl.study.many_runs.search_space import settings_at, space_of
from hfedsl.study.many_runs.searches import Grid, Guided
from hfedsl.study.parts.roles import assign_roles

COHORT = "synthetic:10x1"
QUICK = {"training.rounds": 6, "training.strategy": "adamw"}
ECG = load_recipe("ecg")


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """A rate of 1e-9 learns nothing, and -1 is no rate."""
    out = tmp_path_factory.mktemp("sweep") / "out"
    vary = {"rate": [1e-9, 0.04, -1]}
    return out, hfedsl.sweep("ecg", COHORT, out, vary=vary, settings=QUICK, jobs=1)


def test_the_best_trial_becomes_a_recipe_for_the_test_split(swept):
    out, found = swept
    idle, learning, _ = rows_of(out / "trials.csv")
    assert float(learning["validation_accuracy"]) > float(idle["validation_accuracy"])
    metrics = json.loads((out / "trials" / "0002" / "metrics.json").read_text())
    assert float(learning["modelled_joules"]) == metrics["energy_joules"]["total"]
    assert found["best"]["trial"] == 2
    assert load_recipe(out / "best.toml") == load_recipe("ecg", QUICK | {"training.rate": 0.04})


def test_a_failing_trial_is_recorded(swept):
    out, found = swept
    assert "training.rate" in rows_of(out / "trials.csv")[2]["error"]
    assert any("1 of 3 trials failed" in note for note in found["notes"])


def test_no_trial_is_scored_on_a_test_wearer(swept):
    roles = assign_roles(load(COHORT), ECG, "wearers", can_label=False, has_reference=False)
    scored = {row["wearer"] for row in rows_of(swept[0] / "trials" / "0001" / "predictions.csv")}
    assert scored
    assert scored < {part.recording.wearer for part in roles.training}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"resume": False}, "--resume"),
        ({"seed": 1}, "another seed"),
        ({"vary": {"rate": [0.5]}}, "another --vary"),
        ({"settings": QUICK | {"training.batch": 8}}, "another training.batch"),
        ({"data": "synthetic:11x1"}, "another data"),
    ],
)
def test_another_sweep_leaves_the_folder_alone(swept, changes, cause):
    same = {"data": COHORT, "vary": {"rate": [1e-9, 0.04, -1]}, "settings": QUICK, "resume": True}
    before = (swept[0] / "trials.csv").read_bytes()
    with pytest.raises(hfedsl.HfedslError, match=cause):
        hfedsl.sweep("ecg", out=swept[0], **same | changes)
    assert (swept[0] / "trials.csv").read_bytes() == before


def test_a_trial_below_the_floor_does_not_win(tmp_path):
    """The same model either way, and without masks it spends less."""
    settings = QUICK | {"training.rounds": 1, "training.rate": 1e-9}
    vary = {"privacy.masks": "off,on"}
    found = hfedsl.sweep("ecg", COHORT, tmp_path, vary=vary, settings=settings, jobs=1)
    assert [row["below_privacy_floor"] for row in found["rows"]] == ["privacy.masks", ""]
    assert load_recipe(tmp_path / "best.toml").privacy.masks == "on"
    assert "trial 1 ranks higher, but is below the default privacy floor" in found["notes"][0]


def test_a_best_below_the_floor_says_so(tmp_path):
    found = hfedsl.sweep("ecg", COHORT, tmp_path, vary={"noise": "0.1"}, settings=QUICK, jobs=1)
    for text in (found["notes"][0], (tmp_path / "best.toml").read_text()):
        assert "below the default privacy floor in privacy.noise" in text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"vary": {"training.rat": "1,2"}}, "no key of a recipe"),
        ({"vary": {"data.validation_fold": "0,1"}}, "same validation data"),
        ({"vary": {"data.split_seed": "0..9"}}, "same validation data"),
        ({"vary": {"rate": "2..1"}}, "lower number first"),
        ({"vary": {"rate": "fast,slow"}}, "training.rate"),
        ({"vary": {"rate": "", "training.rate": "1"}}, "twice"),
        ({"vary": {"training.weight_decay": ""}}, "needs values"),
        ({"vary": {"rounds": range(1, 99), "batch": range(1, 33)}}, "3,136 trials"),
        ({"trials": 0}, "--trials"),
        ({"jobs": 0}, "--jobs"),
        ({"data": "synthetic:6x1"}, "privacy.min_group is 5"),
    ],
)
def test_a_hopeless_sweep_is_refused_before_it_writes(tmp_path, options, cause):
    with pytest.raises(hfedsl.HfedslError, match=cause):
        hfedsl.sweep("ecg", out=tmp_path / "out", **{"data": COHORT} | options)
    assert list(tmp_path.iterdir()) == []


def test_a_guided_search_without_optuna_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(hfedsl.HfedslError, match=r"hfedsl\[sweep\]"):
        hfedsl.sweep("ecg", COHORT, tmp_path)


def explore(space, trials, seed, objective, earlier=()):
    search, scored = Guided(space, trials, seed), list(earlier)
    while points := search.propose(scored):
        scored += [(point, objective(point)) for point in points]
    return scored


def test_a_guided_search_closes_in_and_repeats_itself():
    def objective(point):
        return None if point["rate"] > 0.3 else 1 / (1 + abs(math.log10(point["rate"] / 0.001)))

    space = space_of(ECG, {"rate": "1e-6..1"})
    scored = explore(space, 40, 0, objective)
    near = [1e-4 < point["rate"] < 1e-2 for point, _ in scored[20:]]
    assert sum(near) > 12  # by chance, a third
    assert explore(space, 40, 0, objective, scored[:12]) == scored
    assert explore(space, 10, 0, objective) == scored[:10]
    assert explore(space, 10, 1, objective) != scored[:10]


def test_a_guided_search_tries_no_point_twice():
    space = space_of(ECG, {"batch": "8..10", "model.head": "[], [{dense = 8}]"})
    points = [repr(point) for point, _ in explore(space, 20, 0, lambda point: point["batch"])]
    assert len(points) == len(set(points)) == 6


@pytest.mark.parametrize("name", ["ecg", "ecg-paper", "activity", "ppg"])
def test_the_default_ranges_start_at_the_recipe_and_never_lower_its_noise(name):
    classes = {} if name.startswith("ecg") else {"data.classes": ["a", "b"]}
    recipe = load_recipe(name, classes)
    space = space_of(recipe, {})
    points = [point for point, _ in explore(space, 8, 0, lambda _: 0.5)]
    recipes = [load_recipe(name, classes | settings_at(recipe, space, p)) for p in points]
    assert recipes[0] == recipe
    assert min(each.privacy.noise for each in recipes) == recipe.privacy.noise
    widths = [Architecture.of(each).wearable.output.channels for each in recipes]
    assert widths == [point["cut"] for point in points]


def test_a_grid_takes_three_points_of_a_range():
    space = space_of(ECG, {"rate": "0.001..0.1", "training.strategy": "adamw, soap"})
    assert [tuple(point.values()) for point in Grid(space, None, 0).propose([])] == [
        (rate, strategy) for rate in (0.001, 0.01, 0.1) for strategy in ("adamw", "soap")
    ]


TROUBLES = """
import os, pathlib, time
import hfedsl

class Still(hfedsl.Strategy):
    def apply(self, parameters, update, step):
        return parameters

class Raises(Still):
    def apply(self, *_):
        raise ValueError("two\\nlines")

class Dies(Still):
    def apply(self, *_):
        os._exit(1)

class Waits(Still):
    def apply(self, *arguments):
        if "WAIT" in os.environ:
            pathlib.Path("waiting").touch()
            time.sleep(600)
        return super().apply(*arguments)
"""


def test_a_parallel_sweep_outlives_its_trials_and_resumes_after_a_kill(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("troubles.py").write_text(TROUBLES)
    names = [f"troubles:{name}" for name in ("Waits", "Still", "Raises", "Dies")]
    command = [Path(sys.executable).with_name("hfedsl"), "sweep", "ecg", "--data", COHORT]
    command += ["--out", "out", "--jobs", "2", "--set", "training.rounds=1"]
    command += ["--vary", f"training.strategy={','.join(names)}"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "WAIT": "1"}
    trials = tmp_path / "out" / "trials"
    with subprocess.Popen(command, env=environment) as sweep:
        try:
            while not ((trials / "0004.failed").exists() and Path("waiting").exists()):
                assert sweep.poll() is None
                time.sleep(0.05)
        finally:
            sweep.kill()
    with FileLock(trials / "0001" / ".lock", timeout=120):  # its worker has gone too
        finished = (trials / "0002" / "metrics.json").read_bytes()

    vary, settings = {"training.strategy": names}, {"training.rounds": 1}
    found = hfedsl.sweep("ecg", COHORT, "out", vary=vary, settings=settings, jobs=1, resume=True)
    waited, still, raised, died = found["rows"]
    assert (trials / "0002" / "metrics.json").read_bytes() == finished
    assert waited["validation_accuracy"] == still["validation_accuracy"] is not None
    assert raised["error"] == "ValueError: two lines"
    assert "process died" in died["error"]
