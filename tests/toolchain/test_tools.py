import ast
import shutil
import sys
from pathlib import Path

import pytest

from hfedsl.errors import HfedslError
from hfedsl.toolchain import building, downloads, programs

ROOT = Path(__file__).resolve().parents[2]


def program(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return str(folder / name)


def test_arm_gcc_is_named_with_its_packages_if_it_or_a_library_is_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(building, "WORKSPACE", tmp_path)
    advice = "apt-get install gcc-arm-none-eabi libnewlib"
    with pytest.raises(HfedslError, match=advice), building.built("nrf52840_dk"):
        pass
    program(tmp_path, programs.ARM_GCC, "echo libc.a")
    with pytest.raises(HfedslError, match=advice):
        programs.require(programs.ARM_GCC)
    whole = program(tmp_path, programs.ARM_GCC, "echo /lib/libc.a")
    assert programs.require(programs.ARM_GCC) == whole


def test_a_failed_download_names_its_log_and_is_tried_again(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(downloads, "TOOLS", tmp_path / "tools")
    monkeypatch.setattr(sys, "executable", program(tmp_path, "python", "echo offline; exit 1"))
    for fetch in (downloads.monocypher, downloads.renode) * 2:
        with pytest.raises(HfedslError, match=rf": see .*{fetch.__name__}\.log$"):
            fetch()
        assert (tmp_path / "tools" / f"{fetch.__name__}.log").read_text() == "offline\n"
    own = program(tmp_path, "renode", "")
    assert downloads.renode() == (own, {})


def test_the_firmware_is_built_again_only_from_changed_sources(tmp_path, monkeypatch):
    sources, workspace, builds = tmp_path / "package", tmp_path / "cache", []
    image = workspace / ".pio" / "build" / "nrf52840_dk" / "firmware.bin"

    def platformio(*_arguments, **_options):
        image.parent.mkdir(parents=True, exist_ok=True)
        builds.append(image.write_text(" ".join(p.name for p in workspace.glob("firmware/*"))))

    monkeypatch.setattr(building, "SOURCES", sources)
    monkeypatch.setattr(building, "WORKSPACE", workspace)
    monkeypatch.setattr(building, "run_module", platformio)
    for name in ("old.cpp", "old.cpp", "new.cpp"):
        shutil.rmtree(sources, ignore_errors=True)
        (sources / "firmware").mkdir(parents=True)
        (sources / "firmware" / name).touch()
        with building.built("nrf52840_dk") as path:
            assert path.read_text() == name
    assert len(builds) == 2


def test_what_runs_before_the_environment_exists_is_python_3_8():
    modules = ["__init__", "errors", "toolchain/stamps", "toolchain/programs"]
    paths = [*ROOT.glob("tools/setup_*.py"), *(ROOT / f"host/hfedsl/{m}.py" for m in modules)]
    assert all(ast.parse(path.read_text(), feature_version=(3, 8)) for path in paths)
