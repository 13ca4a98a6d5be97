"""Runs with several heads or tasks, from train to evaluate and export."""

import csv

import numpy as np
import pandas as pd
import pytest

import hfedsl
import hfedsl.data
from hfedsl.gateway.head_choice import HeadChoice
from hfedsl.model.architecture import Architecture
from hfedsl.model.blocks import Layout
from hfedsl.model.recipe_file import load_recipe
from hfedsl.study.output.run_folder import RunFolder
from hfedsl.study.output.starting import initial_parameters

COHORT = "synthetic:10x3"
QUICK = {"training.rounds": 40, "training.strategy": "soap", "training.rate": 0.02}
WIDE, BLIND = [{"dense": 32}], [{"dense": 1}]
TASKS = QUICK | {"data.more_tasks": ["placement"], "mixing.personal": 1}
TURNS = QUICK | {"data.more_tasks": ["placement"], "mixing.by_task": 1}


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def tasks_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("tasks") / "run"
    return out, hfedsl.train("activity", COHORT, out, split="windows", settings=TASKS)


@pytest.fixture(scope="module")
def turns_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("turns") / "run"
    return out, hfedsl.train("activity", COHORT, out, split="windows", settings=TURNS)


@pytest.fixture(scope="module")
def without_placements(tmp_path_factory):
    """Three wearers' files, with labels for the first task alone."""
    return write_labelled(tmp_path_factory.mktemp("own"), "synthetic:3x2", label="walking")


def write_labelled(folder, cohort, **labels):
    """A CSV for each wearer, with these label columns and no others."""
    for recording in hfedsl.data.load(cohort, "motion").recordings:
        table = pd.DataFrame(recording.samples, columns=recording.channels)
        table = table.assign(time=table.index / recording.rate_hz, **labels)
        table.to_csv(folder / f"{recording.wearer}.csv", index=False, float_format="%.4f")
    return folder


def layers_before_the_cut(run, task):
    """The common one, and the task's own."""
    _, architecture, models = RunFolder(run / "heads" / f"{task}.head").deployed()
    (outputs, inputs), _ = architecture.wearable.matrices
    return np.split(models[""], [outputs * (inputs + 1), architecture.wearable.parameter_count])[:2]


def test_tasks_that_take_turns_learn_cuts_of_their_own_over_a_common_layer(turns_run):
    out, metrics = turns_run
    assert min(metrics["accuracy"], metrics["more_tasks"]["placement"]["accuracy"]) > 0.6
    first, second = (layers_before_the_cut(out, task) for task in ("activity", "placement"))
    assert np.array_equal(first[0], second[0])
    assert np.mean(first[1] == second[1]) < 0.01


def test_a_run_of_the_second_task_starts_from_that_tasks_own_cut(turns_run, tmp_path):
    branch = RunFolder(turns_run[0] / "heads" / "placement.head")
    recipe = branch.recipe
    start = initial_parameters(recipe, Architecture.of(recipe), 0, turns_run[0])
    assert np.array_equal(start, branch.models()[""])


@pytest.mark.parametrize("task", ["activity", "placement"])
def test_only_wearers_with_a_tasks_labels_enter_its_turns(without_placements, tmp_path, task):
    (other,) = {"activity", "placement"} - {task}
    settings = {"data.task": task, "data.more_tasks": other, "mixing.by_task": 1}
    settings |= {"training.rounds": 4, "privacy.min_group": 4, "privacy.masks": "always"}
    out, data = tmp_path / "run", f"synthetic:4x2+{without_placements}"
    metrics = hfedsl.train("activity", data, out, split="windows", settings=settings)
    users = {"activity": 7, "placement": 4}
    members = [int(row["members"]) for row in rows(out / "history.csv")]
    assert members == [users[task], users[other]] * 2
    assert metrics["heads"] == {f"{t}.head": {"wearers": users[t], "shared": True} for t in users}

    settings["privacy.min_group"] = 5
    with pytest.raises(hfedsl.HfedslError, match="only 4 training wearers have labels for 'plac"):
        hfedsl.train("activity", data, tmp_path / "few", split="windows", settings=settings)


def test_gateways_guess_where_their_wearables_are_worn_and_then_train_that_task(
    without_placements, tmp_path
):
    settings = TURNS | {"mixing.guess.placement": "one", "training.rounds": 80}
    settings |= {"privacy.max_releases": 100}
    out, data = tmp_path / "run", f"synthetic:6x2+{without_placements}"
    metrics = hfedsl.train("activity", data, out, split="windows", settings=settings)
    members = [int(row["members"]) for row in rows(out / "history.csv")][1::2]
    assert (members[:24], members[-5:]) == ([6] * 24, [9] * 5)
    assert metrics["heads"]["placement.head"]["wearers"] == 9
    with_the_truth = hfedsl.evaluate(out, "synthetic:3x2", tmp_path / "scores")
    assert with_the_truth["more_tasks"]["placement"]["accuracy"] > 0.75  # each has a third


def test_gateways_guess_evenly_spread_activities_beside_one_cut_for_both_tasks(tmp_path):
    write_labelled(tmp_path, "synthetic:3x3", label_placement="waist")
    settings = QUICK | {"data.more_tasks": ["placement"], "mixing.guess.activity": "even"}
    data = f"synthetic:6x3+{tmp_path}"
    metrics = hfedsl.train("activity", data, tmp_path / "run", split="windows", settings=settings)
    assert metrics["heads"]["activity.head"]["wearers"] == 9
    assert metrics["accuracy"] > 0.6


def test_each_task_has_a_strategy_of_its_own_that_counts_its_turns(tmp_path, monkeypatch):
    steps = {}

    class Counting(hfedsl.Strategy):
        def apply(self, parameters, _, step):
            steps.setdefault(self, []).append(f"{step} of {self.training.rounds}")
            return parameters

    monkeypatch.setattr(hfedsl, "Counting", Counting, raising=False)
    settings = TURNS | {"training.strategy": "hfedsl:Counting", "training.rounds": 4}
    hfedsl.train("activity", "synthetic:7x1", tmp_path / "run", settings=settings)
    assert list(steps.values()) == [["1 of 2", "2 of 2"]] * 2


def test_one_cut_learns_two_tasks_and_the_first_keeps_its_keys(tasks_run):
    out, metrics = tasks_run
    placement = metrics["more_tasks"]["placement"]
    assert (len(metrics["classes"]), list(placement["classes"])) == (6, ["ankle", "waist", "wrist"])
    assert min(metrics["accuracy"], placement["accuracy"]) > 0.6
    for name, own in (("predictions.csv", metrics), ("predictions-placement.csv", placement)):
        right = [row["label"] == row["predicted"] for row in rows(out / name)]
        assert np.mean(right) == pytest.approx(own["accuracy"])


def test_personal_layers_differ_by_wearer_and_the_coordinators_never_move(tasks_run):
    run = RunFolder(tasks_run[0] / "heads" / "activity.head")
    models, start = run.models(), run.initial_parameters()
    outputs, inputs = run.architecture.head.matrices[-1]
    shared, personal = np.split(np.stack(list(models.values())), [-outputs * (inputs + 1)], 1)
    assert len(np.unique(shared, axis=0)) == 1
    assert len(np.unique(personal, axis=0)) == len(models) == 11
    assert np.array_equal(models[""][-personal.shape[1] :], start[-personal.shape[1] :])


def test_new_wearers_are_classified_without_personal_layers(tasks_run, tmp_path):
    metrics = hfedsl.evaluate(tasks_run[0], "synthetic:12x1+synthetic:1x1", tmp_path / "out")
    assert metrics["model_sha256"] == tasks_run[1]["model_sha256"]
    assert metrics["accuracy"] > 0.6
    new, known = (each["more_tasks"]["placement"]["accuracy"] for each in (metrics, tasks_run[1]))
    assert 0 < new < known


def test_export_gives_each_shared_head_or_one_wearers(tasks_run, tmp_path):
    wearer = RunFolder(tasks_run[0]).branches()[0].wearers[0]
    shared = hfedsl.export(tasks_run[0], tmp_path / "shared")
    own = hfedsl.export(tasks_run[0], tmp_path / "own", client=wearer)
    assert [path.parent.name for path in own] == ["activity.head"] * 2 + ["placement.head"] * 2
    same = [a.read_bytes() == b.read_bytes() for a, b in zip(shared, own, strict=True)]
    assert same == [True, False] * 2
    with pytest.raises(hfedsl.HfedslError, match="no wearer 'nobody'"):
        hfedsl.export(tasks_run[0], tmp_path / "none", client="nobody")


def test_frozen_layers_keep_their_pretrained_values_under_a_new_task(tasks_run, tmp_path):
    settings = {"training.rounds": 3, "mixing.frozen": 1, "data.task": "placement"}
    settings["data.classes"] = ["waist", "wrist"]
    hfedsl.train("activity", COHORT, tmp_path / "run", from_run=tasks_run[0], settings=settings)
    _, architecture, before = RunFolder(tasks_run[0]).deployed()
    (outputs, inputs), cut = architecture.wearable.matrices[0], architecture.wearable
    after = RunFolder(tmp_path / "run").models()[""]
    same = after[: cut.parameter_count] == before[""][: cut.parameter_count]
    frozen, trained = np.split(same, [outputs * (inputs + 1)])
    assert frozen.all()
    assert trained.mean() < 0.01


def test_each_wearer_is_scored_with_its_own_head_and_a_rare_head_stays_local(tmp_path):
    wearers = sorted({each.wearer for each in hfedsl.data.load(COHORT, "motion").recordings})
    assign = dict.fromkeys(wearers, "wide") | dict.fromkeys(wearers[:2], "blind")
    settings = QUICK | {"mixing.heads": {"wide": WIDE, "blind": BLIND}, "mixing.assign": assign}
    metrics = hfedsl.train("activity", COHORT, tmp_path / "run", split="windows", settings=settings)
    assert metrics["heads"] == {
        "activity.wide": {"wearers": 8, "shared": True},
        "activity.blind": {"wearers": 2, "shared": False},
    }
    assert list(RunFolder(tmp_path / "run/heads/activity.blind").models()) == wearers[:2]
    right = {"wide": [], "blind": []}
    for row in rows(tmp_path / "run/predictions.csv"):
        right[assign[row["wearer"]]].append(row["label"] == row["predicted"])
    assert np.mean(right["blind"]) < 0.7 < 0.85 < np.mean(right["wide"])


def test_gateways_choose_the_head_that_scores_better(tmp_path):
    settings = QUICK | {"mixing.heads": {"blind": BLIND, "wide": WIDE}, "mixing.choose_after": 20}
    metrics = hfedsl.train("activity", COHORT, tmp_path / "run", settings=settings)
    assert metrics["heads"] == {"activity.wide": {"wearers": 8, "shared": True}}


def test_wearers_of_another_data_set_train_only_the_task_that_they_have_labels_for(
    without_placements, tmp_path
):
    settings = {"training.rounds": 3, "data.more_tasks": "placement", "privacy.min_group": 4}
    out, data = tmp_path / "run", f"synthetic:4x2+{without_placements}"
    metrics = hfedsl.train("activity", data, out, split="windows", settings=settings)
    assert metrics["heads"] == {
        "activity.head": {"wearers": 7, "shared": True},
        "placement.head": {"wearers": 4, "shared": True},
    }
    assert len({row["wearer"] for row in rows(out / "predictions-placement.csv")}) == 4

    (out / "metrics.json").unlink()
    again = hfedsl.train("activity", data, out, split="windows", settings=settings, resume=True)
    assert again["model_sha256"] == metrics["model_sha256"]


def test_no_vector_both_trains_and_scores_a_head():
    trained, scored = HeadChoice.hold_back(np.int16([0, 1, 2, 3, 4, 5, 6, -1]))
    assert (trained.tolist(), scored.tolist()) == (
        [0, 1, 2, -1, 4, 5, 6, -1],
        [-1, -1, -1, 3, -1, -1, -1, -1],
    )


def test_a_plain_recipe_is_two_blocks_that_start_as_its_architecture_does():
    architecture = Architecture.of(recipe := load_recipe("ecg"))
    layout = Layout.of(recipe, architecture)
    sizes = [table.parameter_count for table in (architecture.wearable, architecture.head)]
    assert [block.size for block in layout.blocks] == sizes
    assert np.array_equal(layout.initial_parameters(3), architecture.initial_parameters(3))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"data.more_tasks": ["mood"]}, "no labels for the task 'mood'"),
        ({"data.more_tasks": ["activity"]}, "repeats the first task"),
        ({"data.more_tasks.placement": list(map(str, range(40)))}, "combine in 287 ways"),
        ({"data.more_tasks.placement": ["ear", "toe"]}, "no training wearer has labels"),
        ({"mixing.heads": {"../x": WIDE}}, "should match pattern"),
        ({"mixing.heads.a": WIDE, "mixing.assign.x": "b"}, "not among heads"),
        ({"mixing.heads.a": WIDE, "mixing.assign.x": "a"}, "'x', who does not train"),
        ({"mixing.heads.a": WIDE, "mixing.choose_after": 1}, "two or more heads"),
        ({"mixing.personal": 2}, "no layer to share"),
        ({"mixing.frozen": 1}, "needs --from"),
        ({"mixing.frozen": 9}, "before the cut"),
        (TURNS | {"mixing.by_task": 3}, "before the cut"),
        ({"mixing.by_task": 1}, "needs data.more_tasks"),
        ({"mixing.guess.placement": "one"}, "needs data.more_tasks"),
        (TURNS | {"mixing.guess.mood": "one"}, "'mood', which is no task"),
        (TURNS | {"mixing.guess.activity": "one"}, "'one', but .* has [2-6] of 6 classes"),
        (TURNS | {"mixing.guess.placement": "even"}, "'even', but .* has 1 of 3 classes"),
        (TASKS | {"mixing.guess.placement": "one"}, "nor personal layers"),
        (TURNS | {"schedule.first": 5}, "needs synchronous rounds"),
        (TURNS | {"fleet.dropout": 0.1}, "an ideal fleet"),
    ],
)
def test_a_mix_that_cannot_work_is_refused_and_leaves_nothing(tmp_path, settings, cause):
    with pytest.raises(hfedsl.HfedslError, match=cause):
        hfedsl.train("activity", "synthetic:7x1", tmp_path / "run", settings=settings)
    assert not list(tmp_path.iterdir())


def test_only_the_split_method_mixes(tmp_path):
    with pytest.raises(hfedsl.HfedslError, match="need --method hfedsl"):
        hfedsl.train("activity", COHORT, tmp_path / "run", method="fedavg", settings=TASKS)
