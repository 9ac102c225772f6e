"""What the learning benchmarks share: tuning a baseline, and learning curves."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product

import numpy as np
from matplotlib.figure import Figure
from msgspec import Struct, structs

from trainer.bench.runner import Row, Runner
from trainer.fit import History
from trainer.settings import Settings

_TUNING_SEED = 1000  # never reported on
_RATES, _SIZES = (0.003, 0.01), (32, 96)


class Learned(Struct):
    history: History
    seconds: float  # of processor time, for the demonstrations, training and validation
    found: dict[str, float]

    @property
    def updates_to_pass(self) -> int | None:
        return next((count for count, scores in self.history.items() if any(s.passed for s in scores)), None)


def tune(runner: Runner, learn: Callable[..., Learned], baselines: Mapping[str, Settings]) -> dict[str, Settings]:
    """Each baseline with the learning rate and size that validate best. `learn` takes the settings."""
    grid = {
        (name, rate, size): structs.replace(settings, learning_rate=rate, hidden=size, seed=_TUNING_SEED)
        for (name, settings), rate, size in product(baselines.items(), _RATES, _SIZES)
    }
    tried = runner.run({key: partial(learn, settings) for key, settings in grid.items()}, "tuning")

    def loss(key: tuple[str, float, int]) -> float:
        return min(score.loss for score in [*tried[key].history.values()][-1])

    return {name: grid[min((key for key in grid if key[0] == name), key=loss)] for name in baselines}


def compare(runner: Runner, learn: Callable[..., Learned], models: Mapping[str, Settings]) -> tuple[list[Row], Figure]:
    """A row for each model, with a figure for each seed, and the learning curves."""
    jobs = {
        (name, seed): partial(learn, structs.replace(settings, seed=seed))
        for name, settings in models.items()
        for seed in runner.seeds
    }
    learned = runner.run(jobs, "training")
    runs = {name: [learned[name, seed] for seed in runner.seeds] for name in models}
    rows = [
        {
            "model": name,
            "hidden": settings.hidden,
            "rate": settings.learning_rate,
            "members": settings.members,
            "updates to pass": [run.updates_to_pass for run in runs[name]],
            "seconds": [round(run.seconds) for run in runs[name]],
            **{key: [run.found.get(key) for run in runs[name]] for run in runs[name] for key in run.found},
        }
        for name, settings in models.items()
    ]
    return rows, _curves(runs)


def _curves(runs: Mapping[str, Sequence[Learned]]) -> Figure:
    figure = Figure((7, 3.4), layout="constrained")
    axes = figure.subplots()
    for index, (name, seeds) in enumerate(runs.items()):
        counts = sorted({count for run in seeds for count in run.history})
        curves = []
        for run in seeds:
            best = [100 * max(score.success or 0 for score in scores) for scores in run.history.values()]
            axes.plot(list(run.history), best, color=f"C{index}", alpha=0.25, linewidth=0.8)
            curves.append(np.interp(counts, list(run.history), best))
        axes.plot(counts, list(map(statistics.median, zip(*curves, strict=True))), color=f"C{index}", label=name)
    axes.set(xlabel="updates of each member", ylabel="best member's validation success, %", ylim=(-3, 103))
    figure.legend(loc="outside right center", fontsize="small")
    return figure
