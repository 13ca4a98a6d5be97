import csv
import json
import shutil

import pytest
from pages import Page

import hfedsl
from hfedsl.study.output.figures import written
from hfedsl.study.output.tables import write_table

MARKUP = "<img src=x onerror=alert(1)>{{ 7 * 7 }} $a_b$ 歩く"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("report") / "run"
    hfedsl.train("ecg", "synthetic:8x1", out, settings={"training.rounds": 8})
    return out


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "run")


def change(path, **keys):
    path.write_text(json.dumps(json.loads(path.read_text()) | keys))


def test_a_runs_page_holds_its_figures(run):
    metrics = json.loads((run / "metrics.json").read_text())
    page = Page(hfedsl.report(run))
    for name, figures in metrics["classes"].items():
        shown = page.table_with("Sensitivity")[name]
        for rate in ("sensitivity", "specificity", "f1"):
            expected = f"{figures[rate]:.2%}" if figures["support"] else "-"
            assert shown[rate.capitalize()] == expected
    matrix = page.table_with("Label \\ predicted")
    counts = [[int(row[name] or 0) for name in metrics["classes"]] for row in matrix.values()]
    assert counts == metrics["confusion"]
    assert metrics["energy"]["joules_by_cause"].keys() < page.table_with("run").keys()
    assert "not audited" in page.text
    assert "synthetic data" in page.text


def test_an_evaluation_with_dozens_of_odd_classes_stays_text(run, tmp_path):
    metrics = json.loads((run / "metrics.json").read_text())
    names = [f"{MARKUP} {number}" for number in range(30)]
    evaluation = {
        **{key: metrics[key] for key in ("accuracy", "macro_f1", "synthetic")},
        "classes": dict.fromkeys(names, metrics["classes"]["N"]),
        "confusion": [[1] * 30] * 30,
        "notes": [MARKUP],
    }
    (folder := tmp_path / MARKUP).mkdir()
    (folder / "metrics.json").write_text(json.dumps(evaluation))
    page = Page(hfedsl.report(folder))
    assert list(page.table_with("Sensitivity")) == names
    assert list(page.table_with("Accuracy")) == [MARKUP]
    assert "img" not in page.tags
    assert "an evaluation has no learning curve" in page.text


@pytest.mark.parametrize(
    ("split", "why"), [("none", "deployed coordinator"), ("wearers", "not finished")]
)
def test_a_folder_without_scores_says_why(run, split, why):
    (run / "metrics.json").unlink()
    change(run / "run.json", split=split)
    (run / "history.csv").write_text("round,members,loss,accuracy,clipped\n1,6,1.5,0.2,0\n")
    page = Page(hfedsl.report(run))
    assert why in page.text
    assert page.table_with("Accuracy")["run"]["Accuracy"] == "-"
    assert page.tags.count("img") == 2


def test_runs_of_one_name_on_other_splits_are_told_apart(run, trained):
    change(run / "run.json", split="windows")
    for folder in (other := shutil.copytree(trained, run.parent / "other" / "run"), run):
        (folder / "history.csv").unlink()
    page = Page(hfedsl.report(run, other))
    assert list(page.table_with("Accuracy")) == [f"{run.parent.name}/run", "other/run"]
    assert "not known to share their test data" in page.text


def test_a_report_replaces_only_a_report(run):
    (run / "history.csv").unlink()
    assert hfedsl.report(run).read_bytes() == hfedsl.report(run).read_bytes()
    before = (run / "recipe.toml").read_bytes()
    with pytest.raises(hfedsl.HfedslError, match="is not a report"):
        hfedsl.report(run, out=run / "recipe.toml")
    assert (run / "recipe.toml").read_bytes() == before


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("metrics.json", '{"accuracy": 1', "metrics.json is damaged"),
        ("metrics.json", "[]", "metrics.json is damaged"),
        ("audit.json", '{"format": 2}', "newer hfedsl"),
        ("history.csv", "round,loss\n1,x\n", "history.csv is damaged"),
        ("compare.json", '{"seeds": {"../x": [0]}, "notes": []}', "compare.json is damaged"),
        ("plan.json", "{}", "--resume"),
    ],
)
def test_a_damaged_folder_is_refused(run, name, content, cause):
    (run / name).write_text(content)
    with pytest.raises(hfedsl.HfedslError, match=cause):
        hfedsl.report(run)
    assert not (run / "report.html").exists()


def test_a_spread_is_written_in_its_means_unit():
    assert written("J", 3840, 20) == "3.84 ± 0.02 kJ"
    assert written("J", 0.0675) == "67.5 mJ"
    assert written("s", 5400) == "1.50 h"
    assert written("%", 0.99214, 0.0004) == "99.21 ± 0.04%"


def test_a_table_keeps_text_from_becoming_a_formula(tmp_path):
    write_table(tmp_path / "t.csv", [{"=key": '=1+1,"x"', "r2": -0.5, "none": None}])
    with (tmp_path / "t.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [["'=key", "r2", "none"], ['\'=1+1,"x"', "-0.5", ""]]
