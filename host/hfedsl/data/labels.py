"""Labels by time range, for one task."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

ACTIVITY, PLACEMENT, RHYTHM = "activity", "placement", "rhythm"  # the tasks that readers know


def spelling_key(word: str) -> str:
    """The same for words that differ only in letter case or a full stop."""
    return re.sub(r"(?<=[^\W\d])\.$", "", unicodedata.normalize("NFKC", word).casefold())


def class_of(name: str, classes: Sequence[str]) -> int:
    """Its index, or -1. Another data set may write `sit_down` as `Sit down`."""
    if name in classes:
        return classes.index(name)
    *keys, own = (re.sub(r"(?<=\w)[ -](?=\w)", "_", spelling_key(x)) for x in (*classes, name))
    return keys.index(own) if own in keys else -1


@dataclass(frozen=True, eq=False)
class LabelRanges:
    """Samples `starts[i]` up to, but not including, `stops[i]` have the label `names[i]`.

    Ranges are in order, do not overlap and are not empty. Samples between them are unlabelled.
    """

    starts: NDArray[np.int64]
    stops: NDArray[np.int64]
    names: NDArray[np.str_]

    @classmethod
    def of(cls, starts: ArrayLike, stops: ArrayLike, names: ArrayLike) -> "LabelRanges":
        """Leaves out ranges that are empty or have no name."""
        first, last = np.asarray(starts, np.int64), np.asarray(stops, np.int64)
        texts = np.asarray(names, np.str_)
        kept = (last > first) & (texts != "")
        return cls(first[kept], last[kept], texts[kept])

    @classmethod
    def throughout(cls, name: str, length: int) -> "LabelRanges":
        return cls.of([0], [length], [name])

    @classmethod
    def from_codes(cls, codes: NDArray[np.integer], names: Sequence[str]) -> "LabelRanges":
        """From an index into `names` for each sample; -1 is unlabelled."""
        starts = np.flatnonzero(np.append(codes.size > 0, codes[1:] != codes[:-1]))
        texts = [names[code] if code >= 0 else "" for code in codes[starts]]
        return cls.of(starts, np.append(starts, codes.size)[1:], texts)

    def codes(self, classes: Sequence[str], length: int) -> NDArray[np.int16]:
        """Each sample's index into `classes`, or -1 if it has none of them."""
        index = {name: class_of(name, classes) for name in set(self.names.tolist())}
        codes = np.full(length, -1, np.int16)
        for start, stop, name in zip(self.starts, self.stops, self.names.tolist(), strict=True):
            codes[start:stop] = index[name]
        return codes

    def without(self, missing: NDArray[np.bool_]) -> "LabelRanges":
        """With the flagged samples unlabelled."""
        if not missing.any():
            return self
        names = sorted(set(self.names.tolist()))
        return self.from_codes(np.where(missing, -1, self.codes(names, missing.size)), names)

    def sample_counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for name, size in zip(self.names.tolist(), (self.stops - self.starts), strict=True):
            counts[name] += int(size)
        return counts
