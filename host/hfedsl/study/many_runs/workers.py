"""Trains many runs side by side. One that fails, or takes its process with it, stops no other."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from loky import ProcessPoolExecutor
from loky.backend.context import LokyContext

from hfedsl.errors import HfedslError
from hfedsl.folders import write_atomically
from hfedsl.model.recipe import Recipe
from hfedsl.model.recipe_file import to_toml
from hfedsl.native import thread_count

USUAL_JOBS, MAX_JOBS = 4, 256  # each holds TensorFlow and a copy of the data


@dataclass(frozen=True)
class Job:
    out: Path
    recipe: Recipe
    data: str
    split: str
    peaks: str
    seed: int
    method: str = "hfedsl"
    audit: bool = False

    @property
    def is_trained(self) -> bool:
        return (self.out / "metrics.json").is_file()

    @property
    def wants_audit(self) -> bool:
        return self.audit and not (self.out / "audit.json").is_file()


class Ended(NamedTuple):
    job: Job
    error: str  # of the audit, if the job is trained


class Workers:
    """With one job at a time, it runs in this process."""

    def __init__(self, jobs: int | None) -> None:
        self._count = min(USUAL_JOBS, thread_count()) if jobs is None else jobs
        if not 1 <= self._count <= MAX_JOBS:
            raise HfedslError(f"--jobs takes 1 to {MAX_JOBS}, not {jobs}")
        # A pool fails whole when a process dies, so each process is a pool of its own.
        self._idle: list[ProcessPoolExecutor] = []
        self._busy: dict[Future[str], tuple[Job, ProcessPoolExecutor]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in (*self._idle, *(process for _, process in self._busy.values())):
            process.shutdown(kill_workers=True)

    def run(self, jobs: Iterable[Job]) -> Iterator[Ended]:
        """In the order in which they end. Finished work is kept, and unfinished work resumed."""
        waiting: deque[Job] = deque()
        for job in jobs:
            if job.is_trained and not job.wants_audit:
                yield Ended(job, "")
            else:
                waiting.append(job)
        if self._count == 1:
            yield from (Ended(job, _work(job)) for job in waiting)
            return
        while waiting or self._busy:
            while waiting and len(self._busy) < self._count:
                job, process = waiting.popleft(), self._idle.pop() if self._idle else self._start()
                self._busy[process.submit(_work, job)] = job, process
            yield from map(self._collect, wait(self._busy, return_when=FIRST_COMPLETED).done)

    def _start(self) -> ProcessPoolExecutor:
        threads = str(max(1, thread_count() // self._count))
        limits = dict.fromkeys(("HFEDSL_THREADS", "OPENBLAS_NUM_THREADS"), threads)
        # Named outright, since joblib registers its own copy of loky under the same name.
        return ProcessPoolExecutor(
            1, context=LokyContext(), initializer=_follow, initargs=(os.getpid(),), env=limits
        )

    def _collect(self, future: Future[str]) -> Ended:
        job, process = self._busy.pop(future)
        try:
            error = future.result()
        except BrokenExecutor:
            process.shutdown()
            return Ended(job, "its process died, perhaps for lack of memory")
        self._idle.append(process)
        return Ended(job, error)


def _follow(parent: int) -> None:
    """Leaves Ctrl-C to the parent, and ends with it, so that no orphan holds a run's lock."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _work(job: Job) -> str:
    """Gives the cause of a failure, in one line."""
    from hfedsl.study.training import train

    try:
        if not job.is_trained:
            job.out.parent.mkdir(exist_ok=True)
            write_atomically(recipe := job.out.with_suffix(".toml"), to_toml(job.recipe).encode())
            train(
                recipe,
                job.data,
                job.out,
                split=job.split,
                method=job.method,
                peaks=job.peaks,
                seed=job.seed,
                resume=True,
            )
            recipe.unlink()
        if job.wants_audit:
            from hfedsl.study.auditing import audit

            audit(job.out, job.data)
    except HfedslError as error:
        return str(error)
    except OSError:
        raise  # a full disk is no fault of this run's settings
    except Exception as error:  # noqa: BLE001  (a user's own strategy may raise anything)
        return " ".join(f"{type(error).__name__}: {error}".split())
    return ""
