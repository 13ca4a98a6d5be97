"""Puts the page together."""

from importlib.metadata import version
from pathlib import Path

import jinja2

from hfedsl.errors import HfedslError
from hfedsl.folders import write_atomically
from hfedsl.native import core
from hfedsl.study.output.figures import written
from hfedsl.study.output.results import leakage_of
from hfedsl.study.report.charts import curves, pen_of
from hfedsl.study.report.entries import read_entries
from hfedsl.study.report.memory import training_bytes

MAX_FOLDERS = 100
# A report starts so, and only such a file is replaced.
OPENING = b'<!doctype html>\n<html lang="en" data-hfedsl-report>'


def report(*folders: str | Path, out: str | Path | None = None) -> Path:
    """Write one HTML page about folders of train, evaluate, compare or coordinator.

    Returns its path: `out`, or else report.html in the first folder.
    """
    if not 1 <= len(folders) <= MAX_FOLDERS:
        raise HfedslError(f"a report takes 1 to {MAX_FOLDERS} folders, not {len(folders)}")
    paths = list({Path(folder).resolve(): Path(folder) for folder in folders}.values())
    page = paths[0] / "report.html" if out is None else Path(out)
    _require_replaceable(page)
    entries, notes = read_entries(paths)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        written=written,
        pen_of=pen_of,
        curves=curves,
        leakage_of=leakage_of,
        training_bytes=training_bytes,
        workspace_bytes=core.WORKSPACE_BYTES,
    )
    text = templates.get_template("page.html").render(
        entries=entries, notes=notes, version=version("hfedsl")
    )
    page.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(page, text.encode(errors="replace"))
    return page


def _require_replaceable(page: Path) -> None:
    if page.is_file():
        with page.open("rb") as file:
            if file.read(len(OPENING)) == OPENING:
                return
    if page.exists():
        raise HfedslError(f"{page} already exists and is not a report; choose another --out")
