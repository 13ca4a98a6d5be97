"""The pictures in a run folder."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hfedsl.coordinator.coordinator import RoundSummary
from hfedsl.folders import write_atomically

LONGEST_NAME = 28


def save(figure: Figure, path: Path, title: str) -> None:
    figure.suptitle(title, parse_math=False)
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # users' names, in any script
        figure.savefig(buffer, format="png", dpi=120)
    write_atomically(path, buffer.getvalue())


def plot_learning_curve(path: Path, history: Sequence[RoundSummary], title: str) -> None:
    figure = Figure((9, 3.6), layout="constrained")
    rounds = [summary.round for summary in history]
    for axes, name in zip(figure.subplots(1, 2), ("loss", "accuracy"), strict=True):
        values = [getattr(summary, name) for summary in history]
        axes.plot(rounds, values, linewidth=0.9, marker="." if len(rounds) < 50 else None)
        axes.set(xlabel="Round", ylabel=f"{name.capitalize()} on the training batches")
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.grid(alpha=0.3)
    figure.axes[1].yaxis.set_major_formatter(PercentFormatter(1))
    save(figure, path, title)


def plot_confusion(path: Path, metrics: dict[str, Any], title: str) -> None:
    names, counts = list(metrics["classes"]), np.array(metrics["confusion"])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    short = [
        name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…" for name in names
    ]
    longest = max(map(len, short))
    side = max(3.6, 0.4 * len(names)) + 0.07 * longest
    figure = Figure((side + 2, side + 1.1), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(image, label="Share of the label", format=PercentFormatter(1), shrink=0.8)
    size = 10 if len(names) <= 6 else 7
    for row, column in np.argwhere(counts):
        color = "white" if shares[row, column] > 0.5 else "black"
        text = f"{counts[row, column]:,}"
        axes.text(column, row, text, ha="center", va="center", color=color, size=size)
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(names)), short, parse_math=False, **(slant if longest > 3 else {}))
    axes.set_yticks(range(len(names)), short, parse_math=False)
    axes.set(xlabel="Predicted", ylabel="Label")
    save(figure, path, f"{title}\naccuracy {metrics['accuracy']:.2%}")
