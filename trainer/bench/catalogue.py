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
}
