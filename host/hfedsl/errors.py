"""The one error type that users are meant to see, and the refusals that many commands share.

./run imports this before any environment exists, so it keeps to Python 3.8's standard library.
"""

from __future__ import annotations

from collections.abc import Collection


class HfedslError(Exception):
    """A problem with the user's input or devices. Its message is one line that names the cause."""


class TooBigError(HfedslError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"the model is too big for the wearable: {reason}")


def require_choice(option: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise HfedslError(f"--{option} takes {', '.join(choices)}; not {value!r}")


def require_seed(seed: int) -> None:
    if seed < 0:
        raise HfedslError(f"--seed must not be negative, and it is {seed}")


def require_format(path: object, stored: int, newest_known: int) -> None:
    if stored > newest_known:
        raise HfedslError(f"{path} has format {stored}, from a newer hfedsl; upgrade to open it")
