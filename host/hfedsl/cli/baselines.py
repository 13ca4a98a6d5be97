"""`hfedsl baselines`."""

from typing import Annotated

import typer

import hfedsl
from hfedsl.cli import display
from hfedsl.cli.options import Out, Seed, Settings, parsed

app = typer.Typer()

MODEL_HELP = (
    "decision-tree, random-forest, logistic-regression, linear-svm, rbf-svm or "
    "nearest-neighbors; all by default."
)


@app.command()
def baselines(
    data: Annotated[str, typer.Option(help="Motion: a CSV file, folder or zip, or synthetic.")],
    out: Out,
    recipe: Annotated[
        str, typer.Argument(metavar="[RECIPE]", help="activity or a TOML file.")
    ] = "activity",
    models: Annotated[list[str] | None, typer.Option("--model", help=MODEL_HELP)] = None,
    split: Annotated[str, typer.Option(help="wearers or windows.")] = "wearers",
    seed: Seed = 0,
    settings: Settings = None,
) -> None:
    """Score scikit-learn's centralized models. They get the test windows that train uses."""
    with display.progress_bars() as progress:
        found = hfedsl.baselines(
            recipe,
            data,
            out,
            models=models or (),
            split=split,
            seed=seed,
            settings=parsed(settings),
            progress=progress,
        )
    table = display.table_of("Model", "Accuracy", "Macro F1")
    for name, metrics in found.items():
        table.add_row(name, f"{metrics['accuracy']:.2%}", f"{metrics['macro_f1']:.2%}")
    display.console.print(table)
    if metrics["synthetic"]:
        display.say("The data is synthetic: these figures say nothing about real wearers.")
    display.say(*(f"Note: {note}" for note in metrics["notes"]), f"Results are in {out}")
