"""Runs a service's work beside its chores."""

import asyncio
import contextlib
import gc
import resource
import threading
from collections.abc import Coroutine, Iterator
from typing import Any

LOOK_EVERY_S = 0.2
Task = Coroutine[Any, Any, Any]


async def first_of(*coroutines: Task) -> Any:
    """Gives the result or the error of whichever ends first, and cancels the others."""
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task in done).result()
    finally:
        # The broker's client swallows a cancellation that comes at some moments.
        while running := [task for task in tasks if task.cancel()]:
            await asyncio.wait(running, timeout=LOOK_EVERY_S)


async def stopped(stop: threading.Event | None) -> None:
    while not (stop and stop.is_set()):
        await asyncio.sleep(LOOK_EVERY_S)


async def news_or_timeout(news: asyncio.Event, timeout_s: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(timeout_s):
            await news.wait()
    news.clear()


@contextlib.contextmanager
def lasting_objects_set_aside() -> Iterator[None]:
    """Or the garbage collector would pause a busy gateway to go through all of TensorFlow."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def allow_many_connections() -> None:
    """The usual limit of 1,024 open files is less than a thousand gateways need."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
