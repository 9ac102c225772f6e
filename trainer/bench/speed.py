"""The cost of a training update, beside the `dnc` package from PyPI at the same sizes."""

import importlib
import shutil
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from msgspec import structs

from firmware_bridge.errors import InputError
from trainer.bench.runner import Findings, Row, Runner
from trainer.fit import adam, clip_each_member
from trainer.models.network import Network
from trainer.settings import Settings

_FEATURES, _ACTIONS = 6, 4
_ROUNDS = 15
_SIZES = {
    "the default recipe": (Settings(), 60),
    "400 ticks": (Settings(), 400),
    "hidden 128, memory 64×16, batch 32": (Settings(hidden=128, slots=64, width=16, batch=32), 60),
}


def _ours(settings: Settings, ticks: int, compiled: bool = False) -> Callable[[], None]:
    network, random = Network(settings, _FEATURES, (1, 4), _ACTIONS), np.random.RandomState(0)
    network.fit_scales(torch.randn(100, _FEATURES))
    optimiser, features = adam(network), torch.randn(settings.members, _FEATURES, ticks, settings.batch)
    step = network.compiled_step() if compiled else None

    def update() -> None:
        optimiser.zero_grad()
        network.unroll(features, random, step).logits.log_softmax(1)[:, 0].mean().neg().backward()
        clip_each_member(network)
        optimiser.step()

    return update


def _theirs(settings: Settings, ticks: int) -> Callable[[], None]:
    try:
        peer = importlib.import_module("dnc")
    except ModuleNotFoundError as error:
        raise InputError("this benchmark's peer is missing; run: pip install --no-deps dnc==1.1.0") from error
    sizes = {"nr_cells": settings.slots, "cell_size": settings.width, "read_heads": settings.read_heads}
    network = peer.DNC(_FEATURES, settings.hidden, num_hidden_layers=1, **sizes)
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    features = torch.randn(settings.batch, ticks, _FEATURES)

    def update() -> None:
        optimiser.zero_grad()
        network(features)[0].log_softmax(2)[..., 0].mean().neg().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()

    return update


def time_updates(settings: Settings, ticks: int, rounds: int, compiled: bool) -> dict[str, float]:
    """Microseconds for each tick and model. The contestants take turns, so that a busy spell slows all alike."""
    torch.manual_seed(0)
    alone = structs.replace(settings, members=1)
    updates = {"dnc": (_theirs(settings, ticks), 1), "ours": (_ours(settings, ticks), settings.members)}
    updates["one member"] = _ours(alone, ticks), 1
    if compiled:
        updates["compiled"] = _ours(settings, ticks, compiled), settings.members
    times: dict[str, list[float]] = {name: [] for name in updates}
    for _ in range(1 + rounds):
        for name, (update, models) in updates.items():
            start_s = time.process_time()
            update()
            times[name].append(1e6 * (time.process_time() - start_s) / ticks / models)
    return {name: float(np.median(values[1:])) for name, values in times.items()}


def train_speed(runner: Runner) -> Findings:
    compiled = shutil.which("g++") is not None
    jobs = {name: partial(time_updates, *size, runner.count(_ROUNDS), compiled) for name, size in _SIZES.items()}
    rows: list[Row] = []
    for name, times in runner.run(jobs, "timing", alone=True).items():
        ratios = {f"{who}, times faster": times["dnc"] / cost for who, cost in times.items() if who != "dnc"}
        rows.append({"sizes": name} | {f"{who}, µs": cost for who, cost in times.items()} | ratios)
    return Findings(rows)
