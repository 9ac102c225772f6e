"""Learning each sign's range of colour: what the examples show, plus a margin, less what else is in the room."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.errors import InputError
from runtime.setup.examples import Example, find_sign, hue_offset, overlap
from runtime.vision.calibration import Colour
from runtime.vision.detector import Patch

# A margin may be cut for something that lies at least this far into it, and ends this far along the way there.
_LEAST_GAP, _CUT_AT = 0.35, 0.65
_MOST_CUTS = 30
_LEAST_AREA_PERCENT = 0.04
_MOST_AREA_PERCENT = 0.12  # A 0.20 m card fills this much of a 60° view from 5.8 m.


class Lesson(NamedTuple):
    """The example pictures: those of each sign, and those with none."""

    signs: Mapping[str, Sequence[Example]]
    backgrounds: Sequence[Example]
    latitude: float = 1.0  # scales the margins


class Learned(NamedTuple):
    colour: Colour
    samples: list[tuple[Example, Patch]]
    rivals: list[str]  # the other signs that lay within its margins


class _Range:
    """Bounds as (2, 3) arrays: lowest and highest of hue, saturation and value. Hue counts from the first sample's."""

    def __init__(self, samples: Sequence[Patch], latitude: float) -> None:
        self._origin = samples[0].colour[0]
        points = np.array([self._point(sample) for sample in samples])
        self._seen = np.stack([points.min(0), points.max(0)])
        saturation, value = np.median(points[:, 1:], axis=0)
        hue = 5 + min(9, 400 / (saturation * value / 255))  # A cast in the light turns a dull colour's hue further.
        darkest, brightest = self._seen[:, 2]
        # A ceiling short of white keeps out lamps, such as exit signs.
        brighter = min(0.5 * brightest, max(0.6 * (255 - brightest), 20))
        self._full = latitude * np.array([(-hue, -0.15 * saturation, -0.33 * darkest), (hue, 35, brighter)])
        self._margin = self._full.copy()
        self._area_percent = _LEAST_AREA_PERCENT

    @property
    def colour(self) -> Colour:
        low, high = self._seen + self._margin
        hue = math.floor(self._origin + low[0]) % 360, math.ceil(self._origin + high[0]) % 360
        saturation, value = ((max(0, math.floor(low[i])), min(255, math.ceil(high[i]))) for i in (1, 2))
        return Colour(hue, saturation, value, self._area_percent)

    def exclude_colour(self, intruder: Patch) -> bool:
        """Cut the margin that the intruder lies deepest in, unless it is too near the sign's own colour."""
        gaps = self._point(intruder) - self._seen
        side = np.unravel_index((gaps / self._full).argmax(), gaps.shape)
        if gaps[side] / self._full[side] < _LEAST_GAP or _CUT_AT * gaps[side] / self._margin[side] >= 1:
            return False
        self._margin[side] = _CUT_AT * gaps[side]
        return True

    def exclude_speck(self, area_percent: float) -> bool:
        wanted = round(1.5 * area_percent, 2)
        if wanted <= _MOST_AREA_PERCENT:
            self._area_percent = wanted
        return wanted <= _MOST_AREA_PERCENT

    def _point(self, patch: Patch) -> NDArray[np.float64]:
        return np.array((hue_offset(patch.colour[0], self._origin), *patch.colour[1:]))


def learn(lesson: Lesson) -> dict[str, Learned]:
    samples = {name: _samples(name, lesson) for name in lesson.signs}
    learned = {}
    for name, own in samples.items():
        bounds = _Range([patch for _, patch in own], lesson.latitude)
        others = [(other, patch) for other, found in samples.items() if other != name for _, patch in found]
        rivals = [(other, patch) for other, patch in others if bounds.colour.holds(*patch.colour)]
        for _, patch in rivals:
            bounds.exclude_colour(patch)
        for _ in range(_MOST_CUTS):  # Each cut changes the patches that the detector forms, so look again.
            if not _exclude_one(bounds, lesson.backgrounds):
                break
        learned[name] = Learned(bounds.colour, own, [other for other, _ in rivals])
    return learned


def _samples(name: str, lesson: Lesson) -> list[tuple[Example, Patch]]:
    """The sign in each of its pictures that has it, as the detector will measure it."""
    others = [example for other, examples in lesson.signs.items() if other != name for example in examples]
    found = find_sign(lesson.signs[name], [*others, *lesson.backgrounds])
    if not found:
        raise InputError(
            f"no coloured sign stands out in the pictures of {name}; "
            "show it larger and near the middle, and use a strong colour, not black, white or grey"
        )
    rough = _Range([patch for _, patch in found], lesson.latitude).colour
    return [
        (example, next((whole for whole in example.search.patches(rough) if overlap(whole, patch)), patch))
        for example, patch in found
    ]


def _exclude_one(bounds: _Range, backgrounds: Sequence[Example]) -> bool:
    return any(
        bounds.exclude_colour(patch) or bounds.exclude_speck(100 * patch.area / example.search.pixels)
        for example in backgrounds
        for patch in example.search.patches(bounds.colour)
    )
