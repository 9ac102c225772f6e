from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from firmware_bridge.errors import InputError
from runtime.cli import common
from trainer.settings import SIMULATED, Settings

_DEFAULT = Settings()


@click.command(cls=common.Command, context_settings={"show_default": True})
@click.argument("task")
@click.option(
    "--demos",
    type=common.PATH,
    multiple=True,
    metavar="DIR",
    help="Train on these recordings and takeovers. May be repeated.",
)
@click.option(
    "--simulated",
    type=click.IntRange(0, 100_000),
    metavar="N",
    help=f"Scripted demonstrations to add.  [default: {SIMULATED}, or 0 with --demos]",
)
@click.option("--calibration", type=common.PATH, help="Work the recordings' features out again from their frames.")
@click.option("--model", type=click.Choice(["ntm"]), default=_DEFAULT.model)
@click.option("--dropout", type=click.Choice(["gaussian", "bernoulli"]), default=_DEFAULT.dropout)
@click.option("--dropout-rate", type=common.Number(0, 0.9, min_open=True), default=_DEFAULT.dropout_rate)
@click.option("--updates", type=click.IntRange(1), default=_DEFAULT.updates)
@common.seed_option
@click.option("--resume", is_flag=True, help="Go on from the checkpoint at --out, with its data and settings.")
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu")
@click.option("--out", type=common.PATH, help="The checkpoint.  [default: checkpoints/TASK.pt]")
@common.json_option
def main(
    task: str,
    demos: tuple[Path, ...],
    simulated: int | None,
    calibration: Path | None,
    resume: bool,
    device: str,
    out: Path | None,
    as_json: bool,
    **choices: Any,
) -> int:
    """Train a policy by behaviour cloning.

    TASK is tmaze, which has a simulator, or with --demos any name for a task of your own.
    Exits 1 if no member of the ensemble passes validation.
    """
    if not demos and not resume and (task != "tmaze" or simulated == 0):
        raise InputError(f"there is nothing to train {task!r} on; give --demos DIR, or use the simulated task tmaze")
    import msgspec

    from runtime.vision.calibration import load
    from trainer import machine
    from trainer.checkpoint import Checkpoint
    from trainer.data.demos import assemble, read_recordings
    from trainer.fit import fit

    say = partial(common.echo, err=True)
    where, out = machine.prepare(device), out or Path("checkpoints", f"{task}.pt")
    if resume:
        checkpoint = Checkpoint.load(out)
        typed = {
            k: v
            for k, v in choices.items()
            if click.get_current_context().get_parameter_source(k) is not ParameterSource.DEFAULT
        }
        checkpoint.carry_on(typed)
        say(f"resuming at update {checkpoint.updates}, with the checkpoint's own data")
    else:
        signs, recorded = (
            read_recordings(list(demos), load(calibration) if calibration else None, say) if demos else (None, [])
        )
        data = assemble(
            signs, recorded, (0 if demos else SIMULATED) if simulated is None else simulated, choices["seed"]
        )
        say(f"{data.recorded} recorded and {data.simulated} scripted demonstrations, {len(data.held_out)} held out")
        checkpoint = Checkpoint.untrained(task, data, Settings(**choices))
    fit(checkpoint, out, where, say)
    passed = sum(score.passed for score in checkpoint.scores)
    document = {
        "checkpoint": out,
        "updates": checkpoint.updates,
        "passed": passed,
        "members": msgspec.to_builtins(checkpoint.scores),
    }
    advice = "export it with robot-export" if passed else "review the demonstrations, or --resume with more --updates"
    common.report(as_json, document, f"{passed} of {len(checkpoint.scores)} members passed. Saved {out}: {advice}.")
    return 0 if passed else common.CHECK_FAILED
