"""`hfedsl coordinator`, `enroll`, and withdrawing a wearer at the coordinator."""

import asyncio
import socket
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hfedsl.data import fingerprint, load
from hfedsl.errors import HfedslError, require_seed
from hfedsl.folders import require_unused
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe import Recipe
from hfedsl.model.recipe_file import load_recipe
from hfedsl.service import wire
from hfedsl.service.connection import DEFAULT_PORT, log, place_of, url_of
from hfedsl.service.coordinator import broker
from hfedsl.service.coordinator.journal import Journal
from hfedsl.service.coordinator.rounds import Rounds
from hfedsl.service.coordinator.study import Study
from hfedsl.service.tasks import first_of, stopped
from hfedsl.study.methods.reference import Reference, gate_for
from hfedsl.study.output.run_folder import RunFolder, RunRecord
from hfedsl.study.output.starting import initial_parameters
from hfedsl.study.parts.splits import parts_of
from hfedsl.study.parts.tailoring import tailored
from hfedsl.study.progress import Progress, silent
from hfedsl.study.wearables.fitting import small_head_for
from hfedsl.toolchain.programs import require

LOOPBACK = f"127.0.0.1:{DEFAULT_PORT}"
PACE = {"first", "deadline_s", "reply_s"}  # keys of `schedule` that no gateway reads


def run_coordinator(
    recipe: str | Path,
    out: str | Path,
    *,
    listen: str | None = None,
    nats: Sequence[str] = (),
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    from_run: str | Path | None = None,
    reference: str | Path | None = None,
    stay: bool = False,
    finish: bool = False,
    progress: Progress = silent,
    stop: threading.Event | None = None,
) -> dict[str, Any] | None:
    """Begin the study in `out`, or go on with it. Returns out/summary.json, or None if stopped.

    It runs a broker on `listen`, unless `nats` names one. With `stay` it goes on handing out the
    last model until `stop` is set. With `finish` it plays no more rounds.
    """
    out = Path(out)
    require_seed(seed)
    if listen and nats:
        raise HfedslError("--listen is for the coordinator's own broker, so not with --nats")
    if not RunFolder.holds_run(out):
        if finish:
            raise HfedslError(f"there is no study to finish in {out}")
        require_unused(out)
    chosen = load_recipe(recipe, settings, fine_tune=from_run is not None)
    given = None if reference is None else load(reference, chosen.signal.kind)
    chosen = tailored(chosen, given, None if from_run is None else RunFolder(from_run).recipe)
    _require_deployable(chosen)
    architecture, small_head = Architecture.of(chosen), small_head_for(chosen, "hfedsl")
    initial = initial_parameters(chosen, architecture, seed, from_run)
    gate = None
    if given:
        labelled = Reference(given.name, parts_of(given, chosen.data))
        gate = gate_for(labelled, chosen, initial, "detected")
    record = RunRecord(
        method="hfedsl",
        split="none",
        peaks="detected",
        seed=seed,
        data="gateways",
        data_sha256="",
        synthetic=False,
        initial_model_sha256=architecture.sha256([initial]),
        reference_sha256=fingerprint(given) if given else None,
    )
    if not RunFolder.holds_run(out):
        # First, so that a busy port leaves nothing behind.
        _broker_of(listen, nats)
        RunFolder.create(out, chosen, record, initial)
    folder = RunFolder(out)
    pace = folder.recipe.schedule.model_dump(include=PACE)
    schedule = chosen.schedule.model_copy(update=pace)
    # A study lasts weeks, and goes on under a newer hfedsl.
    record = record.model_copy(update={"version": folder.record.version})
    folder.require_same(chosen.model_copy(update={"schedule": schedule}), record)

    with folder.locked():
        if not Study.is_at(out):
            study = Study.begin(out, *_broker_of(listen, nats))
        elif (study := Study(out)).keys.listen or listen or nats:
            study.move_broker(*_broker_of(listen or study.keys.listen, nats))
        study.recipe = chosen
        study.configure_broker()
        journal = Journal(folder, gate, small_head, pretrained=from_run is not None)
        if finish:
            journal.cut_short()
        return asyncio.run(_serve(study, journal, progress, stop, stay=stay))


def enroll(
    run: str | Path,
    wearers: Sequence[str],
    out: str | Path = "credentials",
    *,
    nats: Sequence[str] = (),
) -> list[Path]:
    """Write a credential for each wearer. `nats` is where their gateways find the broker."""
    return Study(run).enroll(wearers, Path(out), [url_of(*place_of(url)) for url in nats])


def withdraw_from_study(run: str | Path, wearers: Sequence[str], *, lost: bool = False) -> None:
    """Revoke the wearers. The broker lets their gateways in until they have heard to erase all,
    unless their credentials are `lost`."""
    Study(run).withdraw(wearers, lock_out=lost)


def _require_deployable(recipe: Recipe) -> None:
    if recipe.is_mixed:
        raise HfedslError(
            "mixing.heads, mixing.personal, mixing.adaptive_cut and data.more_tasks "
            "are for dry runs only"
        )
    if not recipe.privacy.generates_masks:
        raise HfedslError(
            f"privacy.masks = {recipe.privacy.masks!r} would show the coordinator each wearer's "
            "update, so it is for dry runs only"
        )
    if (size := wire.longest_order(recipe)) > broker.MAX_MESSAGE_BYTES:
        raise HfedslError(
            f"the model takes {size >> 20} MiB, and a message holds "
            f"{broker.MAX_MESSAGE_BYTES >> 20}"
        )


def _broker_of(listen: str | None, nats: Sequence[str]) -> tuple[list[str], str | None]:
    """Its addresses for gateways, and where it is to listen if it is the study's own."""
    if nats:
        return [url_of(*place_of(url)) for url in nats], None
    require("nats-server")
    host, port = place_of(listen or LOOPBACK)
    port = broker.free_port(host, port)
    return [url_of(socket.gethostname() if _is_any(host) else host, port)], url_of(host, port)


def _is_any(host: str) -> bool:
    return host in ("0.0.0.0", "::")


async def _serve(
    study: Study, journal: Journal, progress: Progress, stop: threading.Event | None, *, stay: bool
) -> dict[str, Any] | None:
    chores, urls, summary = [stopped(stop)], study.keys.urls, None
    if study.keys.listen:
        host, port = place_of(study.keys.listen)
        chores.append(broker.keep_running(study.path / "broker", host, port))
        urls = [url_of("localhost" if _is_any(host) else host, port)]
    else:
        log.info("the broker's nodes must include %s", study.path / "broker" / "study.conf")
    rounds = Rounds(study, urls, journal, progress)

    async def work() -> None:
        nonlocal summary
        await rounds.switchboard.read_roll()
        log.info("the study in %s is open at %s", study.path, ", ".join(study.keys.urls))
        await rounds.play()
        summary = await asyncio.to_thread(journal.finish)
        await rounds.hand_out_the_last_model()
        if stay:
            await stopped(stop)

    switchboard = rounds.switchboard
    await first_of(work(), switchboard.watch(), switchboard.connection.keep_up(), *chores)
    return summary
