"""The folder of a sweep or a comparison: many runs on one set of data and one split."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from hfedsl.data import Dataset, fingerprint
from hfedsl.errors import HfedslError, require_choice
from hfedsl.folders import locked, new_folder, require_unused, write_json
from hfedsl.model.recipe import Recipe
from hfedsl.study.output.stored import Versioned, read_stored
from hfedsl.study.parts.splits import SPLITS
from hfedsl.study.wearables.bench import PEAKS


class Plan(Versioned):
    """All that the folder's runs depend on. Resuming may add keys, and changes none."""

    keys: dict[str, JsonValue]


def keys_of(recipe: Recipe) -> dict[str, Any]:
    table = recipe.model_dump(mode="json")
    return {f"{section}.{key}": table[section][key] for section in table for key in table[section]}


class Series:
    """Refuses a wrong option or a used folder at once, before any data is read."""

    def __init__(self, kind: str, out: str | Path, split: str, peaks: str, *, resume: bool) -> None:
        require_choice("split", split, SPLITS)
        require_choice("peaks", peaks, PEAKS)
        self.path, self.split, self.peaks, self._kind = Path(out), split, peaks, kind
        self._plan = self.path / "plan.json"
        if not (resume and self._plan.is_file()):
            require_unused(self.path, f"choose another --out, or continue its {kind} with --resume")

    @contextmanager
    def opened(self, dataset: Dataset, keys: Mapping[str, Any]) -> Iterator[None]:
        common = {"command": self._kind, "version": version("hfedsl"), "split": self.split}
        plan = Plan(keys={**common, "peaks": self.peaks, "data": fingerprint(dataset), **keys})
        if not self._plan.is_file():
            with new_folder(self.path) as staging:
                write_json(staging / self._plan.name, plan.model_dump())
        with locked(self.path / ".lock", f"another program is working in {self.path}"):
            then = read_stored(self._plan, Plan).keys
            if changed := [key for key, now in plan.keys.items() if then.get(key, now) != now]:
                raise HfedslError(f"cannot resume {self.path}: it began with another {changed[0]}")
            write_json(self._plan, Plan(keys=then | plan.keys).model_dump())
            yield
