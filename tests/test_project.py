"""Promises about the project as a whole."""

import ast
import re
from pathlib import Path

import pytest

from hfedsl.board.records import floor_of
from hfedsl.link.provisioning import provisioning_record
from hfedsl.model.recipe import Privacy, Recipe

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A module belongs to the longest of these names that it starts with.
PLUMBING = {"arrays", "cache", "errors", "folders", "native", "_native"}
BELOW = {"link", "model", "data"}
DRY_RUN = {"study", "messages", *BELOW}
MAY_IMPORT = {
    "cli": {"", "service", "board", "toolchain", *DRY_RUN},
    "service.withdrawing": {"service.gateway", "service.coordinator", "link"},
    "service.gateway": {"service", "gateway", *DRY_RUN},
    "service.coordinator": {"service", "coordinator", "toolchain", *DRY_RUN},
    "service": {"messages", *BELOW},
    "board": {"toolchain", *BELOW},
    "study": {"gateway", "coordinator", "messages", *BELOW},
    "gateway": {"messages", *BELOW},
    "coordinator": {"messages", "model"},
    "link": {"toolchain"},
} | {name: set() for name in ("messages", "model", "data", "toolchain", *PLUMBING)}
HEAP_AND_LIBM = {"vector", "string", "map", "memory", "functional", "cmath", "math.h"}


def part_of(module):
    """Empty for the package itself, whose calls reach everything."""
    return max((p for p in MAY_IMPORT if f"{module}.".startswith(f"{p}.")), key=len, default="")


def parts_imported_by(text):
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "imports are absolute"
            stem = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for package, _, module in ((stem + alias.name).partition(".") for alias in node.names):
                if package == "hfedsl":
                    yield part_of(module)


@pytest.mark.parametrize(
    "text",
    [
        "import hfedsl.service.gateway.seat",
        "from hfedsl.service import gateway",
        "def later():\n    from hfedsl.service.gateway.seat import Seat",
    ],
)
def test_every_way_to_import_is_seen(text):
    assert list(parts_imported_by(text)) == ["service.gateway"]


def test_imports_point_one_way():
    package, wrong = ROOT / "host" / "hfedsl", []
    for source in set(package.rglob("*.py")) - {package / "__init__.py"}:
        own = part_of(".".join(source.relative_to(package).with_suffix("").parts))
        allowed = MAY_IMPORT[own] | PLUMBING | {own}
        wrong += [(source, part) for part in set(parts_imported_by(source.read_text())) - allowed]
    assert wrong == []


def test_the_core_includes_no_port_no_heap_and_no_libm():
    text = "".join(path.read_text() for path in (ROOT / "firmware" / "core").rglob("*.*"))
    own = {re.sub(r"core/[\w/]+\.h", "core", name) for name in re.findall(r'#include "(.+)"', text)}
    assert own == {"core", "request_decode.h", "reply_encode.h"}  # the last two are generated
    library = re.findall(r"#include <(.+)>", text)
    assert [name for name in library if name in HEAP_AND_LIBM or "/" in name] == []


def test_a_board_is_flashed_with_the_recipes_default_floor():
    floor = floor_of(provisioning_record(bench=False))
    assert floor == Privacy().model_dump(include=set(floor))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text().lower(), re.M)
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
    sections = re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text())
    assert [(to, at) for to, at in sections if at not in anchors(page.parent / (to or page))] == []


def test_the_architecture_names_only_files_and_methods_that_exist():
    names = re.findall(r"`([\w./:]+)`", (ROOT / "docs" / "architecture.md").read_text())
    places = [ROOT / place for place in ("", "firmware", "firmware/core", "host/hfedsl")]
    sources = (p for place in places[2:] for p in place.rglob("*") if p.suffix in (".py", ".cpp"))
    code = "".join(source.read_text() for source in sources)

    def exists(name):
        if method := re.fullmatch(r"([A-Z]\w+)\.(\w+)", name):
            return re.search(rf"class {method[1]}\b(?:(?!\nclass ).)*def {method[2]}\(", code, re.S)
        if "/" in name:
            return any((place / (name + end)).exists() for place in places for end in ("", ".h"))
        return "::" not in name or f"{name}(" in code

    assert [name for name in names if not exists(name)] == []


def test_every_recipe_key_is_documented():
    text = "".join(page.read_text() for page in PAGES)
    sections = (field.annotation.model_fields for field in Recipe.model_fields.values())
    keys = [field.alias or name for section in sections for name, field in section.items()]
    assert [key for key in keys if not re.search(rf"[.`]{key}`", text)] == []
