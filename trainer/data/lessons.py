"""From a few demonstrations to many training sequences.

Each sequence is one demonstration with everything varied that should not matter: timing, the start, how long a cue
stayed in view, sensor noise. Some are counterfeits, with a cue erased or contradicted and the next turn a coin toss.
Those teach the policy to be in doubt. It all works from features alone, so recordings need no simulator.
"""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from runtime.control.actuator import ACTIONS, FINISH, FORWARD, LEFT, PAUSE, RATE_HZ, RIGHT
from runtime.control.observer import UNSEEN_DISTANCE_M
from runtime.episodes.route import DISTANCE, HEADING, MARKER_DISTANCE, Features, cue_columns, rotations
from runtime.policy.spec import Signs
from trainer.data.batches import Lesson
from trainer.data.demos import Demo

Kind = Literal["genuine", "erased", "doubled"]

_STEP_M = ACTIONS[FORWARD].speed_m_s / RATE_HZ
_COMMITTED_RAD = 0.15  # Past this, the heading shows which way a turn goes.
_PART_OF_THE_TASK = 0.15  # What this share of the demonstrations show is no trouble, and is not counterfeited.


class _Choice(NamedTuple):
    """A turn, and the cue seen on the way to it."""

    approach: slice
    turn: slice
    column: int


class _Source(NamedTuple):
    lesson: Lesson
    actions: NDArray[np.int64]
    choices: list[_Choice]
    first_turn: int | None


class Teacher:
    def __init__(self, signs: Signs, demos: list[Demo], like: list[Demo] | None = None, overrun: int = 7) -> None:
        """What may be varied is judged from `like`, by default the demonstrations themselves."""
        self._overrun = overrun
        self._cues = list(cue_columns(signs).values())
        self._marker = 1 + signs.names.index(signs.marker)
        self._sources = [self._prepare(demo) for demo in demos]
        self._with_choices = [source for source in self._sources if source.choices]
        examples = [self._prepare(demo) for demo in like] if like else self._sources
        starts = [(s.lesson.features, s.first_turn) for s in examples if s.first_turn is not None]
        at_turn = np.array([features[tick] for features, tick in starts]).reshape(-1, len(signs.features))
        # Either the marker or the odometer says when to turn. Only if it is the marker may the corridor be resized.
        self._marker_rules = bool(starts) and (
            at_turn[:, self._marker].mean() > 0.8
            and at_turn[:, MARKER_DISTANCE].std() < max(0.15, at_turn[:, DISTANCE].std())
        )
        cue_counts = np.array([features[:tick, self._cues].any(0).sum() for features, tick in starts])
        self._used_cues = sorted({choice.column for source in examples for choice in source.choices})
        self.counterfeits: list[Kind] = []
        if self._with_choices and (cue_counts == 0).mean() < _PART_OF_THE_TASK:
            self.counterfeits.append("erased")
        if self._with_choices and len(self._used_cues) > 1 and (cue_counts > 1).mean() < _PART_OF_THE_TASK:
            self.counterfeits.append("doubled")

    def plain(self) -> list[Lesson]:
        return [source.lesson for source in self._sources]

    def mixture(self, count: int, rng: np.random.Generator) -> list[Lesson]:
        kinds: list[Kind] = ["genuine", "genuine", "genuine", "genuine", *self.counterfeits]
        return [self.vary(kinds[index % len(kinds)], rng) for index in range(count)]

    def vary(self, kind: Kind, rng: np.random.Generator) -> Lesson:
        sources = self._sources if kind == "genuine" else self._with_choices
        source = sources[rng.integers(len(sources))]
        features, targets = source.lesson.features.copy(), source.lesson.targets.copy()
        keep = self._thin(source, rng)
        for choice in source.choices:
            self._retime_cue(features[:, choice.column], choice.approach, keep, rng)
        forged = None if kind == "genuine" else source.choices[rng.integers(len(source.choices))]
        if forged:
            self._counterfeit(kind, features, targets, forged, keep, rng)
        leanings = source.lesson.leanings.copy()
        for choice in source.choices:
            informed = choice.approach.start + features[choice.approach, self._cues].argmax(0).max()
            way = source.actions[choice.turn.start]
            leanings[informed : choice.turn.start + self._overrun] = (
                0.5 if choice is forged else (way == LEFT, way == RIGHT)
            )
        if self._marker_rules and source.first_turn is not None:
            self._resize_corridor(features, source, rng)
        features[:, HEADING] += rng.normal(0, 0.02) + rng.normal(0, 0.015, len(features))
        # On the straight, a demonstration's own slight heading would give it away, and its timing be memorised.
        straight = (source.actions != LEFT) & (source.actions != RIGHT) & (features[:, DISTANCE] > 0.2)
        features[:, HEADING] += rng.normal(0, 0.06) * straight
        features[:, DISTANCE] *= rng.normal(1, 0.015)
        seen = features[:, self._marker] > 0
        features[seen, MARKER_DISTANCE] *= rng.normal(1, 0.03)
        return Lesson(features[keep], targets[keep], source.lesson.decisive[keep], leanings[keep])

    def _prepare(self, demo: Demo) -> _Source:
        """Label a demonstration, and carry it on a little past each turn's start and past the finish.

        Whoever turned here would also have turned a little farther on. Without those ticks, the one tick on which a
        person acts is outvoted by all the others who were still driving, and a policy that misses it never acts.
        """
        taught = demo.taught.copy()
        starts = np.flatnonzero(demo.actions == FINISH)[:1].tolist()
        for rotation in rotations(demo.features, demo.actions.tolist()):
            if rotation.is_turn:
                starts.append(rotation.start)
            else:
                taught[rotation.start : rotation.end] = False  # It answers a drift that the features do not show.
        moving = np.flatnonzero(demo.actions != PAUSE)
        starts = [t for t in starts if taught[t] and FORWARD in demo.actions[moving[moving < t][-1:]]]
        repeats = np.ones(len(taught), int)
        repeats[starts] += self._overrun
        ticks = np.repeat(np.arange(len(taught)), repeats)
        features, actions, taught = demo.features[ticks], demo.actions[ticks], taught[ticks]
        decisive = np.zeros(len(actions), bool)
        for end in np.cumsum(repeats)[starts]:
            overrun, farther = features[end - self._overrun : end], _STEP_M * np.arange(1, self._overrun + 1)
            overrun[:, DISTANCE] += farther
            overrun[:, MARKER_DISTANCE] -= farther * overrun[:, self._marker]
            decisive[end - 1] = True
        targets = (np.eye(len(ACTIONS))[actions] * taught[:, None]).astype(np.float32)
        turns = [rotation for rotation in rotations(features, actions.tolist()) if rotation.is_turn]
        choices = []
        for since, turn in zip([0, *(t.end for t in turns)], turns, strict=False):
            seen = [column for column in self._cues if features[since : turn.start, column].any()]
            if len(seen) == 1 and taught[turn.start]:
                choices.append(_Choice(slice(since, turn.start), slice(turn.start, turn.end), seen[0]))
        lesson = Lesson(features, targets, decisive, np.zeros((len(actions), 2), np.float32))
        return _Source(lesson, actions, choices, turns[0].start if turns else None)

    def _thin(self, source: _Source, rng: np.random.Generator) -> NDArray[np.bool_]:
        """Drop most ticks where nothing is about to change. It varies the pace, and training gets that much faster."""
        features, targets, decisive, _ = source.lesson
        taught = np.flatnonzero(targets.any(1))
        changes = np.flatnonzero(np.diff(source.actions[taught], prepend=FORWARD))
        keep = rng.random(len(features)) < rng.uniform(0.08, 0.3)
        keep[taught[np.clip(changes[:, None] + np.arange(-7, 6), 0, len(taught) - 1)]] = True
        moving = np.flatnonzero(source.actions != PAUSE)
        keep[source.actions == PAUSE] = False
        keep[moving[0]] = True
        keep[moving[1:]] |= np.diff(features[moving][:, self._cues], axis=0).any(1)
        return keep | decisive

    def _retime_cue(self, flag: Features, approach: slice, keep: NDArray[np.bool_], rng: np.random.Generator) -> None:
        """Show the cue earlier, later, longer or shorter, and sometimes flickering."""
        ticks = np.flatnonzero(keep[approach])[:-3] + approach.start
        if len(ticks) < 2 or rng.random() < 0.2:
            return
        first = 0 if rng.random() < 0.6 else rng.integers(len(ticks))
        shown = ticks[first : rng.integers(first, len(ticks)) + 1]
        flag[approach] = 0
        flag[shown] = rng.random(len(shown)) > rng.choice((0, 0, 0.3))
        flag[shown[0]] = 1

    def _counterfeit(
        self,
        kind: Kind,
        features: Features,
        targets: Features,
        choice: _Choice,
        keep: NDArray[np.bool_],
        rng: np.random.Generator,
    ) -> None:
        span = slice(choice.approach.start, choice.turn.stop)
        if kind == "erased":
            features[span, choice.column] = 0
        else:
            other = rng.choice([column for column in self._used_cues if column != choice.column])
            features[span, other] = features[span, choice.column]
            self._retime_cue(features[:, other], choice.approach, keep, rng)
        heading = features[choice.turn, HEADING]
        open_ticks = targets[choice.turn].any(1) & (abs(heading - heading[0]) < _COMMITTED_RAD)
        targets[choice.turn][open_ticks] = [0.5 * (action in (LEFT, RIGHT)) for action in range(len(ACTIONS))]

    def _resize_corridor(self, features: Features, source: _Source, rng: np.random.Generator) -> None:
        """Start nearer or much farther, and lose sight of the marker now and then."""
        assert source.first_turn is not None
        odometer, corridor = features[:, DISTANCE], features[: source.first_turn]
        reset = np.flatnonzero(odometer[source.first_turn :] == 0)
        before_reset = odometer[: source.first_turn + (reset[0] if len(reset) else len(odometer))]
        # An odometer near zero and a vanishing marker are also what a turn looks like. The heading must tell which.
        stretch = rng.uniform(0.4, 1.6) if rng.random() < 0.8 else 0.0
        before_reset[:] = (before_reset * stretch + rng.choice((0, rng.uniform(0, 4)))).clip(0)
        beyond = corridor[:, MARKER_DISTANCE] - corridor[-1:, MARKER_DISTANCE] - 0.5
        corridor[:, MARKER_DISTANCE] += corridor[:, self._marker] * beyond.clip(0) * rng.uniform(-0.3, 1.5)
        if len(corridor) and rng.random() < 0.3:
            start = rng.choice((0, int(rng.integers(len(corridor)))))
            hidden = corridor[start : rng.integers(start, len(corridor)) + 1]
            hidden[:, self._marker], hidden[:, MARKER_DISTANCE] = 0, UNSEEN_DISTANCE_M
