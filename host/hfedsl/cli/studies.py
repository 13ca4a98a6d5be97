"""The commands that work on many runs: sweep, compare and report."""

from pathlib import Path
from typing import Annotated, Any

import typer

import hfedsl
from hfedsl.cli import display
from hfedsl.cli.options import (
    Data,
    Out,
    Peaks,
    Recipe,
    Resume,
    Seed,
    Settings,
    Split,
    parsed,
    resumable,
)
from hfedsl.study.output.figures import written

app = typer.Typer()

Jobs = Annotated[int | None, typer.Option(help="Runs at once; up to 4 by default.")]
TRIALS_SHOWN = 10


@app.command()
def sweep(
    recipe: Recipe,
    data: Data,
    out: Out,
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY[=A,B|=LOW..HIGH]",
            help="A key of the recipe, or rate, batch, rounds, local_steps, cut or noise. "
            "Those six have default ranges, and are all varied by default.",
        ),
    ] = None,
    search: Annotated[
        str | None, typer.Option(help="grid or guided; a grid by default if all values are listed.")
    ] = None,
    trials: Annotated[int | None, typer.Option(help="Of a guided search; 24 by default.")] = None,
    score: Annotated[str, typer.Option(help="accuracy or macro_f1.")] = "accuracy",
    split: Split = "wearers",
    peaks: Peaks = "detected",
    seed: Seed = 0,
    settings: Settings = None,
    jobs: Jobs = None,
    resume: Resume = False,
) -> None:
    """Search for a recipe's settings. Trials are scored on validation data, never on test data."""
    varied: dict[str, str] = {}
    for name, _, values in (text.partition("=") for text in vary or ()):
        if name.strip() in varied:
            raise hfedsl.HfedslError(f"--vary names {name} twice")
        varied[name.strip()] = values
    with resumable() as progress:
        found = hfedsl.sweep(
            recipe,
            data,
            out,
            vary=varied,
            search=search,
            trials=trials,
            score=score,
            split=split,
            peaks=peaks,
            seed=seed,
            settings=parsed(settings),
            jobs=jobs,
            resume=resume,
            progress=progress,
        )
    _show_sweep(found, f"validation_{score}", out)


@app.command()
def compare(
    data: Data,
    out: Out,
    recipe: Annotated[
        str | None, typer.Argument(metavar="RECIPE", help="By default, the data's signal's.")
    ] = None,
    methods: Annotated[
        list[str] | None,
        typer.Option(
            "--method",
            metavar="NAME",
            help="centralized, local, fedavg, paper-split or hfedsl; repeat it. All by default.",
        ),
    ] = None,
    seeds: Annotated[int, typer.Option(help="How many, from 0 up.")] = 3,
    split: Split = "wearers",
    peaks: Peaks = "detected",
    settings: Settings = None,
    audit: Annotated[str, typer.Option(help="Which seeds: first, all or none.")] = "first",
    jobs: Jobs = None,
    resume: Resume = False,
) -> None:
    """Train five ways on the same data, from raw upload to ours.

    --set METHOD:KEY=VALUE overrides a key for one method only.
    """
    with resumable() as progress:
        found = hfedsl.compare(
            recipe,
            data,
            out,
            methods=[name.strip() for names in methods or () for name in names.split(",")],
            seeds=seeds,
            split=split,
            peaks=peaks,
            settings=parsed(settings),
            audit=audit,
            jobs=jobs,
            resume=resume,
            progress=progress,
        )
    _show_comparison(found, out)
    if failures := found["failures"]:
        raise hfedsl.HfedslError(f"{len(failures)} runs are missing; {failures[0]}")


@app.command()
def report(
    folders: Annotated[
        list[Path],
        typer.Argument(
            metavar="RUN_OR_COMPARISON...", help="From train, evaluate, compare or coordinator."
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="report.html in the first folder by default."),
    ] = None,
) -> None:
    """Write one HTML page of scores, modelled energy and leakage."""
    typer.echo(hfedsl.report(*folders, out=out))


def _notes(found: dict[str, Any]) -> list[str]:
    synthetic = ["the data is synthetic, so these figures say nothing about real wearers"]
    notes = (*found["notes"], *found.get("failures", ()), *synthetic * found["synthetic"])
    return [f"Note: {note}" for note in notes]


def _show_sweep(found: dict[str, Any], score: str, out: Path) -> None:
    best, scored = found["best"], [row for row in found["rows"] if row[score] is not None]
    scored.sort(key=lambda row: (row is not best, -row[score], row["modelled_joules"]))
    title = score.replace("_", " ")
    table = display.table_of("Trial", *found["varied"], "Score", "Modelled\nenergy")
    table.collapse_padding = True
    for column in table.columns:
        column.overflow = "fold"
    for row in scored[:TRIALS_SHOWN]:
        table.add_row(
            f"{row['trial']}{'*' if row['below_privacy_floor'] else ''}",
            *(str(row[name]) for name in found["varied"]),
            written("%", row[score]),
            written("J", row["modelled_joules"]),
        )
    display.console.print(table)
    if any(row["below_privacy_floor"] for row in scored[:TRIALS_SHOWN]):
        display.say("* is below the default privacy floor")
    display.say(
        f"Best of {len(found['rows'])}: trial {best['trial']}, with {title} {best[score]:.2%}",
        *_notes(found),
        f"Results are in {out}: trials.csv, and best.toml for train",
    )


def _show_comparison(found: dict[str, Any], out: Path) -> None:
    def cell(row: dict[str, Any], figure: str, unit: str, *, spread: bool = False) -> str:
        return written(unit, row[f"{figure}_mean"], row[f"{figure}_sd"] if spread else None)

    scores = display.table_of("Method", "Seeds", "Accuracy", "Macro F1", "Worst R²", "Naming")
    costs = display.table_of("Modelled", "Energy", "÷ FedAvg", "Compute", "Radio", "Link", "Time")
    scores.collapse_padding = costs.collapse_padding = True
    for row in found["rows"]:
        scores.add_row(
            row["method"],
            str(row["seeds"]),
            *(cell(row, figure, "%", spread=True) for figure in ("accuracy", "macro_f1")),
            *(cell(row, figure, "") for figure in ("worst_waveform_r2", "reidentification")),
        )
        costs.add_row(
            row["method"],
            cell(row, "modelled_joules", "J", spread=True),
            written("x", row["modelled_joules_over_fedavg"]),
            *(cell(row, f"modelled_{part}_joules", "J") for part in ("compute", "radio")),
            cell(row, "link_bytes", "B"),
            cell(row, "modelled_seconds", "s"),
        )
    display.console.print(scores, costs)
    display.say(
        *(f"Leakage of {row['method']}: {row['leakage']}" for row in found["rows"]),
        *_notes(found),
        f"Results are in {out}: compare.csv. hfedsl report makes a page of them.",
    )
