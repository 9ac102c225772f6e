"""The benchmarks, by name. Kept apart so that `--help` loads no PyTorch."""

# Each is the function of that name in this module of `trainer.bench`.
BENCHMARKS = {
    "tmaze": ("tmaze", "success and doubt in the T-maze, after training on scripted demonstrations"),
    "scores": ("tmaze", "our doubt score beside the thesis's"),
    "faults": ("faults", "the time from each fault to a stop, with the processor idle and busy"),
    "demos": ("teaching", "success after 4, 10, 20 and 40 recordings made with the gamepad"),
    "demos-doubt": ("teaching", "doubt after 20 recordings"),
    "own-task": ("teaching", "tasks that only the recordings define"),
    "takeover": ("teaching", "a poor policy before and after one round of takeovers"),
    "train-speed": ("speed", "the cost of training, beside the dnc package"),
    "copy": ("copying", "the copy task, with each controller and an LSTM"),
    "tmaze-radar": ("worlds", "the T-maze with a radar, beside tuned baselines"),
    "grid": ("worlds", "the street grid, likewise"),
    "grid-memory": ("worlds", "grid memorisation, likewise"),
    "minigrid-memory": ("worlds", "MiniGrid's Memory environment, likewise"),
    "memory": ("worlds", "a picture of the shipped grid-memory policy's memory at work"),
}
