"""Tables and progress bars."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, TaskID
from rich.progress import Progress as Bars
from rich.table import Column, Table

from hfedsl.study.progress import Progress, silent

# Names from users' files are text, never markup.
console = Console(markup=False, emoji=False, highlight=False)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    errors = Console(stderr=True)
    if not errors.is_terminal:
        yield silent
        return
    bars = Bars(*Bars.get_default_columns(), MofNCompleteColumn(), console=errors, transient=True)
    tasks: dict[str, TaskID] = {}

    def advance(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            bars.start()  # not before, since a download draws a bar of its own
            tasks[stage] = bars.add_task(stage)
        bars.update(tasks[stage], completed=done, total=total)

    try:
        yield advance
    finally:
        bars.stop()


def table_of(first: str, *others: str) -> Table:
    columns = (Column(name, justify="right") for name in others)
    return Table(Column(first, overflow="fold"), *columns, box=box.SIMPLE_HEAD)


def say(*lines: str) -> None:
    for line in lines:
        console.print(line, soft_wrap=True)


def show_data(summary: dict[str, Any]) -> None:
    facts = f"{summary['wearers']} wearers"
    if summary["people"] != summary["wearers"]:
        facts += f" ({summary['people']} people)"
    if summary["signal"] == "ecg":
        _show_beats(summary)
        facts += f", {summary['beats']:,} beats ({summary['unlabelled']:,} unlabelled)"
    else:
        _show_wearers(summary)
        _show_tasks(summary)
        facts += f", {summary['duration_s'] / 60:,.1f} minutes of {summary['signal']}"
    say(
        f"{summary['name']}{' (synthetic data)' if summary['synthetic'] else ''}: "
        f"{facts}, {summary['missing_samples']:,} missing samples"
    )
    if summary["test_wearers"]:
        say(f"Official test wearers: {', '.join(summary['test_wearers'])}")
    say(*(f"Note: {note}" for note in summary["notes"]))


def _show_beats(summary: dict[str, Any]) -> None:
    table = table_of("Record", "Wearer", "Hz", "Lead", "Min", *summary["labels"])
    table.collapse_padding = True
    for row in summary["recordings"]:
        facts = (row["name"], row["wearer"], f"{row['rate_hz']:g}", *row["channels"])
        table.add_row(*facts, f"{row['duration_s'] / 60:.0f}", *map(str, row["labels"].values()))
    minutes = f"{summary['duration_s'] / 60:.0f}"
    table.add_row("All", "", "", "", minutes, *map(str, summary["labels"].values()))
    console.print(table)


def _show_wearers(summary: dict[str, Any]) -> None:
    table = table_of("Wearer", "Recordings", "Hz", "Sensors", "Min", "Labelled", "Classes")
    by_wearer: dict[str, list[dict[str, Any]]] = {}
    for row in summary["recordings"]:
        by_wearer.setdefault(row["wearer"], []).append(row)
    for wearer, rows in by_wearer.items():
        rates = dict.fromkeys(f"{row['rate_hz']:g}" for row in rows)
        sensors = dict.fromkeys(name.split("_")[0] for row in rows for name in row["channels"])
        labels = [(name, s) for row in rows for name, s in row["labels"].items() if s]
        duration_s = sum(row["duration_s"] for row in rows)
        table.add_row(
            wearer,
            str(len(rows)),
            " ".join(rates),
            " ".join(sensors),
            f"{duration_s / 60:.1f}",
            f"{sum(seconds for _, seconds in labels) / duration_s:.0%}",
            str(len(dict(labels))),
        )
    console.print(table)


def _show_tasks(summary: dict[str, Any]) -> None:
    for task, classes in summary["tasks"].items():
        table = table_of(task.capitalize(), "Min")
        for name, seconds in classes.items():
            table.add_row(name, f"{seconds / 60:,.1f}")
        console.print(table)


def _show_scores(metrics: dict[str, Any]) -> None:
    figures = ("sensitivity", "precision", "specificity", "f1")
    counted = "Beats" if metrics["signal"] == "ecg" else "Windows"
    table = table_of("Class", *map(str.capitalize, figures), counted)
    table.collapse_padding = True
    for name, row in metrics["classes"].items():
        cells = (f"{row[figure]:.2%}" if row["support"] else "-" for figure in figures)
        table.add_row(name, *cells, f"{row['support']:,}")
    console.print(table)
    say(f"Accuracy {metrics['accuracy']:.2%}, macro F1 {metrics['macro_f1']:.2%}, in int8")
    if own := metrics.get("personalization"):
        say(
            f"{own['kept']} of {own['wearers']} wearers kept a private copy; "
            f"the shared model scores {own['accuracy_before']:.2%} on the same {counted.lower()}"
        )
    if found := metrics.get("detection"):
        say("Detection: " + ", ".join(f"{name} {value:.2%}" for name, value in found.items()))


def _show_releases(reference: dict[str, Any]) -> None:
    released = reference["released_round"]
    say(
        f"{reference['withheld_models']} of {len(reference['checks']) - 1} models were withheld as "
        f"worse on the reference set ({reference['source']}); the final model is "
        + (f"that of round {released}" if released else "the starting one")
    )


def show_metrics(metrics: dict[str, Any], folder: Path) -> None:
    if metrics["accuracy"] is None:
        what = "labelled beats" if metrics["signal"] == "ecg" else "windows of the model's classes"
        say(f"The data has no {what}, so there are predictions but no scores.")
    else:
        _show_scores(metrics)
    for task, own in metrics.get("more_tasks", {}).items():
        if own["accuracy"] is not None:
            say(f"Task {task}: accuracy {own['accuracy']:.2%}, macro F1 {own['macro_f1']:.2%}")
    if metrics["synthetic"]:
        say("The data is synthetic: these figures say nothing about real wearers.")
    if "model_labelled_windows" in metrics:
        say(f"{metrics['model_labelled_windows']:,} windows were model-labelled")
    if reference := metrics.get("reference"):
        _show_releases(reference)
    if spent := metrics.get("differential_privacy"):
        say(f"Each wearer has spent ε = {spent['epsilon']:.3g} at δ = {spent['delta']:g}")
    if energy := metrics.get("energy_joules"):
        say(f"{metrics['seconds']:.0f} s here; {energy['total']:.3g} J on all wearables (modelled)")
    say(*(f"Note: {note}" for note in metrics["notes"]), f"Results are in {folder}")


def show_audit(report: dict[str, Any], folder: Path) -> None:
    table = table_of("Rebuilding waveforms from", "R² beyond the class mean", "Windows")
    for name, attempt in report["attempts"].items():
        table.add_row(name, f"{attempt['waveform_r2']:z.3f}", f"{attempt['windows']:,}")
    console.print(table)
    if "features_r2" in report:
        say(f"Features, from one cut vector: R² {report['features_r2']:z.3f}")
    if report["reidentification"] is not None:
        table = table_of("Naming the wearer from", "Balanced accuracy")
        for name, key in (
            ("one cut vector", ""),
            ("a batch of cut vectors", "_from_batch"),
            ("one label", "_from_label"),
            ("a batch of labels", "_from_batch_labels"),
            ("chance", "_by_chance"),
        ):
            table.add_row(name, f"{report['reidentification' + key]:.3f}")
        console.print(table)
    if report.get("replay_is_exact") is False:
        say("Note: a board's random numbers cannot be played again, so this audits a like run")
    say(
        f"Worst: R² {report['worst_waveform_r2']:z.3f}, from {report['worst_attempt']}",
        f"Results are in {folder}: audit.json and audit.png",
    )
