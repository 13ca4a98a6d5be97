"""Hierarchical federated split learning for health wearables.

__init__.pyi lists the exports. Each is imported on first use, so `hfedsl --help` stays quick.
"""

from functools import lru_cache
from typing import Any


@lru_cache(None)
def _loader() -> Any:
    import lazy_loader  # only now, since ./run imports this package before it has any other

    return lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    return _loader()[0](name)


def __dir__() -> Any:
    return _loader()[1]()
