"""The ways to lay out a T-maze, kept apart so that `--help` can list them without loading a simulator."""

from dataclasses import dataclass

from firmware_bridge.errors import InputError
from sims.scene import PALETTE

SCENARIOS = {
    "standard": "start, cue and cue position all vary",
    "cue-varied": "the start is fixed",
    "start-varied": "the cue's position is fixed",
    "no-cue": "there is no cue",
    "both-cues": "both cues are shown",
    "brief-cue": "the cue shows for only 5 cm of travel",
    "no-marker": "the marker is missing",
    "long-corridor": "the corridor is twice as long",
}


@dataclass(frozen=True)
class Layout:
    scenario: str = "standard"
    cue: str | None = None  # a cue's colour, or "left" or "right"; by default it alternates with the seed
    colours: tuple[str, ...] = ("red", "green", "blue")  # the marker, the cue for left, the cue for right

    def __post_init__(self) -> None:
        if self.scenario not in SCENARIOS:
            raise InputError(f"there is no scenario {self.scenario!r}; choose from {', '.join(SCENARIOS)}")
        if len(self.colours) != 3 or len(set(self.colours) & set(PALETTE)) != 3:
            raise InputError(f"colours must be three different ones of {', '.join(PALETTE)}, as MARKER,LEFT,RIGHT")
        if self.cue not in (None, "left", "right", *self.colours[1:]):
            raise InputError(f"there is no cue {self.cue!r}; choose from {', '.join(self.colours[1:])}, left, right")
