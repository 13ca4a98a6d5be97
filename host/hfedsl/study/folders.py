"""The former place of hfedsl.folders."""

from hfedsl.folders import new_folder, require_unused, write_atomically, write_json

__all__ = ["new_folder", "require_unused", "write_atomically", "write_json"]
