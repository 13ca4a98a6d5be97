"""A study with a real broker, whose coordinator and gateways run in threads or in processes."""

import json
import multiprocessing
import os
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

from support import SMALL_COHORT

import hfedsl
from hfedsl.data import load
from hfedsl.model.recipe_file import load_recipe
from hfedsl.service.coordinator.study import Study
from hfedsl.service.gateway.state import State
from hfedsl.study.parts.roles import assign_roles
from hfedsl.study.parts.splits import by_wearer

PATIENCE_S = 300
SEED = 3
# No deadline passes in a test that does not ask for one, however busy the machine is.
UNHURRIED = {"schedule.deadline_s": 3000, "schedule.reply_s": 3000}
AS_IN_A_DRY_RUN = {"data": SMALL_COHORT, "split": "wearers", "seed": SEED}

_taken, _crashes = set(), []
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["hfedsl.service.withdrawing", "hfedsl.model.keras_network"])


@cache
def wearers():
    """The six that a dry run on the small cohort trains on."""
    roles = assign_roles(
        load(SMALL_COHORT), load_recipe("ecg"), "wearers", can_label=False, has_reference=True
    )
    return list(by_wearer(roles.training))


def wait_for(condition):
    give_up_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert not _crashes
        assert time.monotonic() < give_up_s, "the condition never held"
        time.sleep(0.02)
    return result


def take_a_breath(*_):
    """Between rounds, so that they leave the test's other threads some time."""
    time.sleep(0.1)


def free_port():
    """Below the range that the system hands out, so that none takes it during a restart."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
    for port in range(20_000 + worker % 12 * 1000 + os.getpid() % 50 * 10, 32_000):
        if port not in _taken:
            _taken.add(port)
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)):
                    return port
    raise AssertionError("no port is free")


def _run_until_killed(function, arguments, options, step):
    """`step` names a method, and the kind of message with whose nth call this process dies."""
    if step:
        target, kind, nth = step
        owner, _, name = target.rpartition(".")
        owner, calls = resolve_name(f"hfedsl.{owner}"), []
        original = getattr(owner, name)

        def deadly(*given, **more):
            if kind is None or getattr(given[-1], "kind", None) == kind:
                calls.append(1)
                if len(calls) == nth:
                    os.kill(os.getpid(), signal.SIGKILL)
            return original(*given, **more)

        setattr(owner, name, deadly)
    getattr(hfedsl, function)(*arguments, **options)


class Deployment:
    def __init__(self, folder):
        self.study, self.homes = folder / "study", folder / "homes"
        self._listen = f"127.0.0.1:{free_port()}"
        self._threads, self._stops, self._processes = ThreadPoolExecutor(16), [], []

    def thread(self, function, *arguments, **options):
        """A future with a `stop`."""
        stop = threading.Event()
        future = self._threads.submit(function, *arguments, stop=stop, **options)
        future.stop = lambda: stop.set() or future.result(PATIENCE_S)
        self._stops.append(stop)
        future.add_done_callback(self._stop_all_after_a_crash)
        return future

    def _stop_all_after_a_crash(self, future):
        if not isinstance(future.exception(), hfedsl.HfedslError | None):
            _crashes.append(future.exception())
            for stop in self._stops:
                stop.set()

    def process(self, function, *arguments, dies_at=None, **options):
        process = _FORKS.Process(
            target=_run_until_killed, args=(function, arguments, options, dies_at)
        )
        process.start()
        self._processes.append(process)
        return process

    def options(self, rounds, settings=None, **options):
        where = {} if "nats" in options else {"listen": self._listen}
        settings = {"training.rounds": rounds} | UNHURRIED | (settings or {})
        return {"settings": settings, "seed": SEED} | where | options

    def coordinator(self, rounds, settings=None, *, recipe="ecg", **options):
        options = self.options(rounds, settings, **options)
        future = self.thread(hfedsl.run_coordinator, recipe, self.study, **options)
        wait_for(lambda: Study.is_at(self.study) or (future.done() and future.result()))
        return future

    def endless(self, settings=None, **options):
        settings = {"privacy.max_releases": 1_000_000} | (settings or {})
        return self.coordinator(100_000, settings, progress=take_a_breath, **options)

    def enroll(self, names):
        wait_for(lambda: Study.is_at(self.study))
        return hfedsl.enroll(self.study, names, self.homes)

    def gateway(self, credentials, **options):
        return self.thread(hfedsl.run_gateway, credentials, **(options or AS_IN_A_DRY_RUN))

    def lines(self):
        path = self.study / "rounds.jsonl"
        text = path.read_text() if path.exists() else ""
        return [json.loads(line) for line in text.split("\n")[:-1]]

    def wait_for_round(self, **wanted):
        """The next round to be logged with these values."""
        seen = len(self.lines())
        return wait_for(
            lambda: next((a for a in self.lines()[seen:] if wanted.items() <= a.items()), None)
        )

    def close(self):
        for stop in self._stops:
            stop.set()
        for process in self._processes:
            process.kill()
            process.join()
        self._threads.shutdown()
        crashes, _crashes[:] = list(_crashes), []
        if crashes:
            raise crashes[0]


def state_of(credential):
    return State.read(f"{credential}.state")


def has_model(credential):
    return Path(f"{credential}.state").exists() and state_of(credential).release == 0
