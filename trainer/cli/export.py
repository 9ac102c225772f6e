from functools import partial
from pathlib import Path

import click

from runtime.cli import common


@click.command(cls=common.Command, context_settings={"show_default": True})
@click.argument("checkpoint", type=common.PATH)
@click.option(
    "--samples", type=click.IntRange(2, 1024), default=32, metavar="N", help="Stochastic passes in each tick."
)
@click.option(
    "--doubt",
    type=click.Choice(["turn", "thesis"]),
    default="turn",
    help="What the gate thresholds: the turn rate's predictive variance, or the thesis's variance across samples.",
)
@click.option("--out", type=common.PATH, help="The policy file.  [default: exported/NAME.onnx, after the checkpoint]")
@common.json_option
def main(checkpoint: Path, samples: int, doubt: str, out: Path | None, as_json: bool) -> int:
    """Turn a checkpoint into one ONNX policy file.

    The file is replaced only by a policy that passes every check. Exits 1 if it does not.
    """
    from firmware_bridge.errors import InputError
    from runtime import files
    from trainer import machine
    from trainer.checkpoint import Checkpoint
    from trainer.courses.course import ExportError
    from trainer.export.build import build

    machine.prepare()
    out = out or Path("exported", f"{checkpoint.stem}.onnx")
    trained = Checkpoint.load(checkpoint)
    if out.resolve() == checkpoint.resolve():
        raise InputError("--out is the checkpoint itself, which would be lost; name an .onnx file")
    try:
        policy, found = build(trained, samples, doubt, partial(common.echo, err=True))
    except ExportError as error:
        common.report(
            as_json, {"policy": None, "reason": str(error)}, f"Not exported, and {out} is untouched: {error}."
        )
        return common.CHECK_FAILED
    files.replace(out, policy.model)
    lines = [f"Wrote {out}: {samples} samples, {found['bytes'] / 1000:.0f} kB."]
    if "agreement" in found:
        judged_on = f"{found['held_out']} held-out" if found["held_out"] else "its own training"
        mixed = policy.spec.training["recorded"] and policy.spec.training["simulated"]
        which = " (a fifth of the recorded and of the scripted ones, where a route has four or more)" * bool(mixed)
        lines.append(f"It follows {found['agreement']:.0%} of {judged_on} demonstrations{which}.")
    lines.append(f"Its threshold is {found['threshold']:.3f}, {found['threshold_method']}.")
    if found["success"] is not None:
        through = " through the camera and the serial bytes" if policy.spec.observer else ""
        lines.append(f"It solves {found['success']:.0%} of {found['episodes']} new episodes{through}.")
    common.report(as_json, {"policy": out} | found, "\n".join(lines))
    return 0
