"""One picture of a run: the map, the camera with its detections, the memory, and the samples against the threshold."""

from functools import cache

import cv2
import numpy as np
import pygame
from cv2.typing import MatLike
from pygame import Rect, Surface

from runtime.control.telemetry import Report
from runtime.episodes.records import Header, Tick
from runtime.vision.detector import annotate
from sims.draw import top_view
from sims.draw.top_view import ACCENT, BACKGROUND, FLOOR, INK
from sims.stage import Stage

SIZE = (1120, 480)
_MAP, _CAMERA = Rect(8, 40, 310, 390), Rect(326, 55, 480, 360)
_MEMORY, _SAMPLES, _DOUBT = Rect(826, 55, 280, 112), Rect(826, 208, 280, 120), Rect(826, 395, 280, 20)
_ALARM, _CALM = (240, 84, 72), (96, 200, 132)
_BINS = 11


@cache
def _font() -> pygame.font.Font:
    return pygame.font.Font(None, 22)


def _text(surface: Surface, text: str, colour: tuple[int, int, int] = INK, **anchor: tuple[int, int]) -> None:
    image = _font().render(text, True, colour)
    surface.blit(image, image.get_rect(**anchor))


def _panel(surface: Surface, area: Rect, title: str) -> None:
    _text(surface, title, bottomleft=(area.left, area.top - 4))
    surface.fill(FLOOR, area)


def draw(surface: Surface, stage: Stage, picture: MatLike, report: Report | None, legend: str) -> None:
    surface.fill(BACKGROUND)
    top_view.draw(surface.subsurface(_MAP), stage.maze.scene, [*stage.path, stage.body.pose])
    tick = report.tick if report else None
    headline = report.state.value if report else "waiting for the command"
    for area, title in ((_CAMERA, "Camera"), (_MEMORY, "Memory: a column a slot"), (_SAMPLES, "Samples' turn rates")):
        _panel(surface, area, title)
    if report and tick:
        picture = annotate(picture, tick.sightings, report.header.signs.marker)
        action = tick.action_name(report.header.actions)
        headline += f"   |   tick {tick.index}   |   {tick.driver}: {action}"
        if tick.samples:
            _memory(surface, tick, report.header)
            _samples(surface, tick, report.header)
            _doubt(surface, tick.variance, report.header.limits.variance or 1.0)
    small = cv2.resize(picture, _CAMERA.size)
    surface.blit(pygame.image.frombuffer(small.tobytes(), _CAMERA.size, "BGR"), _CAMERA)
    _text(surface, headline, ACCENT, topleft=(14, 12))
    _text(surface, legend, midbottom=(SIZE[0] // 2, SIZE[1] - 12))


def _memory(surface: Surface, tick: Tick, header: Header) -> None:
    if tick.memory:
        values = np.tanh(np.reshape(tick.memory, header.memory_shape))[..., None]
        colours = FLOOR + abs(values) * (np.where(values > 0, ACCENT, (80, 170, 255)) - FLOOR)
        surface.blit(
            pygame.transform.scale(pygame.surfarray.make_surface(colours.astype(np.uint8)), _MEMORY.size), _MEMORY
        )


def _samples(surface: Surface, tick: Tick, header: Header) -> None:
    """A histogram of the samples' mean turn rates."""
    rates = np.array([action.turn_rad_s for action in header.actions])
    samples = np.reshape(tick.samples, (-1, len(rates)))
    places = -rates / (abs(rates).max() or 1)  # left on the left
    counts, _ = np.histogram(samples @ places, _BINS, (-1.0001, 1.0001))
    width = _SAMPLES.width / _BINS
    for index, count in enumerate(counts):
        height = round(count / len(samples) * (_SAMPLES.height - 4))
        surface.fill(ACCENT, Rect(_SAMPLES.left + index * width + 1, _SAMPLES.bottom - height, width - 2, height))

    def across(place: float) -> float:
        return _SAMPLES.centerx + min(max(place, -1), 1) * (_SAMPLES.width - width) / 2

    # The predicted spread, between the two lines that it must not pass.
    mean = float(np.dot(tick.probabilities, places))
    spread, allowed = max(0.0, tick.variance) ** 0.5, (header.limits.variance or 1.0) ** 0.5
    level = _SAMPLES.top + 20
    pygame.draw.line(surface, INK, (across(mean - spread) - 2, level), (across(mean + spread) + 2, level), 5)
    for side in (-1, 1):
        if abs(mean + side * allowed) <= 1:
            x = across(mean + side * allowed)
            pygame.draw.line(surface, _ALARM, (x, _SAMPLES.top), (x, _SAMPLES.bottom - 1), 2)
    below = _SAMPLES.bottom + 4
    left, straight, right = (float(np.dot(tick.probabilities, np.sign(places) == way)) for way in (-1, 0, 1))
    _text(surface, f"left {left:.0%}", topleft=(_SAMPLES.left, below))
    _text(surface, f"none {straight:.0%}", midtop=(_SAMPLES.centerx, below))
    _text(surface, f"right {right:.0%}", topright=(_SAMPLES.right, below))


def _doubt(surface: Surface, variance: float, threshold: float) -> None:
    _panel(surface, _DOUBT, f"Variance {abs(variance):.2f}, threshold {threshold:.2f}")
    scale = _DOUBT.width / min(2 * threshold, max(1.0, threshold))
    filled = Rect(_DOUBT.topleft, (min(_DOUBT.width, variance * scale), _DOUBT.height))
    surface.fill(_ALARM if variance > threshold else _CALM, filled)
    x = _DOUBT.left + threshold * scale
    pygame.draw.line(surface, INK, (x, _DOUBT.top - 2), (x, _DOUBT.bottom + 2), 2)
