"""A scripted helper for `robot-calibrate`: it reads each prompt, holds up the card named there and presses Enter."""

import contextlib
import dataclasses
import re
import sys
import time
from typing import IO

from firmware_bridge.kobuki.odometry import Pose
from sims.scene import Scene, Segment
from sims.stage import Stage
from sims.tmaze import maze

_PROMPT = re.compile(r"(?:Hold the (.+) card ([\d.]+) m|Take all cards).*press Enter")
_REACH_S = 0.2  # longer than the emulated camera's delay


def hold_cards(stage: Stage, prompts: IO[bytes], keys: IO[bytes]) -> None:
    """Returns when the command closes its standard error, all of which is passed on.

    The helper has the three cards of the stage's layout, and holds up nothing when asked for another.
    """
    both = maze.build(dataclasses.replace(stage.layout, scenario="both-cues"), stage.seed, stage.room)
    for line in (raw.decode(errors="replace") for raw in prompts):
        print(line, end="", file=sys.stderr, flush=True)
        if asked := _PROMPT.search(line):
            x_m = both.start.x_m + float(asked[2] or 0)
            edge = Segment((x_m, -0.1), (x_m, 0.1))
            cards = tuple(dataclasses.replace(card, edge=edge) for card in both.scene.cards if card.name == asked[1])
            stage.maze = dataclasses.replace(both, scene=Scene(both.scene.walls, cards))
            stage.body.place(stage.maze.scene, Pose(both.start.x_m))
            time.sleep(_REACH_S)
            with contextlib.suppress(BrokenPipeError):  # The command may have been interrupted.
                keys.write(b"\n")
                keys.flush()
