"""A run folder; docs/formats.md lists its files."""

import io
import json
import shutil
import zipfile
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.lib.npyio import NpzFile
from pydantic import Field

from hfedsl.arrays import Floats
from hfedsl.data import Dataset, fingerprint
from hfedsl.errors import HfedslError
from hfedsl.folders import locked, new_folder, write_atomically, write_json
from hfedsl.model.architecture import Architecture
from hfedsl.model.blocks import Layout
from hfedsl.model.recipe import Recipe
from hfedsl.model.recipe_file import load_recipe, to_toml
from hfedsl.study.methods.branches import Branch, Trained
from hfedsl.study.methods.method import State
from hfedsl.study.output.stored import Versioned, read_stored
from hfedsl.study.parts.roles import Roles, assign_roles

PRETRAINED = "pretrained"


class RunRecord(Versioned):
    """With the recipe, all that decides the final model."""

    version: str = Field(default_factory=lambda: version("hfedsl"))
    method: str
    split: str
    peaks: str
    seed: int
    data: str
    data_sha256: str
    synthetic: bool
    initial_model_sha256: str
    model_labels: bool = False
    reference_sha256: str | None = None  # of --reference
    branch: bool = False  # it is one head of a mixed run

    def held_out(self, recipe: Recipe) -> tuple[object, ...]:
        """Equal for runs that keep the same part of the same data for testing."""
        data = recipe.data
        return self.data_sha256, self.split, data.exclude, data.split_seed, data.validation_fold


class _Heads(Versioned):
    heads: Annotated[list[Branch], Field(min_length=1)]


class Deployed(NamedTuple):
    """A run's models as wearables run them: with the distilled head, if there is one."""

    recipe: Recipe
    architecture: Architecture
    models: dict[str, Floats]


class _Fields(dict[str, Any]):
    """What a file holds, by name. A file that lacks what is asked for is damaged."""

    def __init__(self, path: Path, read: Callable[[Path], Any]) -> None:
        self.damaged = HfedslError(f"{path} is damaged")
        try:
            super().__init__(read(path))
        except (ValueError, TypeError, EOFError, RecursionError, zipfile.BadZipFile) as error:
            raise self.damaged from error

    def __missing__(self, name: str) -> Any:
        raise self.damaged


class RunFolder:
    """`pretrained` names the shipped model, unless a run of that name is there."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.shipped = str(path) == PRETRAINED and not self.holds_run(self.path)
        if self.shipped:
            self.path = Path(str(files("hfedsl") / "models" / PRETRAINED))
        if not self.holds_run(self.path):
            raise HfedslError(f"{path} is not a run folder: it has no run.json")
        self.record = read_stored(self.path / "run.json", RunRecord)
        self.recipe = load_recipe(self.path / "recipe.toml")
        self.architecture = Architecture.of(self.recipe)

    @staticmethod
    def holds_run(path: Path) -> bool:
        return (path / "run.json").is_file()

    @classmethod
    def create(cls, path: Path, recipe: Recipe, record: RunRecord, initial: Floats) -> "RunFolder":
        with new_folder(path) as staging:
            write_atomically(staging / "recipe.toml", to_toml(recipe).encode())
            _save_arrays(staging / "initial.npz", {"parameters": initial})
            write_json(staging / "run.json", record.model_dump())
        return cls(path)

    def require_same(self, recipe: Recipe, record: RunRecord) -> None:
        then, now = self.record.model_dump(), record.model_dump()
        changed = [key for key in now if key != "data" and now[key] != then[key]]
        for section, keys in recipe.model_dump().items():
            before = getattr(self.recipe, section).model_dump()
            changed += [f"{section}.{key}" for key in keys if keys[key] != before[key]]
        if changed:
            raise HfedslError(f"cannot resume {self.path}: it began with another {changed[0]}")

    def locked(self) -> AbstractContextManager[None]:
        return locked(self.path / ".lock", f"another program is training in {self.path}")

    @property
    def is_deployed(self) -> bool:
        """Whether it is a coordinator's, which has no data, no test split and no metrics."""
        return self.record.split == "none"

    def roles_in(self, dataset: Dataset) -> Roles:
        """What each recording of its own data was for."""
        if fingerprint(dataset) != self.record.data_sha256:
            raise HfedslError(f"{dataset.name} is not the data that {self.path} was trained on")
        return assign_roles(
            dataset,
            self.recipe,
            self.record.split,
            can_label=self.record.model_labels,
            has_reference=self.record.reference_sha256 is not None,
        )

    @property
    def finished(self) -> bool:
        return (self.path / "metrics.json").is_file()

    def metrics(self) -> dict[str, Any]:
        return _Fields(self.path / "metrics.json", lambda path: json.loads(path.read_bytes()))

    def initial_parameters(self) -> Floats:
        parameters: Floats = self._load_arrays("initial.npz")["parameters"]
        return parameters

    def save_checkpoint(self, state: State) -> None:
        _save_arrays(self.path / "checkpoint.npz", state)

    def checkpoint(self) -> State | None:
        return (
            self._load_arrays("checkpoint.npz") if (self.path / "checkpoint.npz").exists() else None
        )

    def drop_checkpoint(self) -> None:
        (self.path / "checkpoint.npz").unlink(missing_ok=True)

    def save_models(self, models: dict[str, Floats]) -> None:
        _save_arrays(self.path / "model.npz", _arrays_of(models))

    def save_distilled(self, models: dict[str, Floats], widths: tuple[int, ...]) -> None:
        arrays = {**_arrays_of(models), "widths": np.array(widths, np.int64)}
        _save_arrays(self.path / "distilled.npz", arrays)

    def models(self) -> dict[str, Floats]:
        """As trained: one shared model, or one for each client of a `local` run."""
        if not (self.path / "model.npz").exists():
            raise self._unfinished()
        return self._models_in("model.npz", self.architecture)

    def save_branches(self, trained: Sequence[Trained]) -> None:
        """Each becomes a plain run in a folder of its own."""
        shutil.rmtree(self.path / "heads", ignore_errors=True)  # of an interrupted sitting
        record, initial = self.record.model_copy(update={"branch": True}), self.initial_parameters()
        layout = Layout.of(self.recipe, self.architecture)
        for branch, head, models in trained:
            start = layout.plain_model(initial, head)
            own = self.create(self.path / "heads" / branch.title, head.recipe, record, start)
            own.save_models(models)
        write_json(self.path / "heads.json", _Heads(heads=[t.branch for t in trained]).model_dump())

    def branches(self) -> list[Branch]:
        """Of a mixed run."""
        if not (self.path / "heads.json").exists():
            raise self._unfinished()
        return read_stored(self.path / "heads.json", _Heads).heads

    def of(self, branch: Branch) -> "RunFolder":
        return RunFolder(self.path / "heads" / branch.title)

    def plain_runs(self) -> list["RunFolder"]:
        """Itself, or a mixed run's branches. The first is the first task's most used head."""
        if not self.recipe.is_mixed:
            return [self]
        ranked = sorted(self.branches(), key=lambda b: (b.task, not b.shared, -len(b.wearers)))
        return list(map(self.of, ranked))

    def deployed(self) -> Deployed:
        if self.recipe.is_mixed:
            return self.plain_runs()[0].deployed()
        if not (self.path / "distilled.npz").exists():
            self.architecture.require_whole()
            return Deployed(self.recipe, self.architecture, self.models())
        widths = self._load_arrays("distilled.npz")["widths"]
        recipe = self.recipe.with_small_head(tuple(widths.tolist()))
        architecture = Architecture.of(recipe)
        return Deployed(recipe, architecture, self._models_in("distilled.npz", architecture))

    def _models_in(self, name: str, architecture: Architecture) -> dict[str, Floats]:
        arrays = self._load_arrays(name)
        names, parameters = arrays["names"], arrays["parameters"]
        if parameters.shape[1:] != (architecture.whole.parameter_count,):
            raise HfedslError(f"{self.path}: {name} does not fit the layers in recipe.toml")
        is_model = parameters.dtype == np.float32 and np.isfinite(parameters).all()
        if not (is_model and names.size and names.shape == parameters.shape[:1]):
            raise arrays.damaged
        return dict(zip(names.tolist(), parameters, strict=True))

    def _load_arrays(self, name: str) -> _Fields:
        return _Fields(self.path / name, _read_arrays)

    def _unfinished(self) -> HfedslError:
        return HfedslError(f"{self.path} has no model yet; finish it with train --resume")


def _arrays_of(models: dict[str, Floats]) -> State:
    if not all(np.isfinite(parameters).all() for parameters in models.values()):
        raise HfedslError("training diverged, so there is no model: lower the recipe's rates")
    return {"names": np.array(list(models)), "parameters": np.stack(list(models.values()))}


def _read_arrays(path: Path) -> State:
    with path.open("rb") as file, NpzFile(file) as arrays:
        return dict(arrays)


def _save_arrays(path: Path, arrays: State) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    write_atomically(path, buffer.getvalue())
