"""Classes that a recipe names: ours by a word, a user's own as `module:Class`."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from hfedsl.errors import HfedslError


def choose(key: str, name: str, built_in: Mapping[str, type], base: type) -> Any:
    """Only subclasses of `base` are given, so a recipe cannot have just anything called."""
    if name.lower() in built_in:
        return built_in[name.lower()]
    if ":" not in name:
        raise HfedslError(f"{key} is one of {', '.join(built_in)} or module:Class, not {name!r}")
    try:
        found = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise HfedslError(f"{key}: cannot import {name}: {error}; is it on PYTHONPATH?") from error
    if not (isinstance(found, type) and issubclass(found, base)):
        package = base.__module__.partition(".")[0]
        raise HfedslError(f"{key}: {name} is not a subclass of {package}.{base.__name__}")
    return found
