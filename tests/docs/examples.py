"""The manual's examples, as they are written."""

import re
import shlex
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
_RANGE = re.compile(r"(.*)\{(\d+)\.\.(\d+)\}(.*)")


class Block(NamedTuple):
    language: str
    text: str


def blocks_of(page):
    fences = _FENCE.findall(page.read_text())
    assert 2 * len(fences) == page.read_text().count("```"), "a fence is not understood"
    return [Block(language, textwrap.dedent(text)) for language, text in fences]


def commands_of(text):
    """The words of each line, as a shell would give them."""
    lines = (shlex.split(line, comments=True) for line in text.replace("\\\n", " ").splitlines())
    return [[each for word in words for each in _expanded(word)] for words in lines if words]


def benchmarks_in_the_text_of(page):
    """The commands beside the figures, without their [optional] parts, and with 1 for N."""
    quoted = re.findall(r"`(\./run bench [a-z][^`]*)`", page.read_text())
    return [shlex.split(re.sub(r"\bN\b", "1", re.sub(r"\[-.*?\]", "", text))) for text in quoted]


def _expanded(word):
    if not (match := _RANGE.fullmatch(word)):
        return [word]
    return [f"{match[1]}{n}{match[4]}" for n in range(int(match[2]), int(match[3]) + 1)]
