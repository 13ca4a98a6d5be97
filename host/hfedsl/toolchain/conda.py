"""A program that installs a conda-forge package without conda. It takes PREFIX and PACKAGE."""

import asyncio
import os
import sys

import rattler
from rattler.exceptions import SolverError


async def install(prefix: str, package: str) -> None:
    try:
        records = await rattler.solve(
            ["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect()
        )
    except SolverError:
        sys.exit(f"conda-forge has no {package} for this machine")
    await rattler.install(records, target_prefix=prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(*sys.argv[1:]))
    # rattler's threads cannot be stopped, and now and then crash an interpreter that shuts down.
    os._exit(0)
