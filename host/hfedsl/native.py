"""The wearable core, built as an extension and given the host's cryptography."""

import os
from functools import cache

import nacl.bindings  # noqa: F401  (importing it initializes libsodium)
from nacl._sodium import ffi, lib

from hfedsl import _native as core

__all__ = ["core", "thread_count"]

core.bind_sodium(lambda name: int(ffi.cast("uintptr_t", ffi.addressof(lib, name))))


def thread_count() -> int:
    """HFEDSL_THREADS, or else the processors, up to eight. No result depends on it."""
    wanted = os.environ.get("HFEDSL_THREADS", "")
    return max(1, int(wanted)) if wanted.isdecimal() else min(8, _processors())


@cache
def _processors() -> int:
    """Within this process's affinity and its container's quota."""
    from joblib import cpu_count

    return int(cpu_count())
