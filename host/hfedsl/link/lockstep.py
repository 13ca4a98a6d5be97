"""Runs many wearables' procedures side by side, so that their work can be done in bulk.

A procedure is a generator that reads as plain sequential code. Wherever it would wait, it yields
a worker and a job, and is resumed with the result. Each worker takes a list of jobs.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")
Worker = Callable[[list[Any]], Iterable[Any]]
Procedure = Generator[tuple[Worker, Any], Any, T]


def run_together(procedures: Iterable[Procedure[T]]) -> list[T]:
    running = list(procedures)
    results: list[Any] = [None] * len(running)
    resumed: list[tuple[int, Any]] = [(index, None) for index in range(len(running))]
    while resumed:
        waiting: dict[Worker, dict[int, Any]] = defaultdict(dict)
        for index, value in resumed:
            try:
                worker, job = running[index].send(value)
            except StopIteration as finished:
                results[index] = finished.value
            else:
                waiting[worker][index] = job
        resumed = []
        for worker, jobs in waiting.items():
            resumed.extend(zip(jobs, worker(list(jobs.values())), strict=True))
    return results


def run_overlapping(batches: Iterable[Iterable[Procedure[T]]], threads: int) -> list[list[T]]:
    """Each batch together. While one waits for its workers, the Python of another goes on."""
    if threads == 1:
        return list(map(run_together, batches))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(run_together, batches))


def run(procedure: Procedure[T]) -> T:
    return run_together([procedure])[0]
