"""The wheel, unpacked far from the checkout. Its dependencies are this environment's."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from hfedsl.toolchain import building, downloads

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Built as set-up builds the extension, whose objects it reuses."""
    folder = tmp_path_factory.mktemp("site packages")
    build = "import sys; from scikit_build_core.build import build_wheel; build_wheel(sys.argv[1])"
    subprocess.run([sys.executable, "-c", build, folder], cwd=ROOT, check=True)
    with zipfile.ZipFile(*folder.glob("*.whl")) as wheel:
        wheel.extractall(folder)
    return folder


def names_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder) for path in files if path.suffix not in (".pyc", ".lock")}


def test_it_holds_every_module_page_and_model(installed):
    held = names_in(installed / "hfedsl")
    assert names_in(ROOT / "host" / "hfedsl") - held == set()
    assert names_in(ROOT / "models") == names_in(installed / "hfedsl" / "models")


def test_it_builds_the_firmware_in_the_cache_and_runs_it_in_renode(installed, tmp_path):
    workspace, before = tmp_path / "the cache" / "firmware", names_in(installed)
    # What it would fetch.
    (workspace / ".tools").mkdir(parents=True)
    (workspace / ".tools" / "monocypher").symlink_to(ROOT / ".tools" / "monocypher")
    # To save time. An object is used only if the wheel has its very sources.
    with building.built("nrf52840_dk"):
        shutil.copytree(ROOT / ".pio" / "shared", workspace / ".pio" / "shared")
    renode, variables = downloads.renode()
    environment = os.environ | variables
    environment |= {
        "HFEDSL_CACHE": str(workspace.parent),
        "PATH": os.pathsep.join([str(Path(renode).parent), os.environ["PATH"]]),
        "PYTHONPATH": os.pathsep.join([str(installed), sysconfig.get_path("purelib")]),
    }
    # Without `site`, which would lead imports to the checkout.
    script = "import hfedsl; print(hfedsl.self_test('renode:').faults, hfedsl.__file__)"
    command = [sys.executable, "-S", "-c", script]
    answer = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    assert answer == f"[] {installed / 'hfedsl' / '__init__.py'}\n"
    assert (workspace / ".pio" / "build" / "nrf52840_dk" / "firmware.bin").exists()
    assert names_in(installed) == before
