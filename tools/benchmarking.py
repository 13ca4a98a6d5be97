"""What the benchmarks share."""

import sys
from collections.abc import Callable
from pathlib import Path

from hfedsl import HfedslError


def run_benchmark(main: Callable[[], None], *own_errors: type[Exception]) -> None:
    """Bad input, or a failed check of its own, ends it with one line."""
    expected: tuple[type[Exception], ...] = (HfedslError, OSError, *own_errors)
    try:
        main()
    except expected as error:
        sys.exit(f"{Path(sys.argv[0]).stem.replace('_', ' ', 1)}: {error}")
