"""What is fetched from registries on first use, at pinned versions."""

import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from filelock import FileLock

from hfedsl.errors import HfedslError
from hfedsl.toolchain.stamps import once
from hfedsl.toolchain.workspace import SOURCES, TOOLS, run_module, say

RENODE_PIN = "renode-cli==1.16.1"


def monocypher() -> None:
    """Puts its C sources where the firmware's build looks for them."""
    folder, pin = TOOLS / "monocypher", SOURCES / "firmware" / "monocypher.txt"

    def fetch() -> None:
        say(f"fetching Monocypher's sources into {folder}")
        folder.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory() as download:
            run_module(
                *("pip", "download", "--disable-pip-version-check", "--no-deps"),
                *("--require-hashes", "--dest", download, "--requirement", pin),
                log=TOOLS / "monocypher.log",
                failure="pip could not fetch Monocypher",
            )
            (path,) = Path(download).iterdir()
            with tarfile.open(path) as archive:
                for name in ("monocypher.c", "monocypher.h"):
                    source = archive.extractfile(f"{path.name.removesuffix('.tar.gz')}/{name}")
                    assert source
                    (folder / name).write_bytes(source.read())

    with FileLock(TOOLS / "monocypher.lock"):
        once(folder / "stamp", pin.read_text(), fetch)


def renode() -> tuple[str, dict[str, str]]:
    """The program and the variables that it needs. The user's own is taken until ours is there."""
    prefix = TOOLS / "renode"
    if not (prefix / "stamp").exists() and (own := shutil.which("renode")):
        return own, {}

    def install() -> None:
        say(f"installing {RENODE_PIN} from conda-forge in {prefix} (1 GB)")
        run_module(
            *("hfedsl.toolchain.conda", prefix, RENODE_PIN),
            log=TOOLS / "renode.log",
            failure="Renode could not be installed, and no `renode` is on PATH",
        )

    with FileLock(TOOLS / "renode.lock"):
        once(prefix / "stamp", f"{RENODE_PIN} {prefix}", install)
    variables = {"CONDA_PREFIX": str(prefix), "DOTNET_ROOT": str(prefix / "lib" / "dotnet")}
    return str(prefix / "bin" / "renode"), variables


if __name__ == "__main__":
    try:
        {"monocypher": monocypher, "renode": renode}[sys.argv[1]]()
    except HfedslError as error:
        sys.exit(f"hfedsl: {error}")
