"""Rounds a second of a dry run, against pfl-research with TensorFlow. Ends with one line of JSON.

Both train the same layers on the same windows: every client takes one step on its 32, and the
server applies Adam. Our side is `train`'s own round, with the protocol, augmentation, clipping and
noise; pfl's has no protocol, augmentation or noise. The two take turns, a round each, so that they
meet the same load, and each is given its median.
"""

import argparse
import json
from collections.abc import Callable
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np

from benchmarking import run_benchmark
from hfedsl.arrays import Int8s, Labels
from hfedsl.link.lockstep import Procedure
from hfedsl.link.wearable import Wearable
from hfedsl.model.architecture import Architecture
from hfedsl.model.recipe import Recipe
from hfedsl.model.recipe_file import load_recipe
from hfedsl.native import thread_count
from hfedsl.study.methods.federation import Federation
from hfedsl.study.methods.method import Setting
from hfedsl.study.wearables.bench import Bench, run_in_blocks
from measured_models import MODEL_C, MODEL_C_WINDOW
from pfl_peer import Peer, PeerError, open_peer

BATCH = 32
WARM_UP_ROUNDS = 2
TURNS = 11
# By the number of clients. A real run plays round after round, with its caches warm.
ROUNDS_A_TURN = {48: 8, 1000: 1}
SETTINGS = {
    "training.batch": BATCH,
    "training.local_steps": 1,
    "training.local_epochs": 0,
    "training.strategy": "adamw",
    "training.rate": 0.01,  # the recipe's own is for its own strategy
    # A store holds one batch, so that both sides draw the same one. The usual limit shrinks it.
    "privacy.max_releases": 1_000_000,
}


class UnfairError(Exception):
    """The two sides did not do the work that is to be compared."""


def models() -> dict[str, tuple[Recipe, Architecture]]:
    ecg = load_recipe("ecg", SETTINGS)
    model_c = ecg.model_copy(update={"model": MODEL_C})
    return {
        "C": (model_c, Architecture.of(model_c, MODEL_C_WINDOW)),
        "ecg": (ecg, Architecture.of(ecg)),
    }


def draw_batches(architecture: Architecture, clients: int) -> tuple[Labels, Int8s]:
    """A batch for each client. A window is its class's pattern under noise."""
    random = np.random.default_rng(0)
    classes, size = architecture.whole.output.size, architecture.whole.input_bytes
    # Unequal classes, as in ECG, which a model begins to learn within the few rounds timed.
    shares = 0.5 ** np.arange(classes)
    labels = random.choice(classes, (clients, BATCH), p=shares / shares.sum()).astype(np.uint8)
    patterns = random.integers(-48, 49, (classes, size), np.int8)
    return labels, patterns[labels] + random.integers(-16, 17, (clients, BATCH, size), np.int8)


class DryRun:
    def __init__(
        self, recipe: Recipe, architecture: Architecture, labels: Labels, windows: Int8s
    ) -> None:
        def fill(wearable: Wearable, client: int) -> Procedure[None]:
            yield from wearable.erase()
            yield from wearable.deposit(labels[client], windows[client])

        bench, clients = Bench(), range(len(labels))
        wearables = {f"client-{client}": bench.wearable(client) for client in clients}
        run_in_blocks(map(fill, wearables.values(), clients))
        setting = Setting(recipe, architecture, (), bench, architecture.initial_parameters(0))
        self._federation = Federation(setting, wearables, split=True)
        self._clients = len(clients)
        self.losses: list[float] = []

    def play_round(self) -> None:
        number = len(self.losses) + 1
        summary = self._federation.play_round(number)
        if summary is None or summary.members != self._clients:
            raise UnfairError(f"round {number} left out some of {self._clients} clients")
        self.losses.append(summary.loss)

    def require_full_batches(self) -> None:
        trained = {gateway.work.forwards for gateway in self._federation.gateways}
        if trained != {BATCH * len(self.losses)}:
            raise UnfairError(f"a client trained on other than {BATCH} windows a round")


def seconds_of(action: Callable[[], None]) -> float:
    started = perf_counter()
    action()
    return perf_counter() - started


def measure(peer: Peer, recipe: Recipe, architecture: Architecture, clients: int) -> dict[str, Any]:
    whole = architecture.whole
    labels, windows = draw_batches(architecture, clients)
    ours = DryRun(recipe, architecture, labels, windows)
    peer.start(recipe, whole.inputs, labels, windows * np.float32(2.0 ** whole.inputs[0].exponent))
    if (count := peer.parameter_count()) != whole.parameter_count:
        raise UnfairError(f"pfl's model has {count} parameters, and ours {whole.parameter_count}")

    first_peer_loss = peer.loss()
    times_s: tuple[list[float], list[float]] = [], []
    for rounds in (WARM_UP_ROUNDS, *[ROUNDS_A_TURN[clients]] * TURNS):
        for side, own_s in zip((ours.play_round, peer.play_round), times_s, strict=True):
            own_s.extend(seconds_of(side) for _ in range(rounds))
        ours.require_full_batches()
    our_s, peer_s = (median(own_s[WARM_UP_ROUNDS:]) for own_s in times_s)

    losses = {"loss": (ours.losses[0], ours.losses[-1]), "pfl_loss": (first_peer_loss, peer.loss())}
    for name, (first, last) in losses.items():
        if not last < first:
            raise UnfairError(f"{name} did not fall: it went from {first:.3f} to {last:.3f}")
    return {
        "clients": clients,
        "parameters": count,
        "rounds_per_s": round(1 / our_s, 3),
        "pfl_rounds_per_s": round(1 / peer_s, 3),
        "speedup": round(peer_s / our_s, 2),
        **{name: [round(loss, 3) for loss in pair] for name, pair in losses.items()},
    }


def print_row(name: str, *cells: object) -> None:
    print(f"{name:<6}" + "".join(f"{cell!s:>13}" for cell in cells), flush=True)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    cores, cases = thread_count(), {}
    print(f"Rounds a second on {cores} cores, and the loss before and after.")
    print_row("model", "clients", "parameters", "hfedsl", "pfl", "speedup", "loss", "pfl's loss")
    with open_peer(cores) as peer:
        for name, (recipe, architecture) in models().items():
            for clients in ROUNDS_A_TURN:
                cases[f"{name}-{clients}"] = case = measure(peer, recipe, architecture, clients)
                *figures, loss, peer_loss = case.values()
                falls = (f"{first:.2f} > {last:.2f}" for first, last in (loss, peer_loss))
                print_row(name, *figures, *falls)
    speedup = min(case["speedup"] for case in cases.values())
    print(json.dumps({"speedup": speedup, "cores": cores, "cases": cases}))


if __name__ == "__main__":
    run_benchmark(main, PeerError, UnfairError)
