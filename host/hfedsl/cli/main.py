"""The `hfedsl` command. Heavy imports wait inside the commands, so that --help is quick."""

import io
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

import hfedsl
from hfedsl.cli import baselines, boards, display, services, studies
from hfedsl.cli.options import (
    DATA_HELP,
    Data,
    FromRun,
    Json,
    Out,
    Peaks,
    Recipe,
    Reference,
    Resume,
    Seed,
    Settings,
    Split,
    Wearables,
    parsed,
    resumable,
)

app = typer.Typer(
    help="Hierarchical federated split learning for health wearables.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # drawing the help with Rich would double its time
    pretty_exceptions_enable=False,
)

Run = Annotated[Path, typer.Argument(metavar="RUN", help="A folder that train wrote.")]

DEMO_ROUNDS = 300


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"hfedsl {version('hfedsl')}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


@app.command()
def demo() -> None:
    """Train on a synthetic cohort. Results go to the next free runs/demo folder."""
    out, number = Path("runs/demo"), 1
    while out.exists():
        out = out.with_name(f"demo-{(number := number + 1)}")
    train("ecg", "synthetic", out, settings=[f"training.rounds={DEMO_ROUNDS}"])


@app.command()
def inspect(
    data: Annotated[str, typer.Argument(metavar="DATA", help=DATA_HELP)],
    as_json: Json = False,
) -> None:
    """Show wearers, rates, channels, labels, and what was skipped."""
    summary = hfedsl.inspect(data)
    if as_json:
        typer.echo(json.dumps(summary, indent=2))
    else:
        display.show_data(summary)


@app.command()
def train(
    recipe: Recipe,
    data: Data,
    out: Out,
    split: Split = "wearers",
    method: Annotated[str, typer.Option(help="hfedsl, fedavg, centralized or local.")] = "hfedsl",
    peaks: Peaks = "detected",
    wearables: Wearables = None,
    seed: Seed = 0,
    settings: Settings = None,
    from_run: FromRun = None,
    reference: Reference = None,
    resume: Resume = False,
) -> None:
    """Train a model and score it on held-out data."""
    with resumable() as progress:
        metrics = hfedsl.train(
            recipe,
            data,
            out,
            split=split,
            method=method,
            peaks=peaks,
            wearables=wearables or (),
            seed=seed,
            settings=parsed(settings),
            from_run=from_run,
            reference=reference,
            resume=resume,
            progress=progress,
        )
    display.show_metrics(metrics, out)


@app.command()
def evaluate(
    run: Run,
    data: Data,
    out: Out,
    peaks: Peaks = "detected",
    personalize_minutes: Annotated[
        float | None,
        typer.Option(metavar="M", help="Fine-tune on each wearer's first minutes; score the rest."),
    ] = None,
    wearables: Wearables = None,
) -> None:
    """Classify data with a run's model, and score what is labelled."""
    with display.progress_bars() as progress:
        metrics = hfedsl.evaluate(
            run,
            data,
            out,
            peaks=peaks,
            personalize_minutes=personalize_minutes,
            wearables=wearables or (),
            progress=progress,
        )
    display.show_metrics(metrics, out)


@app.command()
def audit(
    run: Run,
    data: Annotated[str | None, typer.Option(help="The run's data, if it has moved.")] = None,
) -> None:
    """Try to rebuild signals and name wearers. It uses what the gateways received."""
    with display.progress_bars() as progress:
        report = hfedsl.audit(run, data, progress=progress)
    display.show_audit(report, run)


@app.command()
def monitor(
    run: Run = Path("pretrained"),
    data: Annotated[str | None, typer.Option(help=DATA_HELP)] = None,
    record: Annotated[str | None, typer.Option(help="Which one; the first by default.")] = None,
    wearable: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="renode:, serial:PORT or ble:NAME. Without --data, follows its sensor.",
        ),
    ] = None,
    speed: Annotated[
        float | None, typer.Option(help="Times real time: 1 on a terminal, else unlimited.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON line an event.")] = False,
) -> None:
    """Show beats, rate and alerts of a recording or a wearable. Not a medical device."""
    from hfedsl.cli import monitor_view

    if speed is None and sys.stdout.isatty():
        speed = 1
    updates = hfedsl.monitor(run, data, record=record, wearable=wearable, speed=speed)
    monitor_view.show(updates, polling=data is None, as_json=as_json)


@app.command()
def export(
    run: Run,
    out: Annotated[Path | None, typer.Option(help="A new folder; RUN/export by default.")] = None,
    client: Annotated[str | None, typer.Option(help="Whose model, of a local run.")] = None,
) -> None:
    """Write int8 .tflite files. One is the wearable's part, and one the whole model."""
    for path in hfedsl.export(run, out, client=client):
        typer.echo(path)


app.add_typer(studies.app)
app.add_typer(baselines.app)
app.add_typer(boards.app)
app.add_typer(services.app)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack the letters of users' names
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except (hfedsl.HfedslError, OSError) as error:
        sys.exit(f"hfedsl: {error}")
