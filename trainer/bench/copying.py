"""The copy task: the NTM with each controller, and a tuned LSTM."""

import time

import torch
from msgspec import structs

from trainer.bench.learning import Learned, compare, tune
from trainer.bench.runner import Findings, Runner
from trainer.checkpoint import Checkpoint
from trainer.courses.copy import CopyCourse, trial
from trainer.fit import fit
from trainer.settings import RECIPES, Settings

_LENGTHS, _STRINGS = (20, 120), 100
_STRINGS_SEED = 1  # Validation uses 0.


def learn_copy(settings: Settings) -> Learned:
    start_s = time.process_time()
    checkpoint = Checkpoint.untrained("copy", CopyCourse(), settings)
    history = fit(checkpoint, None, torch.device("cpu"), lambda _: None)
    seconds, best = time.process_time() - start_s, checkpoint.network.select([checkpoint.best_member()])
    errors = {length: trial(best, [length] * _STRINGS, _STRINGS_SEED)[1] for length in _LENGTHS}
    return Learned(history, seconds, {f"wrong bits at {n}": float(wrong.mean()) for n, wrong in errors.items()})


def copy(runner: Runner) -> Findings:
    recipe = structs.replace(RECIPES["copy"], updates=runner.count(RECIPES["copy"].updates))
    models = {
        "NTM, feed-forward": recipe,
        "NTM, LSTM": structs.replace(recipe, controller="lstm"),
        "NTM, GRU": structs.replace(recipe, controller="gru"),
    }
    lstm = structs.replace(recipe, model="lstm", members=1, updates=3 * recipe.updates, time_scale=20)
    rows, curves = compare(runner, learn_copy, models | tune(runner, learn_copy, {"LSTM": lstm}))
    return Findings(rows, {"copy": curves})
