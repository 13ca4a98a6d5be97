"""Recipes from and to TOML."""

import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from hfedsl.errors import HfedslError
from hfedsl.model.recipe import Recipe, first_fault

BUILT_IN = ("ecg", "ecg-paper", "activity", "ppg")
MAX_RECIPE_BYTES = 1 << 20

Table = dict[str, Any]


def load_recipe(
    source: str | Path, settings: Mapping[str, object] | None = None, *, fine_tune: bool = False
) -> Recipe:
    """Read a built-in recipe or a file, and override keys such as "training.rounds"."""
    overrides: Table = {}
    for key, value in (settings or {}).items():
        for part in reversed(key.split(".")):
            value = {part: value}
        overrides = _merged(overrides, value)
    table: Table = {}
    for layer in (*_read(source), overrides):
        table = _merged(table, layer)
        # Layer by layer, so that a user's own training.rounds beats the base's fine_tuning.
        if fine_tune and "fine_tuning" in layer:
            table = _merged(table, {"training": layer["fine_tuning"]})
    try:
        return Recipe.model_validate(table)
    except ValidationError as error:
        fault = first_fault(error)
        if absent := [name for name in ("signal", "model", "training") if name not in table]:
            fault = f'it has no [{absent[0]}]; to take that from another, begin with base = "ecg"'
        raise HfedslError(f"recipe {source}: {fault}") from error


def parse_setting(text: str) -> tuple[str, object]:
    """KEY=VALUE, where VALUE is TOML or a bare word."""
    key, equals, value = text.partition("=")
    if not equals:
        raise HfedslError(f"--set needs KEY=VALUE, not {text!r}")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), value.strip()


def to_toml(recipe: Recipe) -> str:
    """Every key, so that the text means the same if a default changes."""
    return tomli_w.dumps(recipe.model_dump(exclude_none=True))


def _read(source: str | Path) -> list[Table]:
    """The recipe, after its base if it has one."""
    if source in BUILT_IN:
        return [tomllib.loads((files("hfedsl") / "models" / f"{source}.toml").read_text("utf-8"))]
    path = Path(source)
    if not path.is_file():
        raise HfedslError(f"recipe {source}: no such file, nor one of {', '.join(BUILT_IN)}")
    if path.stat().st_size > MAX_RECIPE_BYTES:
        raise HfedslError(f"recipe {source}: larger than 1 MiB, so it is no recipe")
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise HfedslError(f"recipe {source}: not TOML in UTF-8: {error}") from error
    if "base" not in table:
        return [table]
    if (base := table.pop("base")) not in BUILT_IN:
        raise HfedslError(f"recipe {source}: base must be one of {', '.join(BUILT_IN)}")
    return [*_read(base), table]


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}
