"""The logic of ./run: set up what the command needs, then become the command."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable

import setup_steps as steps
from setup_steps import ROOT, TOOLS, VENV


def plan(arguments: list[str]) -> tuple[list[Callable[[], None]], list[str]]:
    """The steps to take first, and the command line to run then."""
    python = str(steps.PYTHON)
    base = [steps.environment, steps.compiler, steps.packages, steps.project]
    arm = [steps.arm_gcc, steps.monocypher, steps.bench_packages]
    testing = [steps.test_packages, steps.nats_server, steps.browser]
    everything = [*base, *arm, steps.platformio, steps.renode, *testing]
    # The package fetches the rest on first use, but installs nothing in the system.
    wanted = [steps.arm_gcc] if any(map(_names_renode, arguments)) else []
    if arguments == ["setup"]:
        return everything, ["true"]
    if arguments[:1] == ["test"]:
        return everything, [python, str(ROOT / "tools" / "lint_and_test.py"), *arguments[1:]]
    if arguments[:1] == ["bench"]:
        name = arguments[1] if len(arguments) > 1 else ""
        command = [python, _benchmark(name), *arguments[2:]]
        own = {
            **dict.fromkeys(("cipher", "kernels", "masks", "wearable"), arm),
            "dry-run": [steps.pfl],
            "faults": [*arm, steps.renode, steps.test_packages],
            **dict.fromkeys(("commands", "fleet"), (steps.nats_server,)),
        }
        return [*base, *own.get(name, []), *wanted], command
    own = {"coordinator": [steps.nats_server], "flash": [steps.arm_gcc, steps.flash_packages]}
    wanted = [*wanted, *own.get(arguments[0] if arguments else "", [])]
    return [*base, *wanted], [str(VENV / "bin" / "hfedsl"), *arguments]


def _names_renode(argument: str) -> bool:
    return argument.startswith(("renode:", "--wearable=renode:"))


def _benchmark(name: str) -> str:
    scripts = sorted((ROOT / "tools").glob("bench_*.py"))
    known = {path.stem[len("bench_") :].replace("_", "-"): str(path) for path in scripts}
    if name not in known:
        sys.exit(f"run: no benchmark is named {name!r}; choose from {', '.join(known)}")
    return known[name]


def main() -> None:
    needed, command = plan(sys.argv[1:])
    programs = [str(VENV / "bin"), str(TOOLS / "uv" / "bin"), os.environ["PATH"]]
    os.environ["PATH"] = os.pathsep.join(programs)
    try:
        with steps.locked():
            for step in needed:
                step()
    except subprocess.CalledProcessError as error:
        sys.exit(f"run: set-up stopped. {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    os.execvp(command[0], command)


if __name__ == "__main__":
    main()
