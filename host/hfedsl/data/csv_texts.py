"""Wearers and labels as people type them."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hfedsl.data.files import some_of
from hfedsl.data.labels import spelling_key

NO_LABEL = frozenset(
    {"", "-", "--", "?", "-1", "na", "n/a", "#n/a", "nan", "<na>", "nil", "none", "null"}
    | {"unknown", "undefined", "unlabeled", "unlabelled", "no label", "no_label"}
)


@dataclass(frozen=True, eq=False)
class Coded:
    names: list[str]
    codes: NDArray[np.int32]  # for each row, an index into the names or -1


class Spellings:
    """Gives words that differ only in letter case or a full stop the spelling met first."""

    def __init__(self) -> None:
        self._chosen: dict[str, str] = {}
        self._merged: dict[str, None] = {}

    def of(self, word: str) -> str:
        chosen = self._chosen.setdefault(spelling_key(word), word)
        if chosen != word:
            self._merged[f"{word} as {chosen}"] = None
        return chosen

    def report(self, notes: list[str]) -> None:
        if self._merged:
            notes.append(f"spellings were merged, reading {some_of(list(self._merged))}")


def wearers(cells: pd.Categorical, spellings: Spellings, notes: list[str]) -> Coded:
    """Ids stay text, so 007 and 7 are two. An id written once holds until the next."""
    coded = _coded(cells, [_tidy(text) for text in cells.categories], spellings)
    if np.count_nonzero(coded.codes >= 0) in (0, coded.codes.size):
        return coded
    named = np.flatnonzero(coded.codes >= 0)
    places = np.searchsorted(named, np.arange(coded.codes.size), "right")
    above = coded.codes[named[np.maximum(places - 1, 0)]]
    below = coded.codes[named[np.minimum(places, named.size - 1)]]
    is_written_once = 2 * named.size < coded.codes.size
    codes = above if is_written_once else np.where(above == below, above, coded.codes)
    # Where wearers take turns row by row, the neighbours say nothing.
    if not is_written_once and np.mean(np.diff(coded.codes[named]) != 0) > 0.1:
        codes = coded.codes
    if filled := np.count_nonzero(codes != coded.codes):
        notes.append(f"rows with no wearer, given the one above them: {filled:,}")
    if dropped := np.count_nonzero(codes < 0):
        notes.append(f"rows with no wearer, skipped: {dropped:,}")
    return Coded(coded.names, codes)


def labels(cells: pd.Categorical, spellings: Spellings | None, notes: list[str]) -> Coded:
    """Without `spellings`, letter case counts."""
    texts = [re.sub(r"^(-?\d+)[.,]0+$", r"\1", _tidy(text)) for text in cells.categories]
    used = {texts[code] for code in pd.unique(cells.codes) if code >= 0}
    nothing = {text for text in used if text.casefold() in NO_LABEL}
    if "0" in used and any(not text.isdigit() for text in used - nothing):
        nothing.add("0")
    elif "0" in used:
        notes.append("label 0 is a class; if it means no label, leave those cells empty")
    if words := sorted(nothing - {""}):
        notes.append(f"read as unlabelled: {some_of(words)}")
    coded = _coded(cells, [text if text in used - nothing else "" for text in texts], spellings)
    _drop_cut_off_word(coded)
    return coded


def _tidy(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())


def _coded(cells: pd.Categorical, texts: list[str], spellings: Spellings | None) -> Coded:
    if spellings:
        for index in np.argsort(-cells.value_counts().to_numpy(), kind="stable"):
            texts[index] = spellings.of(texts[index])
    names = sorted(set(texts) - {""})
    index_of = {name: index for index, name in enumerate(names)}
    recoded = np.array([index_of.get(text, -1) for text in [*texts, ""]], np.int32)
    return Coded(names, recoded[cells.codes])


def _drop_cut_off_word(coded: Coded) -> None:
    """A logger that is stopped in mid-line would leave a class such as `walk`."""
    if coded.codes.size > 1 and min(coded.codes[-2:]) >= 0:
        before, last = (coded.names[code] for code in coded.codes[-2:])
        if before.startswith(last) and np.count_nonzero(coded.codes == coded.codes[-1]) == 1:
            coded.codes[-1] = -1
