"""A town and its car from above, drawn with pygame."""

import math
from collections.abc import Sequence

import numpy as np
import pygame
from numpy.typing import NDArray

from firmware_bridge.kobuki.odometry import Pose
from sims.draw.top_view import ACCENT, BACKGROUND, FLOOR, INK, pixels
from sims.scene import PALETTE
from sims.streets import car
from sims.streets.town import Leg, Town

_SIZE = 640
_JUNCTION = (110, 52, 56)


def picture(town: Town, path: Sequence[Pose], widest: float) -> NDArray[np.uint8]:
    """The car stands at the path's end. In a town wider than `widest`, the view follows it."""
    pose = path[-1]
    west, east, south, north = town.bounds
    span = max(east - west, north - south) + 2
    middle_x, middle_y = ((west + east) / 2, (south + north) / 2) if span <= widest else pose[:2]
    scale = _SIZE / min(span, widest)
    surface = pygame.Surface((_SIZE, _SIZE))
    surface.fill(BACKGROUND)

    def at(x: float, y: float) -> tuple[float, float]:
        return _SIZE / 2 + (x - middle_x) * scale, _SIZE / 2 - (y - middle_y) * scale

    def pave(colour: tuple[int, ...], street: Leg, start: float, end: float) -> None:
        corners = ((start, -0.5), (end, -0.5), (end, 0.5), (start, 0.5))
        pygame.draw.polygon(surface, colour, [at(*street.point(*corner)) for corner in corners])

    for x in town.columns:
        pave(FLOOR, Leg((x, 0), (0, 1), 0), south - 0.5, north + 0.5)
    for y in town.rows:
        street = Leg((0, y), (1, 0), 0)
        pave(FLOOR, street, west - 0.5, east + 0.5)
        for x in town.columns:
            pave(_JUNCTION, street, x - 0.5, x + 0.5)
    for leg in town.route:
        for paint, start, end in leg.stripes:
            pave(PALETTE[paint][1][::-1], leg, start, end)
    if len(path) > 1:
        pygame.draw.lines(surface, ACCENT, False, [at(*step[:2]) for step in path], 2)
    for degrees, distance in zip(car.RAYS_DEG, car.radar(town, pose), strict=True):
        echo = pose.moved(0.0, math.radians(degrees)).moved(distance, 0.0)
        pygame.draw.aaline(surface, (130, 200, 220), at(*pose[:2]), at(*echo[:2]))
    tail = [pose.moved(0.0, angle).moved(1.4 * car.HALF_SIZE, 0.0)[:2] for angle in (2.36, -2.36)]
    pygame.draw.polygon(surface, INK, [at(*point) for point in (car.nose(pose), *tail)])
    return pixels(surface)
