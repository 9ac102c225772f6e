"""One episode as the report's script wants it: a column for each quantity, and frames and memory at chosen ticks."""

import base64
import bisect
import math
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from runtime.control import status
from runtime.control.gate import STILL, State, Velocity
from runtime.episodes import messages, reader
from runtime.episodes.audit import Entry
from runtime.episodes.reader import Episode
from runtime.episodes.records import Header, Step, Tick
from runtime.episodes.route import rotations
from runtime.vision import photos

_FRAME_WIDTH_PX, _FRAME_QUALITY = 320, 60
_MOST_EVENTS = 200
_GATE_EVENTS = {State.HOLDING.value: "the gate holds", State.ASKING.value: "the gate waits for the gamepad"}

Event = tuple[int, str]  # a tick's place in the episode, and what happened


def timeline(entry: Entry, most_frames: int, most_memories: int) -> dict[str, Any]:
    episode = entry.episode
    header, ticks, outcome = episode.header, episode.ticks, episode.outcome
    events = sorted(_events(entry))
    notable = [place for place, _ in events]
    details = _Details(episode, _choose(len(ticks), notable, most_frames), _choose(len(ticks), notable, most_memories))
    blank_features, blank_odds = [math.nan] * len(header.signs.features), [math.nan] * len(header.actions)
    return {
        "notes": [*status.shortfalls(outcome), outcome.traceback] if outcome else [],
        "date": header.date,
        "seed": header.seed,
        "marker": header.signs.marker,
        "signs": [{"name": name, "hue": _hue(header, name)} for name in header.signs.names],
        "actionNames": [action.name for action in header.actions],
        "memoryShape": header.memory_shape,
        "index": [tick.index for tick in ticks],
        "time": _rounded([tick.time_s - episode.go_s for tick in ticks]),
        "pose": _rounded(np.transpose([tick.pose[:3] for tick in ticks])) or [[], [], []],
        "features": _rounded(np.transpose([tick.features or blank_features for tick in ticks])),
        "probabilities": _rounded(np.transpose([tick.probabilities or blank_odds for tick in ticks])),
        "variance": _rounded([tick.variance if tick.probabilities else math.nan for tick in ticks]),
        "action": [tick.action for tick in ticks],
        "driver": [tick.driver for tick in ticks],
        "asked": _rounded([(tick.speed_m_s, tick.turn_rad_s) for tick in ticks]),
        "sent": _rounded(details.sent),
        "gate": details.states,
        "frames": details.frames,
        "memories": details.memories,
        "events": _with_ending(sorted(events + details.events), episode),
    }


def _hue(header: Header, name: str) -> float:
    colour = header.calibration.signs[name]
    return (colour.hue[0] + colour.hue_span / 2) % 360


def _rounded(values: ArrayLike) -> Any:
    """Nested lists, with None for what JSON cannot say."""
    array = np.asarray(values, float).round(3)
    return np.where(np.isfinite(array), array, np.array(None)).tolist()


def _events(entry: Entry) -> Iterable[Event]:
    header, ticks = entry.episode.header, entry.episode.ticks
    places = [place for place, tick in enumerate(ticks) if tick.features]
    changes = np.diff(entry.features[:, 1 : 1 + len(header.signs.names)], axis=0, prepend=0)
    for row, column in np.argwhere(changes).tolist():
        yield places[row], f"{header.signs.names[column]} {'seen' if changes[row, column] > 0 else 'out of view'}"
    for rotation in rotations(entry.features, entry.actions):
        if rotation.is_turn:
            yield places[rotation.start], f"turns {header.actions[rotation.action].name}"
    for place, (before, tick) in enumerate(pairwise(ticks), 1):
        if header.in_doubt(tick) and not header.in_doubt(before):
            yield place, "the policy is in doubt"
        if header.policy and tick.driver != before.driver and "pad" in (tick.driver, before.driver):
            yield place, f"the {'gamepad' if tick.driver == 'pad' else 'policy'} takes over"


def _with_ending(events: list[Event], episode: Episode) -> list[Event]:
    """Of very many events, the last are kept: they lead up to the ending."""
    ending = episode.outcome.outcome if episode.outcome else "the file is cut"
    return events[-_MOST_EVENTS:] + [(len(episode.ticks) - 1, ending)] * bool(episode.ticks)


def _choose(count: int, notable: list[int], most: int) -> set[int]:
    """Up to `most` places: the last and other notable ones, then others evenly spread."""
    if count <= most:
        return set(range(count))
    chosen = {count - 1, *notable[::-1][: most // 2]}
    return chosen | set(np.linspace(0, count - 1, most - len(chosen), dtype=int).tolist())


class _Details:
    """What the audit left on disk, gathered in one more pass over the file."""

    def __init__(self, episode: Episode, framed: set[int], remembered: set[int]) -> None:
        self.frames: list[dict[str, Any]] = []
        self.memories: list[dict[str, Any]] = []
        self.events: list[Event] = []
        self.states = [""] * len(episode.ticks)
        self.sent: list[Velocity] = [STILL] * len(episode.ticks)
        self._episode = episode
        self._times_s = [tick.time_s for tick in episode.ticks]
        self._state = ""
        places = {tick.index: place for place, tick in enumerate(episode.ticks)}
        # A frame is logged with the first tick that used it.
        frames_s = [tick.frame_s for tick in episode.ticks]
        framed = {bisect.bisect_left(frames_s, frames_s[place]) for place in framed}
        for record in reader.scan(episode.path):
            place = places.get(record.tick, -1)
            if record.topic == messages.STEP:
                self._add_step(record.value())
            elif record.topic == messages.IMAGE and place in framed:
                self._add_frame(place, record.value())
            elif record.topic == messages.TICK and place in remembered and episode.header.policy:
                self._add_memory(place, record.value())

    def _add_step(self, step: Step) -> None:
        """A tick shows the last step before the next tick, but driving on does not hide a hold."""
        place = bisect.bisect(self._times_s, step.inputs.now_s) - 1
        if place >= 0 and not (step.state == State.DRIVING and self.states[place] in _GATE_EVENTS):
            self.states[place], self.sent[place] = step.state, (step.speed_m_s, step.turn_rad_s)
            if step.state != self._state and step.state in _GATE_EVENTS:
                self.events.append((place, _GATE_EVENTS[step.state]))
        self._state = step.state

    def _add_frame(self, place: int, jpeg: bytes) -> None:
        image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_REDUCED_COLOR_2)  # twice as quick
        if image is None:
            return
        height, width = (2 * side for side in image.shape[:2])
        size = _FRAME_WIDTH_PX, max(1, height * _FRAME_WIDTH_PX // width)
        small = photos.encode(cv2.resize(image, size, interpolation=cv2.INTER_AREA), quality=_FRAME_QUALITY)
        marker = self._episode.header.signs.marker
        boxes = [
            {
                "label": sighting.describe(marker),
                "marker": sighting.name == marker,
                "box": _rounded(np.divide(sighting.box, (width, height) * 2)),
            }
            for sighting in self._episode.ticks[place].sightings
        ]
        self.frames.append({"at": place, "jpeg": base64.b64encode(small).decode(), "boxes": boxes})

    def _add_memory(self, place: int, tick: Tick) -> None:
        if not tick.samples:
            return
        count = len(tick.probabilities)
        votes = np.bincount(np.reshape(tick.samples, (-1, count)).argmax(1), minlength=count)
        memory = np.nan_to_num(np.array(tick.memory), posinf=0, neginf=0)
        scale = float(abs(memory).max(initial=1.0))  # or a blank memory's rounding would look like content
        cells = base64.b64encode(np.round(memory / scale * 127).astype(np.int8).tobytes()).decode()
        self.memories.append({"at": place, "votes": votes.tolist(), "scale": round(scale, 3), "cells": cells})
