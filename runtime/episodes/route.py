"""What a driver did, in outline: the cues seen and the turns taken."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from runtime.control.actuator import LEFT, PAUSE, RIGHT
from runtime.control.observer import TURN_RAD
from runtime.policy.spec import Signs

MARKER_DISTANCE, HEADING, DISTANCE = 0, -2, -1  # columns of the features; the seen flags lie between
_MOST_LISTED = 6

Features = NDArray[np.float32]


class Rotation(NamedTuple):
    """Commands to turn one way, with any pauses between them."""

    start: int
    end: int  # one past the last tick
    action: int
    is_turn: bool  # as opposed to a steering correction


class Route(NamedTuple):
    cues: tuple[str, ...]
    turns: tuple[str, ...]

    def __str__(self) -> str:
        return f"{listed(self.cues, 'cue')} → {listed(self.turns, 'turn')}"


def listed(names: tuple[str, ...], noun: str) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + f" and {more} more" * (more > 0) or f"no {noun}"


def cue_columns(signs: Signs) -> dict[str, int]:
    return {name: column for column, name in enumerate(signs.names, 1) if name != signs.marker}


def rotations(features: Features, actions: Sequence[int]) -> list[Rotation]:
    spans: list[list[int]] = []
    previous = PAUSE
    for tick, action in enumerate(actions):
        if action in (LEFT, RIGHT):
            if action != previous:
                spans.append([tick, tick, action])
            spans[-1][1] = tick + 1
        previous = previous if action == PAUSE else action
    heading = features[:, HEADING]
    return [
        Rotation(a, b, way, bool(abs(heading[min(b, len(heading) - 1)] - heading[a]) > TURN_RAD)) for a, b, way in spans
    ]


def outline(features: Features, actions: Sequence[int], signs: Signs) -> Route:
    """A cue that flickers counts once between two turns."""
    turns = [rotation for rotation in rotations(features, actions) if rotation.is_turn]
    cues: list[str] = []
    for start, end in zip([0, *(t.end for t in turns)], [*(t.start for t in turns), len(features)], strict=True):
        seen = {name: np.flatnonzero(features[start:end, column]) for name, column in cue_columns(signs).items()}
        cues += sorted((name for name, ticks in seen.items() if len(ticks)), key=lambda name: seen[name][0])
    return Route(tuple(cues), tuple("left" if turn.action == LEFT else "right" for turn in turns))
