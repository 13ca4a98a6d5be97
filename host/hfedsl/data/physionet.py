"""Downloads public sets from PhysioNet, verifies them against its checksums, and caches them."""

import os
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from hfedsl.cache import cache_folder
from hfedsl.errors import HfedslError

_DEFAULT_URL = "https://physionet.org/files"
_CHECKSUMS = "SHA256SUMS.txt"
_CONNECTIONS = 4
_TIMEOUT_S = 30


@dataclass(frozen=True)
class PublicSet:
    project: str  # its folder on the server and in the cache
    record: str  # a pattern for the records' paths, with a group `wearer`
    max_wearers: int
    max_records_each: int

    def fetch(self) -> list[Path]:
        """The set's files in the cache. Only what is absent or altered is downloaded."""
        import pooch
        from rich.console import Console
        from rich.progress import Progress

        pooch.get_logger().setLevel("WARNING")  # else it prints a line for each file
        with Progress(
            console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
        ) as progress:
            task = progress.add_task(f"Listing {self.project}", total=None)
            checksums = self._checksums()
            progress.update(task, description=f"Fetching {self.project}", total=len(checksums))
            with ThreadPoolExecutor(_CONNECTIONS) as pool:
                paths = pool.map(self._download, checksums, checksums.values())
                return list(progress.track(paths, total=len(checksums), task_id=task))

    @property
    def _folder(self) -> Path:
        return cache_folder() / self.project

    def _url(self, name: str) -> str:
        base = os.environ.get("HFEDSL_PHYSIONET_URL") or _DEFAULT_URL
        return f"{base.rstrip('/')}/{self.project}/{name}"

    def _checksums(self) -> dict[str, str]:
        """SHA-256 by file. Only the lines in use are kept: Icentia11k lists 1.6 million files."""
        kept = self._folder / _CHECKSUMS
        if kept.exists() and (checksums := self._select_from(kept)):
            return checksums
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            listing = self._download(_CHECKSUMS, None, Path(scratch))
            checksums = self._select_from(listing)
            if not checksums:
                raise HfedslError(f"{self._url(_CHECKSUMS)}: not a list of this set's checksums")
            listing.write_text("".join(f"{sha} {name}\n" for name, sha in checksums.items()))
            listing.replace(kept)
        return checksums

    def _select_from(self, listing: Path) -> dict[str, str]:
        with listing.open(errors="replace") as lines:
            return self._select(lines)

    def _select(self, lines: Iterable[str]) -> dict[str, str]:
        """The first annotated records of the first wearers, in the order of their names."""
        # Matching whole names also keeps a listing from pointing outside the cache.
        entry = re.compile(rf"([0-9a-f]{{64}}) [ *]?(?P<record>{self.record})\.(hea|dat|atr)\s*")
        wearers: dict[str, dict[str, dict[str, str]]] = {}
        for match in filter(None, map(entry.fullmatch, lines)):
            records = wearers.setdefault(match["wearer"], defaultdict(dict))
            records[match["record"]][match[0].split()[1].lstrip("*")] = match[1]
            if len(wearers) > self.max_wearers:
                del wearers[max(wearers)]
        checksums: dict[str, str] = {}
        for _, records in sorted(wearers.items()):
            complete = [files for _, files in sorted(records.items()) if len(files) == 3]
            for files in complete[: self.max_records_each]:
                checksums |= files
        return checksums

    def _download(self, name: str, sha256: str | None, folder: Path | None = None) -> Path:
        import pooch

        url, target = self._url(name), (folder or self._folder) / name
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_S)
            pooch.retrieve(url, sha256, target.name, target.parent, downloader=downloader)
        except OSError as error:  # which every error of the HTTP client is
            raise HfedslError(f"{url}: download failed: {_cause(error)}") from error
        except ValueError as error:
            (self._folder / _CHECKSUMS).unlink(missing_ok=True)  # the list may be what is wrong
            raise HfedslError(
                f"{url}: the download is corrupt (its SHA-256 is not the published one); try again"
            ) from error
        return target


def _cause(error: OSError) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code} {response.reason}"
    if isinstance(error, ValueError):
        return "HFEDSL_PHYSIONET_URL is not an http or https address"
    return error.strerror or (
        f"no connection, or it broke ({type(error).__name__}); "
        "check the network, or give a folder or zip of the data"
    )


MITDB = PublicSet("mitdb/1.0.0", r"(?P<wearer>\d{3})", max_wearers=48, max_records_each=1)
ICENTIA11K = PublicSet(
    "icentia11k-continuous-ecg/1.0",
    r"p\d\d/(?P<wearer>p\d{5})/p\d{5}_s\d\d",
    max_wearers=32,
    max_records_each=2,
)
