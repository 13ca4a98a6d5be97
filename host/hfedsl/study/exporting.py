"""A run's model as files for other runtimes."""

from pathlib import Path

from hfedsl.errors import HfedslError
from hfedsl.folders import new_folder, write_atomically
from hfedsl.model.tflite import to_tflite
from hfedsl.study.methods.method import SHARED_MODEL
from hfedsl.study.output.run_folder import RunFolder


def export(
    run: str | Path, out: str | Path | None = None, *, client: str | None = None
) -> list[Path]:
    """Write wearable.tflite (the layers up to the cut) and model.tflite (all of them), in int8.

    `out` is a new folder, RUN/export by default. `client` picks a wearer's own model. A mixed run
    gives a folder for each shared head, or for each of the client's.
    """
    folder = RunFolder(run)
    chosen = _branches_for(folder, client) if folder.recipe.is_mixed else {"": (folder, client)}
    files = {
        Path(title, name): content
        for title, (own, owner) in chosen.items()
        for name, content in _files_of(own, owner).items()
    }
    out = Path(run) / "export" if out is None else Path(out)
    with new_folder(out) as staging:
        for path, content in files.items():
            (staging / path).parent.mkdir(exist_ok=True)
            write_atomically(staging / path, content)
    return [out / path for path in files]


def _branches_for(folder: RunFolder, client: str | None) -> dict[str, tuple[RunFolder, str | None]]:
    branches = folder.branches()
    wanted = [each for each in branches if (client in each.wearers if client else each.shared)]
    if not wanted:
        fault = f"no wearer {client!r}" if client else "no shared head"
        example = branches[0].wearers[0]
        raise HfedslError(f"{folder.path} has {fault}; pick a wearer, as --client {example}")
    runs = {branch.title: folder.of(branch) for branch in wanted}
    return {title: (own, client if client in own.models() else None) for title, own in runs.items()}


def _files_of(folder: RunFolder, client: str | None) -> dict[str, bytes]:
    _, architecture, models = folder.deployed()
    if (parameters := models.get(client or SHARED_MODEL)) is None:
        if list(models) == [SHARED_MODEL]:
            raise HfedslError(f"{folder.path} has one shared model, so --client does not apply")
        raise HfedslError(
            f"{folder.path} has a model for each client; "
            f"pick one, as --client {min(filter(None, models))}"
        )
    tables = {"wearable.tflite": architecture.wearable, "model.tflite": architecture.whole}
    return {
        name: to_tflite(table, table.quantize(parameters[: table.parameter_count]))
        for name, table in tables.items()
    }
