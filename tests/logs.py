"""Episodes made by the real session, gamepad and writer on a simulated clock, with a scripted user."""

import os
from contextlib import closing
from functools import cached_property

import pytest
from support import SHIPPED

from runtime import Policy
from runtime.control.console import Console
from runtime.control.gate import Limits, State
from runtime.control.pad import Gamepad
from runtime.control.session import Session
from runtime.episodes import writer
from runtime.episodes.writer import EpisodeWriter
from runtime.vision import photos
from runtime.vision.calibration import BUILT_IN
from runtime.vision.camera import Frame
from sims.lockstep import Lockstep
from sims.people.controls import VirtualPad
from sims.people.person import Person
from sims.stage import Stage
from sims.tmaze.choices import Layout


def record(folder, role, count=1, policy=None, layout=None, seed=0, wrong_turn=None, calibration=BUILT_IN, **options):
    """Demonstrations, or trials of a policy. Returns their paths."""
    stage = Stage(layout or Layout(), seed)
    limits = Limits(countdown_s=0.0, help_s=1.0, time_s=options.pop("time_s", 60.0))
    with pytest.MonkeyPatch.context() as patch, closing(Console()) as console:
        patch.setattr(writer, "_MOST_WAITING_FRAMES", 10_000)  # This clock outruns any disk.
        patch.setattr(console, "keys", list)
        with closing(Gamepad()) as pad:
            Person(stage, role, VirtualPad().show, wrong_turn)
            robot = Lockstep(stage).robot(calibration, pad)
            session = Session(robot, console, calibration, limits, folder, policy, **options)
            return [result.log for result in session.run_trials(count)] if policy else session.record(count)


class Library:
    def __init__(self, folder):
        self._folder = folder

    def _trial(self, role, layout, seed):
        return record(self._folder, role, 1, Policy.load(SHIPPED, seed), layout, seed)[0]

    @cached_property
    def right(self):
        """A trial that sees blue and turns right."""
        return self._trial("judge", Layout(cue="blue"), 1)

    @cached_property
    def wrong(self):
        """A trial in a maze where green means right."""
        return self._trial("judge", Layout(cue="green", colours=("red", "blue", "green")), 1)

    @cached_property
    def doubt(self):
        return self._trial("judge", Layout("no-cue"), 1)

    @cached_property
    def takeover(self):
        return self._trial("supervisor", Layout("no-cue"), 1)

    @cached_property
    def demonstrations(self):
        """Blue then right, green then left, and blue then left by mistake."""
        return record(self._folder, "demonstrator", 3, seed=1, wrong_turn=3)


def rewrite(episode, path, frames=True):
    """Save an episode that a test has changed."""
    jpegs = dict(episode.frames()) if frames else {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(writer, "_MOST_WAITING_FRAMES", len(jpegs))
        log = EpisodeWriter(path, episode.header, episode.policy)
    for tick in episode.ticks:
        log.on_tick(tick, Frame(tick.frame_s, photos.decode(jpegs[tick.index]) if tick.index in jpegs else None))
    for step in episode.steps:
        log.on_step(step.inputs, State(step.state), (step.speed_m_s, step.turn_rad_s))
    if episode.outcome:
        log.on_outcome(episode.outcome)
    log.close(episode.verdict)
    return path


def gather(folder, *paths):
    """A new folder with these episodes, numbered from 1."""
    folder.mkdir(parents=True, exist_ok=True)
    links = [folder / f"episode-{number:04d}.mcap" for number in range(1, len(paths) + 1)]
    for link, path in zip(links, paths, strict=True):
        os.link(path, link)
    return links
