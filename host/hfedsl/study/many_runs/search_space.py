"""What a sweep may vary: recipe keys and their short names, each with values or a range."""

import math
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hfedsl.errors import HfedslError
from hfedsl.model.recipe import Recipe
from hfedsl.model.recipe_file import parse_setting
from hfedsl.native import core
from hfedsl.study.many_runs.series import keys_of

SHORT_NAMES = ("rate", "batch", "rounds", "local_steps", "cut", "noise")
GRID_POINTS = 3  # of a range
# These strategies move the model by the local steps alone, and have no rate of their own.
AVERAGING = ("fedavg", "fedprox", "fednova")
# The other keys of [data] decide what is scored, and could bring test wearers in.
DEALING_KEYS = ("data.clients", "data.silos", "data.dirichlet_alpha")
_NUMBER = r"[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"

Point = dict[str, Any]  # a value for each dimension, by name


@dataclass(frozen=True)
class Dimension:
    name: str
    key: str  # of the recipe, or "cut"
    values: tuple[Any, ...]  # all of them, or the two ends of a range
    is_range: bool = False
    own: float | None = None  # the recipe's, if the range is the default one

    @property
    def is_whole(self) -> bool:
        return all(isinstance(value, int) for value in self.values)

    @property
    def is_logarithmic(self) -> bool:
        return bool(self.values[0] > 0)

    def tidied(self, value: float) -> float:
        """A value of the range that is short enough to read and type."""
        low, high = self.values
        short = round(value) if self.is_whole else float(f"{value:.3g}")
        return type(short)(min(max(short, low), high))

    def grid(self) -> tuple[Any, ...]:
        if not self.is_range:
            return self.values
        low, high = self.values
        spaced = np.geomspace if self.is_logarithmic else np.linspace
        inner = map(self.tidied, spaced(float(low), float(high), GRID_POINTS)[1:-1].tolist())
        return tuple(dict.fromkeys((low, *inner, high)))


def space_of(recipe: Recipe, vary: Mapping[str, str | Sequence[object]]) -> list[Dimension]:
    """With nothing to `vary`, all short names that the recipe has a use for."""
    unused = {"local_steps": recipe.training.local_epochs, "noise": not recipe.privacy.noise}
    asked = vary or {name: "" for name in SHORT_NAMES if not unused.get(name)}
    space = [_dimension(recipe, name, values) for name, values in asked.items()]
    keys = [dimension.key for dimension in space]
    if twice := [key for key in keys if keys.count(key) > 1]:
        raise HfedslError(f"--vary names {twice[0]} twice")
    return space


def settings_at(recipe: Recipe, space: Sequence[Dimension], point: Point) -> dict[str, object]:
    settings = {dimension.key: point[dimension.name] for dimension in space}
    if "training.local_steps" in settings:
        settings.setdefault("training.local_epochs", 0)  # or they would replace the steps
    if "cut" in settings:
        key, layers, last = _layers_before_cut(recipe)
        last["dense" if last["dense"] else "conv"] = settings.pop("cut")
        settings[key] = layers
    return settings


def _layers_before_cut(recipe: Recipe) -> tuple[str, list[dict[str, Any]], dict[str, Any]]:
    """The key whose layers set the cut's width, those layers, and the one that does it."""
    keys = keys_of(recipe)
    for key in ("model.joint", "model.signal", "model.features"):
        if weighted := [layer for layer in keys[key] if layer["dense"] or layer["conv"]]:
            return key, keys[key], weighted[-1]
    raise HfedslError("the model needs a conv or dense layer before the cut")


def _dimension(recipe: Recipe, name: str, values: str | Sequence[object]) -> Dimension:
    rate = "training.local_rate" if recipe.training.strategy in AVERAGING else "training.rate"
    full_names = {"rate": rate, "cut": "cut", "noise": "privacy.noise"}
    key = full_names.get(name, f"training.{name}") if name in SHORT_NAMES else name
    keys = keys_of(recipe)
    if key != "cut" and ".".join(key.split(".")[:2]) not in keys:
        raise HfedslError(f"--vary {name}: no key of a recipe, nor one of {', '.join(SHORT_NAMES)}")
    if key.startswith("data.") and key not in DEALING_KEYS:
        raise HfedslError(f"--vary {name}: all trials must be scored on the same validation data")
    if not isinstance(values, str):
        listed = list(values)
    elif not values.strip():
        return _default(recipe, name, key)
    elif ends := re.fullmatch(rf"\s*({_NUMBER})\s*\.\.\s*({_NUMBER})\s*", values):
        low, high = map(float, ends.groups())
        if not -math.inf < low < high < math.inf:
            raise HfedslError(f"--vary {name}: a range is LOW..HIGH, the lower number first")
        is_whole = low.is_integer() and high.is_integer() and not isinstance(keys.get(key), float)
        return Dimension(name, key, (int(low), int(high)) if is_whole else (low, high), True)
    else:
        listed = _listed(values)
    if not listed:
        raise HfedslError(f"--vary {name} has no values")
    return Dimension(name, key, tuple({repr(value): value for value in listed}.values()))


def _listed(text: str) -> list[object]:
    try:
        return list(tomllib.loads(f"values = [{text}]")["values"])
    except tomllib.TOMLDecodeError:
        return [parse_setting(f"value={word}")[1] for word in text.split(",")]


def _default(recipe: Recipe, name: str, key: str) -> Dimension:
    """Around the recipe's own value, but never to less noise."""
    if key == "cut":
        last = _layers_before_cut(recipe)[2]
        own = last["dense"] or last["conv"]
    else:
        own = keys_of(recipe).get(key)
    match key:
        case "training.rate" | "training.local_rate":
            ends = own / 4, own * 4
        case "training.batch":
            ends = max(1, own // 2), min(2 * own, core.MAX_BATCH)
        case "training.rounds" | "cut":
            ends = max(1, own // 2), 2 * own
        case "training.local_steps":
            ends = max(1, own // 2), max(3, 2 * own)
        case "privacy.noise" if own:
            ends = own, float(f"{1.5 * own:.3g}")
        case _:
            raise HfedslError(f"--vary {name} needs values, as {name}=A,B or {name}=LOW..HIGH")
    return Dimension(name, key, ends, is_range=True, own=own)
