"""The sign detector: patches are found in a small copy of the picture, then measured and judged at full size."""

import colorsys
import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike
from msgspec import Struct

from runtime.vision.calibration import Calibration, Colour

_SEARCH_PIXELS = 160 * 120
_MOST_CANDIDATES = 6
# Area over the longest side squared. A square has 1, a bent arrow 0.25, a door frame or a carpet's stripe under 0.1.
_LEAST_BULK = 0.12
# Single pixels are noisy, so they may stray this far from the range that a patch's average must meet.
_HUE_SLACK, _SATURATION_SLACK, _VALUE_SLACK = 8, 30, 0.7

Box = tuple[int, int, int, int]


class Sighting(Struct, frozen=True):
    name: str
    box: Box  # left, top, width and height in pixels
    bearing_rad: float  # positive to the left
    distance_m: float  # along the camera's axis, if the sign is as tall as the marker

    def describe(self, marker: str) -> str:
        return f"{self.name} at {self.distance_m:.2f} m" if self.name == marker else self.name


def describe(sightings: list[Sighting], marker: str) -> str:
    return ", ".join(sighting.describe(marker) for sighting in sightings) or "no sign"


class Patch(NamedTuple):
    box: Box
    area: int
    colour: tuple[float, float, float]  # the average hue, saturation and value


class Search:
    """One BGR picture, ready to be searched for any colour."""

    def __init__(self, image: MatLike) -> None:
        height, width = image.shape[:2]
        self.image = image
        self.pixels: int = height * width
        self._step = step = max(1, round(math.sqrt(self.pixels / _SEARCH_PIXELS)))
        small = cv2.resize(image, (max(1, width // step), max(1, height // step)))
        self._small = cv2.cvtColor(small, cv2.COLOR_BGR2HSV)

    def patches(self, colour: Colour) -> Iterator[Patch]:
        """The patches that could be a sign of this colour, largest first."""
        step, ranges = self._step, _pixel_ranges(colour)
        least = colour.min_area_percent / 100 * self.pixels
        for x, y, w, h in _candidates(_mask(self._small, ranges), least / step**2):
            left, top = max(0, (x - 2) * step), max(0, (y - 2) * step)
            patch = _measure(self.image[top : (y + h + 3) * step, left : (x + w + 3) * step], ranges, left, top)
            if (
                patch
                and patch.area >= max(least, _LEAST_BULK * max(patch.box[2:]) ** 2)
                and colour.holds(*patch.colour)
            ):
                yield patch


class Detector:
    def __init__(self, calibration: Calibration) -> None:
        self._calibration = calibration

    def __call__(self, image: MatLike) -> list[Sighting]:
        """The largest patch of each sign in a BGR picture."""
        width = image.shape[1]
        focal_px = self._calibration.camera.focal_length * width
        sightings = []
        for name, patch in self.patches(image).items():
            left, _, across, tall = patch.box
            bearing = math.atan2((width - across) / 2 - left, focal_px)
            # Height, because the width is clipped and foreshortened just where the distance matters.
            sightings.append(Sighting(name, patch.box, bearing, focal_px * self._calibration.marker.height_m / tall))
        return sightings

    def patches(self, image: MatLike) -> dict[str, Patch]:
        search = Search(image)
        signs = self._calibration.signs.items()
        return {name: patch for name, colour in signs if (patch := next(search.patches(colour), None))}


_Ranges = list[tuple[MatLike, MatLike]]


@lru_cache(maxsize=256)
def _pixel_ranges(colour: Colour) -> _Ranges:
    """Bounds for `cv2.inRange`: two pairs when the hue runs through 360. OpenCV counts hue in steps of 2°."""
    low = (colour.hue[0] - _HUE_SLACK) % 360 / 2
    high = low + colour.hue_span / 2 + _HUE_SLACK
    floor = max(colour.saturation[0] - _SATURATION_SLACK, colour.saturation[0] / 2), colour.value[0] * _VALUE_SLACK
    # No ceiling: something more vivid than the sign must form one patch, which its average then rules out.
    spans = [(low, high)] + ([(0, high - 180)] if high >= 180 else [])
    return [(np.array((a, *floor), np.uint8), np.array((min(b, 180), 255, 255), np.uint8)) for a, b in spans]


def _mask(hsv: MatLike, ranges: _Ranges) -> MatLike:
    mask = cv2.inRange(hsv, *ranges[0])
    return cv2.bitwise_or(mask, cv2.inRange(hsv, *ranges[1])) if len(ranges) > 1 else mask


def _candidates(mask: MatLike, least_area: float) -> list[Box]:
    if not cv2.countNonZero(mask):
        return []
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes = [(x, y, w, h) for x, y, w, h in map(cv2.boundingRect, contours) if w * h >= least_area / 2]
    return sorted(boxes, key=lambda box: -box[2] * box[3])[:_MOST_CANDIDATES]


def _measure(crop: MatLike, ranges: _Ranges, left: int, top: int) -> Patch | None:
    mask = cv2.medianBlur(_mask(cv2.cvtColor(crop, cv2.COLOR_BGR2HSV), ranges), 3)
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return None
    x, y, w, h = cv2.boundingRect(max(contours, key=cv2.contourArea))
    mask, crop = mask[y : y + h, x : x + w], crop[y : y + h, x : x + w]
    # The rim is mixed with the wall's colour, which matters for a distant sign.
    core = cv2.erode(mask, np.ones((3, 3), np.uint8), borderValue=(0,))
    blue, green, red, _ = cv2.mean(crop, core)
    hue, saturation, value = colorsys.rgb_to_hsv(red, green, blue)
    return Patch((left + x, top + y, w, h), cv2.countNonZero(mask), (hue * 360, saturation * 255, value))


def annotate(image: MatLike, sightings: list[Sighting], marker: str) -> MatLike:
    """A copy of the picture with each sighting boxed and named."""
    picture = image.copy()
    scale = max(0.45, picture.shape[1] / 1000)
    for sighting in sightings:
        x, y, w, h = sighting.box
        label = sighting.describe(marker)
        (across, tall), _ = cv2.getTextSize(label, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
        left, base = max(0, min(x - 3, picture.shape[1] - across - 4)), max(tall + 4, y - 4)
        cv2.rectangle(picture, (x - 3, y - 3), (x + w + 2, y + h + 2), (0, 230, 255), 2)
        cv2.rectangle(picture, (left, base - tall - 4), (left + across + 4, base), (0, 230, 255), cv2.FILLED)
        cv2.putText(picture, label, (left + 2, base - 3), cv2.FONT_HERSHEY_SIMPLEX, scale, (0, 0, 0), 1, cv2.LINE_AA)
    return picture
