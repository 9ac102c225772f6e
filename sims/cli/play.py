from contextlib import closing
from pathlib import Path

import click

from runtime.cli import common
from sims.cli.common import WORLD_SCENARIOS, size_option
from sims.worlds.names import WORLDS


@click.command(cls=common.Command, epilog=f"Tasks: {', '.join(WORLDS)}.\n\n{WORLD_SCENARIOS}")
@click.argument("task", type=click.Choice(WORLDS), metavar="TASK")
@click.argument("folder", type=common.PATH, metavar="DIR")
@click.option("--episodes", type=click.IntRange(1), metavar="N", help="Stop when N more are kept.  [default: at Q]")
@size_option
@click.option("--scenario", default="standard", show_default=True, metavar="NAME", help="One of those below.")
@click.option("--seed", type=common.SEED, help="Of the first episode.  [default: after the highest in DIR]")
@common.json_option
def main(
    task: str, folder: Path, episodes: int | None, size: int | None, scenario: str, seed: int | None, as_json: bool
) -> None:
    """Drive a world from the keyboard, and keep each episode that succeeds in DIR.

    Green means left at the next junction, blue means right. Train on them with: robot-train TASK --demos DIR
    """
    from sims.worlds import plays
    from sims.worlds.catalogue import world
    from sims.worlds.keyboard import Keyboard

    kept: list[Path] = []
    seed = plays.next_seed(folder) if seed is None else seed
    with closing(Keyboard(world(task, size, scenario, "rgb_array"))) as keyboard:
        while not keyboard.quit and len(kept) != episodes:
            common.echo(f"Episode with seed {seed}: drive.", err=True)
            play, seed = keyboard.play(seed), seed + 1
            if play and play.success:
                kept.append(plays.save(play, folder))
                common.echo(f"Kept: {kept[-1]}", err=True)
            elif play:
                common.echo("That one did not succeed, and is not kept.", err=True)
    common.report(as_json, {"kept": kept}, f"Kept {len(kept)} in {folder}.")
