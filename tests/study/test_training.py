import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference
from support import SMALL_COHORT

import hfedsl
from hfedsl.data import load
from hfedsl.study import preparing, training
from hfedsl.study.output import round_loop
from hfedsl.study.output.run_folder import RunFolder

SHORT = {"training.rounds": 30, "centralized.epochs": 4, "centralized.batch": 32}


def train(out, recipe="ecg", settings=None, **options):
    return hfedsl.train(recipe, SMALL_COHORT, out, settings=SHORT | (settings or {}), **options)


def command(out, *more):
    entry = "from hfedsl.cli.main import main; main()"
    return [
        sys.executable,
        "-c",
        entry,
        "train",
        "ecg",
        "--data",
        SMALL_COHORT,
        "--out",
        out,
        *more,
    ]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "run"
    return out, train(out, split="windows")


def test_metrics_equal_scikit_learns_on_the_predictions(finished):
    out, metrics = finished
    rows = pd.read_csv(out / "predictions.csv", keep_default_na=False)
    assert list(rows) == ["wearer", "time_s", "label", "predicted"]
    assert metrics == json.loads((out / "metrics.json").read_text())
    names, pair = list(metrics["classes"]), (rows.label, rows.predicted)
    assert metrics["accuracy"] == reference.accuracy_score(*pair)
    assert metrics["confusion"] == reference.confusion_matrix(*pair, labels=names).tolist()
    macro_f1 = reference.f1_score(*pair, labels=rows.label.unique(), average="macro")
    assert metrics["macro_f1"] == pytest.approx(macro_f1)
    columns = reference.precision_recall_fscore_support(*pair, labels=names, zero_division=0)
    for key, expected in zip(("precision", "sensitivity", "f1", "support"), columns, strict=True):
        assert [metrics["classes"][name][key] for name in names] == pytest.approx(expected)
    specificity = reference.recall_score(rows.label != "V", rows.predicted != "V")
    assert metrics["classes"]["V"]["specificity"] == pytest.approx(specificity)


def test_a_run_folder_says_how_it_was_made(finished):
    out, metrics = finished
    record = json.loads((out / "run.json").read_text())
    assert (record["format"], record["seed"], record["synthetic"]) == (1, 0, True)
    assert "rounds = 30" in (out / "recipe.toml").read_text()
    assert len(pd.read_csv(out / "history.csv")) == 30
    for picture in ("learning_curve.png", "confusion.png"):
        assert (out / picture).read_bytes().startswith(b"\x89PNG")
    joules = metrics["energy_joules"]
    assert joules["total"] == joules["compute"] + joules["radio"] > joules["radio"] > 0


@pytest.mark.parametrize(
    ("recipe", "method", "settings"),
    [
        ("ecg", "hfedsl", {"training.rounds": 150}),  # so few wearers share noise
        ("ecg", "fedavg", {"data.labels": "binary"}),
        ("ecg", "fedavg", {"data.clients": "iid", "data.silos": 70}),
        ("ecg", "fedavg", {"data.clients": "dirichlet", "data.silos": 12}),
        ("ecg", "centralized", {}),
        ("ecg", "local", {}),
        ("ecg-paper", "fedavg", {"training.rounds": 8, "training.local_rate": 0.05}),
        ("ecg-paper", "hfedsl", {"training.rounds": 8, "training.local_rate": 0.05}),
    ],
)
def test_each_method_beats_always_answering_the_commonest_class(tmp_path, recipe, method, settings):
    metrics = train(tmp_path / "run", recipe, settings, method=method, split="windows")
    supports = [row["support"] for row in metrics["classes"].values()]
    assert 1 - metrics["accuracy"] < 0.6 * (1 - max(supports) / sum(supports))
    has_coordinator = metrics["energy"]["joules_by_tier"].get("coordinator", 0) > 0
    assert has_coordinator == (method in ("hfedsl", "fedavg"))


@pytest.mark.skipif(not shutil.which("taskset"), reason="it needs Linux's taskset")
def test_a_centralized_model_is_the_same_on_one_processor_as_on_all(tmp_path):
    options = ["--split", "windows", "--method", "centralized", "--set", "centralized.epochs=1"]
    on_one = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    subprocess.run([*on_one, *command(tmp_path / "one", *options)], check=True)
    subprocess.run(command(tmp_path / "all", *options), check=True)
    one, every = (np.load(tmp_path / name / "model.npz")["parameters"] for name in ("one", "all"))
    np.testing.assert_array_equal(one, every)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_model_that_diverges_is_not_kept(tmp_path):
    settings = {"centralized.rate": 100, "training.weight_decay": 10}
    with pytest.raises(hfedsl.HfedslError, match="diverged"):
        train(tmp_path / "run", settings=settings, method="centralized")
    assert not (tmp_path / "run" / "model.npz").exists()


@pytest.mark.parametrize(
    "damage",
    [
        lambda names, parameters: {"parameters": parameters},
        lambda names, parameters: {"names": names[:0], "parameters": parameters},
        lambda names, parameters: {"names": names, "parameters": parameters * np.nan},
        lambda names, parameters: {"names": names, "parameters": parameters.astype(str)},
    ],
)
def test_a_damaged_model_is_named(finished, tmp_path, damage):
    run = shutil.copytree(finished[0], tmp_path / "run")
    with np.load(finished[0] / "model.npz") as arrays:
        np.savez(run / "model.npz", **damage(**arrays))
    with pytest.raises(hfedsl.HfedslError, match=r"model\.npz is damaged"):
        hfedsl.export(run)


def test_the_seed_decides_the_model_and_the_thread_count_does_not(finished, tmp_path):
    for threads in ("1", "5"):
        limits = dict.fromkeys(("HFEDSL_THREADS", "TF_NUM_INTRAOP_THREADS"), threads)
        options = ["--split", "windows", "--set", "training.rounds=30"]
        subprocess.run(command(tmp_path / threads, *options), env=os.environ | limits, check=True)
        metrics = json.loads((tmp_path / threads / "metrics.json").read_text())
        assert metrics["model_sha256"] == finished[1]["model_sha256"]
    other = train(tmp_path / "other", split="windows", seed=1)
    assert other["model_sha256"] != finished[1]["model_sha256"]


def test_cohorts_that_train_side_by_side_give_the_model_of_one_thread(tmp_path, monkeypatch):
    def trained_on(threads):
        monkeypatch.setenv("HFEDSL_THREADS", threads)
        settings = {"training.rounds": 5, "data.clients": "iid", "data.silos": 130}
        metrics = hfedsl.train("ecg", SMALL_COHORT, tmp_path / threads, settings=settings)
        return metrics["model_sha256"], metrics["energy_joules"]

    assert trained_on("1") == trained_on("4")


@pytest.mark.parametrize("method", list(training.METHODS))
def test_a_run_resumes_after_ctrl_c_to_the_same_model(tmp_path, monkeypatch, method):
    monkeypatch.setattr(round_loop, "CHECKPOINT_EVERY_S", 0)
    settings, rounds_seen = {"training.rounds": 12, "training.local_steps": 2}, []

    def interrupt(stage, done, total):
        if stage == "Training" and done == total - 2:
            raise KeyboardInterrupt

    def watch(stage, done, _total):
        rounds_seen.extend([done] * (stage == "Training"))

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "a", settings=settings, method=method, progress=interrupt)
    resumed = train(tmp_path / "a", settings=settings, method=method, resume=True, progress=watch)
    whole = train(tmp_path / "b", settings=settings, method=method)
    assert len(rounds_seen) == 3
    assert resumed["model_sha256"] == whole["model_sha256"]
    first, second = (pd.read_csv(tmp_path / name / "history.csv") for name in "ab")
    modelled = ["seconds", "joules"]
    assert first.drop(columns=modelled).equals(second.drop(columns=modelled))
    # The one round after the break sends its model whole, and not as changes.
    after_break = len(first) - 2
    each_round = (history[modelled].diff().drop(after_break) for history in (first, second))
    pd.testing.assert_frame_equal(*each_round, rtol=1e-4)  # a request's numbers vary in length
    counts = resumed["energy"]["counts"], whole["energy"]["counts"]
    differing = {key for key in counts[0] if counts[0][key] != counts[1][key]}
    assert differing <= {"link_bytes", "packets", "exchanges"}
    architecture = RunFolder(tmp_path / "a").architecture
    model_bytes = architecture.whole.parameter_count
    assert 0 <= counts[0]["link_bytes"] - counts[1]["link_bytes"] <= first.members[0] * model_bytes


def test_a_run_resumes_after_a_kill_to_the_same_model(tmp_path):
    out, settings = tmp_path / "a", {"training.rounds": 1500, "privacy.max_releases": 999}
    options = [
        "--method=fedavg",
        *(f"--set={key}={value}" for key, value in (SHORT | settings).items()),
    ]
    with subprocess.Popen(command(out, *options)) as process:
        while not (out / "checkpoint.npz").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert not (out / "metrics.json").exists()
    resumed = train(out, settings=settings, method="fedavg", resume=True)
    whole = train(tmp_path / "b", settings=settings, method="fedavg")
    assert resumed["model_sha256"] == whole["model_sha256"]


def test_a_run_is_never_overwritten(finished):
    out, metrics = finished
    before = {path.name: path.read_bytes() for path in out.iterdir() if path.is_file()}
    with pytest.raises(hfedsl.HfedslError, match="already exists"):
        train(out, split="windows")
    with pytest.raises(hfedsl.HfedslError, match="another seed"):
        train(out, split="windows", seed=3, resume=True)
    with pytest.raises(hfedsl.HfedslError, match=r"another training\.rate"):
        train(out, settings={"training.rate": 0.5}, split="windows", resume=True)
    assert train(out, split="windows", resume=True) == metrics
    assert before == {path.name: path.read_bytes() for path in out.iterdir() if path.is_file()}


def test_evaluate_gives_trains_predictions_for_the_test_beats(finished, tmp_path):
    out, trained = finished
    metrics = hfedsl.evaluate(out, SMALL_COHORT, tmp_path / "all")
    assert metrics["model_sha256"] == trained["model_sha256"]
    tested, everything = (pd.read_csv(f / "predictions.csv") for f in (out, tmp_path / "all"))
    assert len(tested.merge(everything)) == len(tested)
    assert len(everything) == hfedsl.inspect(SMALL_COHORT)["beats"]


def test_exported_files_hold_the_runs_model(finished, tmp_path):
    from ai_edge_litert.interpreter import Interpreter

    paths = hfedsl.export(finished[0], tmp_path / "out")
    outputs = {p.name: Interpreter(str(p)).get_output_details()[0] for p in paths}
    shapes = {name: (d["shape"].tolist(), d["dtype"]) for name, d in outputs.items()}
    assert shapes == {"wearable.tflite": ([1, 8], np.int8), "model.tflite": ([1, 5], np.int8)}


def test_a_run_can_start_from_another(finished, tmp_path):
    settings = {"training.rounds": 1, "training.rate": 1e-9}
    metrics = train(tmp_path / "run", settings=settings, split="windows", from_run=finished[0])
    assert metrics["confusion"] == finished[1]["confusion"]
    assert metrics["notes"] == finished[1]["notes"]


def test_a_run_says_when_its_test_data_may_have_reached_the_model(finished, tmp_path):
    options = {"from_run": finished[0], "reference": SMALL_COHORT, "method": "fedavg"}
    notes = train(tmp_path / "run", settings={"training.rounds": 1}, **options)["notes"]
    assert any("may have trained on the test part" in note for note in notes)
    assert any("reference holds the test data" in note for note in notes)


def test_the_default_recipe_learns_real_ecg(mitdb, tmp_path):
    settings = {"training.rounds": 200, "data.validation_fold": 1}
    metrics = hfedsl.train("ecg", mitdb, tmp_path / "run", split="windows", settings=settings)
    assert metrics["accuracy"] > 0.975


def test_a_run_knows_whom_it_held_out_of_a_set_with_official_test_wearers(tmp_path, monkeypatch):
    official = frozenset({"synthetic-02", "synthetic-03"})
    dataset = replace(load(SMALL_COHORT), test_wearers=official)
    monkeypatch.setattr(preparing, "load", lambda *_: dataset)
    train(tmp_path / "run", settings={"training.rounds": 1}, method="fedavg")
    held_out = RunFolder(tmp_path / "run").roles_in(dataset).test
    scored = pd.read_csv(tmp_path / "run" / "predictions.csv").wearer
    assert {part.recording.wearer for part in held_out} == set(scored) == official
