"""What several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from hfedsl.cli import display
from hfedsl.study.progress import Progress

DATA_HELP = "A CSV or WFDB file, folder or zip; synthetic; or mitdb or icentia11k to download."

Recipe = Annotated[
    str, typer.Argument(metavar="RECIPE", help="ecg, ecg-paper, activity, ppg or a TOML file.")
]
Data = Annotated[str, typer.Option(help=DATA_HELP)]
Out = Annotated[Path, typer.Option(help="A new folder for the results.")]
Peaks = Annotated[str, typer.Option(help="Where beats come from: detected or annotated.")]
Split = Annotated[str, typer.Option(help="wearers, windows or inter-patient.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same results.")]
Resume = Annotated[bool, typer.Option("--resume", help="Continue the work in --out.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a key of the recipe."),
]
FromRun = Annotated[
    Path | None, typer.Option("--from", metavar="RUN", help="Start from this run's model.")
]
Reference = Annotated[
    str | None,
    typer.Option(metavar="DATA", help="Withhold models that get worse on this labelled data."),
]
Wearables = Annotated[
    list[str] | None,
    typer.Option(
        "--wearable",
        metavar="URL",
        help="The next wearer's device: ble:NAME, serial:PORT, renode: or virtual:.",
    ),
]


def parsed(settings: list[str] | None) -> dict[str, object]:
    from hfedsl.model.recipe_file import parse_setting

    return dict(map(parse_setting, settings or ()))


@contextmanager
def resumable() -> Iterator[Progress]:
    """Progress bars, and after Ctrl-C a word on how to go on."""
    try:
        with display.progress_bars() as progress:
            yield progress
    except KeyboardInterrupt:
        typer.echo("\nInterrupted. Repeat the command with --resume to continue.", err=True)
        raise
