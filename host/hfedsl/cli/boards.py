"""`hfedsl flash` and `hfedsl devices`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hfedsl.cli.display import say
from hfedsl.cli.options import Json
from hfedsl.errors import HfedslError

if TYPE_CHECKING:
    from hfedsl.board.checking import SelfTest
    from hfedsl.board.flashing import Flashed
    from hfedsl.board.listing import Device

app = typer.Typer()


@app.command()
def flash(
    board: Annotated[
        str | None,
        typer.Argument(metavar="[BOARD]", help="dk, feather, xiao, or a name or port, if several."),
    ] = None,
    bench: Annotated[
        bool | None,
        typer.Option("--bench/--no-bench", help="For experiments. A change erases the store."),
    ] = None,
    study: Annotated[
        Path | None, typer.Option(metavar="CREDENTIAL", help="Join the study of this credential.")
    ] = None,
    floor: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Set the privacy floor, such as min_group=8."),
    ] = None,
    erase: Annotated[
        bool, typer.Option("--erase", help="Start anew: fresh keys and an empty store.")
    ] = False,
    image: Annotated[
        Path | None, typer.Option(help="A firmware.bin, instead of building one.")
    ] = None,
    tool: Annotated[
        str | None, typer.Option(help="nrfutil, pyocd, uf2 or adafruit-nrfutil.")
    ] = None,
    test: Annotated[
        bool, typer.Option("--self-test", help="Then check link, flash, sensors and speed.")
    ] = False,
    wearable: Annotated[
        str | None, typer.Option(metavar="URL", help="With --self-test: test this, flash nothing.")
    ] = None,
) -> None:
    """Put the firmware, keys and a privacy floor on a board. A reflash keeps its data."""
    from hfedsl.board import checking, flashing
    from hfedsl.service.credential import Credential

    if wearable is None:
        flashed = flashing.flash(
            board,
            bench=bench,
            study=Credential.read(study) if study else None,
            floor=dict(setting.partition("=")[::2] for setting in floor or ()),
            erase=erase,
            image=image,
            tool=tool,
            say=say,
        )
        _show_flashed(flashed)
        wearable = flashed.url
    elif not test or bench is not None or any([board, study, floor, erase, image, tool]):
        raise HfedslError("--wearable goes with --self-test alone; BOARD names the board to flash")
    if test:
        result = checking.self_test(wearable)
        _show_self_test(result)
        if result.faults:
            raise HfedslError(f"the self-test failed: {'; '.join(result.faults)}")


@app.command()
def devices(
    scan: Annotated[bool, typer.Option("--ble/--no-ble", help="Also scan for BLE.")] = True,
    as_json: Json = False,
) -> None:
    """List the boards on USB and BLE."""
    from hfedsl.board import listing

    found, ble_problem = listing.devices(scan=scan)
    if ble_problem:
        typer.echo(f"BLE was not searched: {ble_problem}", err=True)
    if as_json:
        typer.echo(json.dumps([device._asdict() for device in found], indent=2))
    else:
        say(*map(_describe, found) if found else ["No boards found."])


def _show_flashed(flashed: Flashed) -> None:
    data = "kept its keys and data" if flashed.kept_data else "has fresh keys and an empty store"
    say(f"{flashed.name} runs build {flashed.build_id}, and {data}.")
    if flashed.bench:
        say("It is a bench board: it has no privacy floor of its own, and may show its signal.")
    elif flashed.floor:
        say("Privacy floor: " + ", ".join(f"{k}={v}" for k, v in flashed.floor.items()))
        if not flashed.in_study:
            say("It can monitor, but not train: flash it with --study CREDENTIAL or --bench.")
    say(f"Use it with --wearable {flashed.url}")


def _show_self_test(result: SelfTest) -> None:
    checks, millivolts = result.checks, result.battery_millivolts
    rows = {
        "link": f"works, {result.link_bytes_per_s / 1000:,.1f} kB/s",
        "flash": "works" if checks.flash_works else "fails",
        **{f"{name} sensor": state for name, state in result.sensors.items()},
        "battery": f"{millivolts / 1000:.2f} V" if millivolts else "none",
        "classify a window": _cycles(checks.classify_cycles),
        "agree on a key": _cycles(checks.agree_cycles),
        "1,024 bytes of mask": _cycles(checks.expand_cycles),
    }
    say(*(f"{name:<21}{state}" for name, state in rows.items()))
    if not result.real_cycles:
        say("These cycle counts are not real: only a board counts cycles, and Renode does not.")


def _cycles(count: int) -> str:
    return f"{count:,} cycles" if count else "not measured"


def _describe(device: Device) -> str:
    facts = [device.note]
    if device.bench is not None:
        mode = "BENCH" if device.bench else "has a privacy floor"
        facts = [mode, f"build {device.build_id}", f"{device.labelled:,} labelled windows"]
    if device.battery_millivolts:
        facts.append(f"{device.battery_millivolts / 1000:.2f} V")
    if device.rssi_dbm is not None:
        facts.append(f"{device.rssi_dbm} dBm")
    return "  ".join(filter(None, [device.url, device.name, ", ".join(facts)]))
