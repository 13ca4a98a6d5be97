"""Real waveforms beside rebuilt ones."""

from pathlib import Path
from textwrap import fill

import numpy as np
from matplotlib.figure import Figure

from hfedsl.study.audit.decoders import Rebuilt
from hfedsl.study.audit.truth import Truth
from hfedsl.study.output.plots import save

COLUMNS = 5


def plot_rebuilt(path: Path, attempts: dict[str, Rebuilt], truth: Truth, title: str) -> None:
    """Shows the first channel of windows drawn at random from those that were scored."""
    figure = Figure((12, 1.2 + 1.7 * len(attempts)), layout="constrained")
    grid = figure.subplots(len(attempts), COLUMNS, sharex=True, squeeze=False)
    random, seconds = np.random.default_rng(0), truth.seconds
    for row, (name, rebuilt) in zip(grid, attempts.items(), strict=True):
        for axes, index in zip(row, random.choice(len(rebuilt.numbers), COLUMNS), strict=True):
            axes.plot(
                seconds, rebuilt.real[index, : len(seconds)], "k", linewidth=1.4, label="Real"
            )
            axes.plot(
                seconds, rebuilt.guess[index, : len(seconds)], "C3", linewidth=1.1, label="Rebuilt"
            )
            axes.plot(
                seconds,
                rebuilt.class_mean[index, : len(seconds)],
                "C0:",
                linewidth=1.1,
                label="Class mean",
            )
            label = truth.classes[truth.labels[rebuilt.numbers[index]]]
            axes.set_title(label, loc="left", size=10, parse_math=False)
            axes.set_yticks([])
        row[0].set_ylabel(
            f"{fill(name, 22)}\nR² {rebuilt.r2:z.2f}", rotation=0, ha="right", va="center"
        )
    for axes in grid[-1]:
        axes.set_xlabel("Seconds")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    save(figure, path, title)
