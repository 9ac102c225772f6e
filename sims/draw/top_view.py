"""A scene from above, drawn with pygame. The corridor runs up the picture, so left is left."""

import math
from collections.abc import Sequence

import numpy as np
import pygame
from numpy.typing import NDArray

from firmware_bridge.kobuki.odometry import Pose
from sims.robot.body import RADIUS_M
from sims.scene import PALETTE, Scene

BACKGROUND, FLOOR, INK, ACCENT = (24, 26, 31), (52, 56, 64), (222, 226, 232), (255, 196, 64)


def draw(surface: pygame.Surface, scene: Scene, path: Sequence[Pose]) -> None:
    """The robot stands at the path's end."""
    xs, ys = zip(*(wall.a for wall in scene.walls), strict=True)
    width, height = surface.get_size()
    scale = 0.92 * min(height / (max(xs) - min(xs)), width / (max(ys) - min(ys)))
    middle_x, middle_y = (max(xs) + min(xs)) / 2, (max(ys) + min(ys)) / 2

    def at(x_m: float, y_m: float) -> tuple[float, float]:
        return width / 2 - (y_m - middle_y) * scale, height / 2 - (x_m - middle_x) * scale

    surface.fill(BACKGROUND)
    pygame.draw.polygon(surface, FLOOR, [at(*wall.a) for wall in scene.walls])
    for wall in scene.walls:
        pygame.draw.line(surface, INK, at(*wall.a), at(*wall.b), 2)
    for card in scene.cards:
        pygame.draw.line(surface, PALETTE[card.name][1][::-1], at(*card.edge.a), at(*card.edge.b), 7)
    if len(path) > 1:
        pygame.draw.lines(surface, ACCENT, False, [at(pose.x_m, pose.y_m) for pose in path], 2)
    x, y, heading, _ = path[-1]
    pygame.draw.aacircle(surface, INK, at(x, y), RADIUS_M * scale)
    nose = at(x + RADIUS_M * math.cos(heading), y + RADIUS_M * math.sin(heading))
    pygame.draw.line(surface, BACKGROUND, at(x, y), nose, 3)


def pixels(surface: pygame.Surface) -> NDArray[np.uint8]:
    """(height, width, RGB)"""
    return np.frombuffer(pygame.image.tobytes(surface, "RGB"), np.uint8).reshape(*surface.get_size()[::-1], 3).copy()


def picture(scene: Scene, path: Sequence[Pose]) -> NDArray[np.uint8]:
    surface = pygame.Surface((400, 480))
    draw(surface, scene, path)
    return pixels(surface)
