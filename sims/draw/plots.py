"""Figures of many trials."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from firmware_bridge.errors import InputError
from runtime import files
from sims.evaluation import Trial
from sims.scene import Scene


def check_name(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg"):
        raise InputError(f"cannot tell a picture format from {path}; end it in .png, .svg, .pdf or .jpg")


def save(figure: Figure, path: Path) -> None:
    data = io.BytesIO()
    figure.savefig(data, format=path.suffix[1:].lower(), dpi=110)
    files.replace(path, data.getvalue())


def picture(pixels: Any, title: str) -> Figure:
    figure = Figure((6, 6.3), layout="constrained")
    axes = figure.subplots()
    axes.imshow(pixels)
    axes.set_title(title)
    axes.set_axis_off()
    return figure


def paths(trials: Sequence[Trial], scene: Scene, threshold: float) -> Figure:
    """Every path over the walls, beside each run's highest variance."""
    figure = Figure((10, 5), layout="constrained")
    top, peaks = figure.subplots(1, 2)
    for (ax, ay), (bx, by) in scene.walls:
        top.plot([-ay, -by], [ax, bx], color="black")
    groups = {
        ("success, left", "tab:green"): [t for t in trials if t.success and t.side > 0],
        ("success, right", "tab:blue"): [t for t in trials if t.success and t.side < 0],
        ("stopped in doubt", "tab:orange"): [t for t in trials if t.doubt_stop],
        ("failed", "tab:red"): [t for t in trials if not t.success and not t.doubt_stop],
    }
    for (name, colour), group in groups.items():
        for trial in group[:500]:
            top.plot([-p.y_m for p in trial.path], [p.x_m for p in trial.path], color=colour, alpha=0.3, linewidth=0.8)
        if group:
            ends = [trial.path[-1] for trial in group]
            top.plot([-p.y_m for p in ends], [p.x_m for p in ends], ".", color=colour, label=f"{name}: {len(group)}")
    top.set(aspect="equal", xlabel="metres right of the centre line", ylabel="metres past the junction's centre")
    top.legend(loc="lower left", fontsize="small")
    peaks.hist([t.peaks.variance for t in trials], bins=50, range=(0, max(1.0, threshold)), color="tab:grey")
    peaks.axvline(threshold, color="tab:red", label="threshold")
    peaks.set(xlabel="highest variance in the run", ylabel="runs")
    peaks.legend()
    return figure
