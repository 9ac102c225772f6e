"""What is doubtful about a set of episodes. `robot-review` shows it, and training says it before it starts."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from firmware_bridge.errors import InputError
from runtime.control.actuator import ACTIONS, FINISH, PAUSE
from runtime.episodes import reader, replay
from runtime.episodes.reader import Episode
from runtime.episodes.route import Features, Route, listed, outline
from runtime.vision.calibration import Calibration

_CLEAR_MAJORITY = 0.7
_MISHAPS = ("bumper", "cliff", "wheel_drop", "overcurrent")


@dataclass
class Entry:
    episode: Episode
    features: Features  # of the ticks that have any
    actions: list[int]
    taught: list[bool]  # whether the gamepad commanded something
    route: Route
    flags: list[str] = field(default_factory=list)
    trains: bool = True

    @property
    def finished(self) -> bool:
        return FINISH in self.actions

    @property
    def is_demonstration(self) -> bool:
        return self.episode.header.kind == "demonstration"

    def reject(self, flag: str) -> None:
        self.flags.append(f"{flag} (not trained on)")
        self.trains = False


@dataclass
class Audit:
    entries: list[Entry]
    unreadable: list[str]
    warnings: list[str]  # about the set as a whole

    def findings(self) -> list[str]:
        flags = [f"{entry.episode.path}: {flag}" for entry in self.entries for flag in entry.flags]
        return self.unreadable + flags + self.warnings


def audit(paths: Iterable[Path], calibration: Calibration | None = None) -> Audit:
    """With a calibration, features are worked out again from the frames."""
    entries, unreadable = [], []
    for path in paths:
        try:
            episode = reader.read(path, steps=False, internals=False)
            entries.append(_examine(replay.reobserve(episode, calibration) if calibration else episode))
        except InputError as error:
            unreadable.append(str(error))
    _reject_other_signs([entry for entry in entries if entry.trains])
    complete = [entry for entry in entries if entry.trains and entry.is_demonstration and entry.finished]
    return Audit(entries, unreadable, _contradictions(complete) + _one_sidedness([e for e in complete if e.trains]))


def _examine(episode: Episode) -> Entry:
    header, outcome = episode.header, episode.outcome
    ticks = [tick for tick in episode.ticks if tick.features]
    features = np.array([tick.features for tick in ticks], np.float32).reshape(-1, len(header.signs.features))
    actions = [tick.action for tick in ticks]
    taught = [tick.driver == "pad" and tick.action != PAUSE for tick in ticks]
    entry = Entry(episode, features, actions, taught, outline(features, actions, header.signs), trains=any(taught))
    if not episode.whole:
        entry.flags.append(f"the file was cut; {len(episode.ticks)} ticks were recovered")
    if episode.closing and episode.closing.lost:
        entry.flags.append(episode.closing.lost)
    if not entry.trains:
        if entry.is_demonstration:
            entry.reject("nothing was commanded")
    elif header.dry_run or header.actions != ACTIONS:
        entry.reject("a dry run" if header.dry_run else "its actions are not the gamepad's")
    elif episode.lacks_ticks:
        entry.reject("some ticks are missing")
    elif outcome and outcome.fault in _MISHAPS and ticks[-1].driver == "pad":
        entry.reject(f"the gamepad drove it into a {outcome.fault.replace('_', ' ')} stop")
    elif entry.is_demonstration:
        if not entry.finished:
            entry.flags.append("finish was never pressed")
        if not features[:, 1 + header.signs.names.index(header.signs.marker)].any():
            entry.flags.append("the marker was never seen")
    return entry


def _reject_other_signs(entries: list[Entry]) -> None:
    kinds = Counter(entry.episode.header.signs for entry in entries)
    for entry in entries:
        if (signs := entry.episode.header.signs) != kinds.most_common(1)[0][0]:
            entry.reject(f"its signs ({', '.join(signs.names)}) are not the others'; train with --calibration")


def _contradictions(entries: list[Entry]) -> list[str]:
    """The same cues must lead to the same turns. A few exceptions are slips; many mean that a cue is being missed."""
    by_cues = defaultdict(list)
    for entry in entries:
        by_cues[entry.route.cues].append(entry)
    warnings = []
    for cues, group in by_cues.items():
        routes = Counter(entry.route for entry in group)
        usual, count = routes.most_common(1)[0]
        if len(routes) > 1:
            ways = " and by ".join(f"{listed(route.turns, 'turn')} ({n}×)" for route, n in routes.most_common())
            clear = count >= _CLEAR_MAJORITY * len(group)
            remedy = (
                "the exceptions are left out" if clear else "set the wrong ones aside, or the policy will be in doubt"
            )
            warnings.append(f"{listed(cues, 'cue')} is followed by {ways}: {remedy}")
            for entry in group:
                if not clear:
                    entry.flags.append("others with the same cues take other turns")
                elif entry.route != usual:
                    entry.reject(f"{entry.route}, where {count} others have {usual}")
        elif not cues and len(by_cues) > 1 and len(group) < 0.15 * len(entries):
            for entry in group:
                entry.reject("no cue was seen, unlike in the others")
    return warnings


def _one_sidedness(entries: list[Entry]) -> list[str]:
    turns = {entry.route.turns for entry in entries}
    if len(turns) == 1 and (only := turns.pop()):
        return [
            f"all demonstrations turn {', then '.join(only)}: record the other cases too, or nothing else is learned"
        ]
    return []
