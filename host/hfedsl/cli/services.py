"""The commands of a deployment; see docs/deployment.md."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

import hfedsl
from hfedsl.cli import display
from hfedsl.cli.options import FromRun, Peaks, Recipe, Reference, Settings, Wearables, parsed

app = typer.Typer()

Nats = Annotated[
    list[str] | None,
    typer.Option(metavar="URL", help="Reach the broker here instead; repeat it for each node."),
]


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        typer.echo(self.format(record), err=True)


@contextmanager
def _as_a_service() -> Iterator[threading.Event]:
    """Logs to standard error. Gives the event that SIGTERM sets."""
    log, handler, stop = logging.getLogger("hfedsl"), _Lines(), threading.Event()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    before = signal.signal(signal.SIGTERM, lambda *_: stop.set())
    try:
        yield stop
    finally:
        signal.signal(signal.SIGTERM, before)
        log.removeHandler(handler)


@app.command()
def coordinator(
    recipe: Recipe,
    out: Annotated[
        Path, typer.Option(help="The study's folder. If it is there, the study goes on.")
    ],
    listen: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Of its own broker; 127.0.0.1:4222 at first."),
    ] = None,
    nats: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="Use this broker; repeat it for each node."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Of the starting model.")] = 0,
    settings: Settings = None,
    from_run: FromRun = None,
    reference: Reference = None,
    stay: Annotated[
        bool, typer.Option("--stay", help="After the last round, go on handing out the model.")
    ] = False,
    finish: Annotated[
        bool, typer.Option("--finish", help="End the study now, with its newest model.")
    ] = False,
) -> None:
    """Run a study's coordinator, and by default its broker."""
    with _as_a_service() as stop:
        summary = hfedsl.run_coordinator(
            recipe,
            out,
            listen=listen,
            nats=nats or (),
            seed=seed,
            settings=parsed(settings),
            from_run=from_run,
            reference=reference,
            stay=stay,
            finish=finish,
            stop=stop,
        )
    if summary is None:
        display.say("Stopped. Repeat the command to go on.")
    else:
        display.say(
            f"{summary['rounds']} rounds with {summary['updates']} updates; "
            f"{summary['lost_updates']} updates were lost. The model is in {out}."
        )


@app.command()
def enroll(
    run: Annotated[Path, typer.Argument(metavar="STUDY", help="The coordinator's folder.")],
    wearers: Annotated[list[str], typer.Argument(metavar="WEARER...", help="A name for each.")],
    out: Annotated[Path, typer.Option(help="The folder for their credentials.")] = Path(
        "credentials"
    ),
    nats: Nats = None,
) -> None:
    """Write a credential for each wearer, also in mid-study."""
    for path in hfedsl.enroll(run, wearers, out, nats=nats or ()):
        typer.echo(path)


@app.command()
def withdraw(
    place: Annotated[
        Path,
        typer.Argument(metavar="STUDY|CREDENTIAL", help="The study, or at home the credential."),
    ],
    wearers: Annotated[
        list[str] | None, typer.Argument(metavar="[WEARER]...", help="Whom, of a study.")
    ] = None,
    lost: Annotated[
        bool, typer.Option("--lost", help="Shut it out now, before its gateway has erased.")
    ] = False,
    wearable: Annotated[
        str | None, typer.Option(metavar="URL", help="At home: the wearable, if it has moved.")
    ] = None,
    nats: Nats = None,
) -> None:
    """Revoke a wearer's credential. Their gateway's state and wearable's store are erased."""
    hfedsl.withdraw(place, wearers or (), lost=lost, wearable=wearable, nats=nats or ())
    if not wearers:
        display.say(
            "Withdrawn. The gateway's state is erased, and so is any wearable that it knew."
        )
    elif lost:
        display.say("Revoked. To erase the data too, run `hfedsl withdraw` at the gateway.")
    else:
        display.say("Revoked. Each gateway erases its wearer's data when it next hears of it.")


@app.command()
def gateway(
    credentials: Annotated[
        list[Path], typer.Argument(metavar="CREDENTIAL...", help="One for each wearable.")
    ],
    wearables: Wearables = None,
    new_wearables: Annotated[
        bool, typer.Option("--new-wearable", help="Accept another board than the wearer's last.")
    ] = False,
    data: Annotated[
        str | None, typer.Option(help="Feed bench wearables their wearers' recordings from here.")
    ] = None,
    split: Annotated[
        str | None, typer.Option(help="Feed only what train --split would train on.")
    ] = None,
    peaks: Peaks = "detected",
    seed: Annotated[
        int | None, typer.Option(help="Repeat a dry run. Whoever knows it can remove the masks.")
    ] = None,
    nats: Nats = None,
    page: Annotated[bool, typer.Option(help="Serve the wearer's page on loopback.")] = True,
    page_port: Annotated[int, typer.Option(help="The page's port; 0 takes a free one.")] = 0,
) -> None:
    """Join a study, and serve one or more wearables."""
    with _as_a_service() as stop:
        hfedsl.run_gateway(
            credentials,
            wearables=wearables or (),
            new_wearables=new_wearables,
            data=data,
            split=split,
            peaks=peaks,
            seed=seed,
            nats=nats or (),
            page_port=page_port if page else None,
            stop=stop,
        )
