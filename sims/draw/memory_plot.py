"""A memory at work in the streets: what the car saw and did, where its heads were, and what the slots held."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from sims.streets import car
from sims.streets.town import PAINTS

_SLOTS_SHOWN = 8


def draw(
    features: NDArray[np.float32], actions: NDArray[np.int64], memory: NDArray[np.float32], heads: NDArray[np.float32]
) -> Figure:
    """Each is (ticks, ...). `heads` holds one read head's weighting, then one write head's."""
    figure = Figure((9, 6), layout="constrained")
    seen, writing, content, reading = figure.subplots(4, sharex=True, height_ratios=(2, 3, 3, 3))
    for column, paint in enumerate(PAINTS):
        ticks = np.flatnonzero(features[:, column])
        seen.scatter(ticks, np.full(len(ticks), 2), marker="|", s=150, color="gold" if paint == "yellow" else paint)
    for row, action in ((1, car.LEFT), (0, car.RIGHT)):
        ticks = np.flatnonzero(actions == action)
        seen.scatter(ticks, np.full(len(ticks), row), marker="|", s=100, color="black")
    seen.set(yticks=range(3), yticklabels=("steers right", "steers left", "paint"), ylim=(-0.6, 2.6))
    shown = memory[:, :_SLOTS_SHOWN]
    written = shown[-1][np.abs(shown[-1]).max(1) > 0.1]
    column = int(written.std(0).argmax())
    panels = (
        (writing, "write head", heads[:, 1, :_SLOTS_SHOWN], "Greys", 0),
        (content, f"number {column} of each slot", shown[..., column], "PuOr", -1),
        (reading, "read head", heads[:, 0, :_SLOTS_SHOWN], "Greys", 0),
    )
    for axes, title, values, colours, least in panels:
        figure.colorbar(axes.imshow(values.T, colours, aspect="auto", vmin=least, vmax=1), pad=0.01, aspect=8)
        axes.set_title(title, loc="left", fontsize="medium")
        axes.set_ylabel("slot")
    reading.set_xlabel("tick")
    return figure
