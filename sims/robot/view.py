"""The robot's camera: a level pinhole with occlusion, uneven light, blur and noise."""

import math
import random
from functools import cache
from itertools import pairwise

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from firmware_bridge.kobuki.odometry import Pose
from runtime.vision.detector import Sighting
from sims.scene import Bgr, Card, Point, Scene, Segment

WIDTH, HEIGHT = 640, 480
_HALF_VIEW = math.tan(math.radians(30))
_FOCAL_PX = WIDTH / 2 / _HALF_VIEW
_CAMERA_M, _WALL_M, _CARD_M = 0.35, 0.9, 0.2
_SLOPES = ((WIDTH / 2 - np.arange(WIDTH) - 0.5) / _FOCAL_PX).astype(np.float32)  # metres left per metre ahead
_WALL_COLOURS = ((205, 205, 205), (180, 160, 178), (125, 160, 185), (150, 150, 145))  # white, tinted, cardboard, grey
_CARD_BACK = (170, 175, 180)


@cache
def _noise(level: int) -> NDArray[np.uint8]:
    """Ready-made noise, as what to add and what to subtract. Slicing it is far cheaper than drawing afresh."""
    noise = np.random.default_rng(level).standard_normal(HEIGHT * WIDTH * 4, np.float32) * level
    return np.stack([noise, -noise]).clip(0).round().astype(np.uint8)


class View:
    """One room's look, drawn from a seed."""

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self._random = random.Random(seed)
        self._wall = _WALL_COLOURS[rng.integers(len(_WALL_COLOURS))]
        self._floor = (int(rng.integers(50, 130)),) * 3
        self._noise = _noise(int(rng.integers(1, 6)))
        cast = rng.uniform(0.94, 1.06, 3)
        light = rng.uniform(0.7, 1.15) * rng.uniform(0.8, 1.1, (3, 4, 1)) * cast
        self._light = cv2.resize((light * 128).astype(np.uint8), (WIDTH, HEIGHT))
        self._canvas = np.empty((HEIGHT, WIDTH, 3), np.uint8)
        self._blurred = np.empty_like(self._canvas)

    def render(self, scene: Scene, pose: Pose) -> MatLike:
        canvas = self._canvas
        cv2.rectangle(canvas, (0, 0), (WIDTH, HEIGHT // 2), (215, 218, 220), cv2.FILLED)
        cv2.rectangle(canvas, (0, HEIGHT // 2), (WIDTH, HEIGHT), self._floor, cv2.FILLED)
        depths = _depths(scene.solids, pose)
        walls, cards = depths[: len(scene.walls)], depths[len(scene.walls) :]
        front, wall_depth = walls.argmin(0), walls.min(0)
        edges = [0, *(np.flatnonzero(front[1:] != front[:-1]) + 1).tolist(), WIDTH]
        for left, right in pairwise(edges):
            shade = 1 - 0.06 * (int(front[left]) % 4)
            self._band(wall_depth, left, right - 1, _WALL_M - _CAMERA_M, _CAMERA_M, _shaded(self._wall, shade))
        for index in np.argsort(-cards.min(1, initial=np.inf)):  # far to near
            columns = np.flatnonzero(cards[index] < wall_depth)
            if len(columns):
                card = scene.cards[index]
                colour = card.colour if card.faces(pose[:2], pose.travelled_m) else _CARD_BACK
                self._band(cards[index], int(columns[0]), int(columns[-1]), _CARD_M / 2, _CARD_M / 2, colour)
        cv2.GaussianBlur(canvas, (3, 3), 0, self._blurred)
        cv2.multiply(self._blurred, self._light, canvas, 1 / 128)
        start = self._random.randrange(HEIGHT * WIDTH)
        more, less = (noise[start : start + canvas.size].reshape(canvas.shape) for noise in self._noise)
        return cv2.subtract(cv2.add(canvas, more, canvas), less)

    def _band(self, depth: NDArray[np.float32], left: int, right: int, up_m: float, down_m: float, colour: Bgr) -> None:
        near, far = (_FOCAL_PX / max(float(depth[column]), 0.02) for column in (left, right))
        middle = (HEIGHT - 1) / 2
        corners = [
            (left, middle + 0.5 - up_m * near),
            (right, middle + 0.5 - up_m * far),
            (right, middle - 0.5 + down_m * far),
            (left, middle - 0.5 + down_m * near),
        ]
        cv2.fillConvexPoly(self._canvas, np.rint(corners).astype(np.int32), colour)


def _shaded(colour: Bgr, shade: float) -> Bgr:
    return int(colour[0] * shade), int(colour[1] * shade), int(colour[2] * shade)


def _local(point: Point, pose: Pose) -> Point:
    """Metres ahead of the camera, and to its left."""
    dx, dy = point[0] - pose.x_m, point[1] - pose.y_m
    cos, sin = math.cos(pose.heading_rad), math.sin(pose.heading_rad)
    return dx * cos + dy * sin, dy * cos - dx * sin


def _depths(segments: tuple[Segment, ...], pose: Pose) -> NDArray[np.float32]:
    """(segments, columns): how far ahead each column's ray meets each segment, or infinity."""
    ax, ay, bx, by = np.array([_local(a, pose) + _local(b, pose) for a, b in segments], np.float32).T[..., None]
    a_side, b_side = ay - _SLOPES * ax, by - _SLOPES * bx
    with np.errstate(divide="ignore", invalid="ignore"):
        depth = ax + (bx - ax) * a_side / (a_side - b_side)
    return np.where((a_side * b_side <= 0) & (depth > 0), depth, np.float32(np.inf))


def sightings(scene: Scene, pose: Pose) -> list[Sighting]:
    """What the detector would find in the picture, worked out without drawing it."""
    return [sighting for card in scene.cards if (sighting := _sighting(card, scene, pose))]


def _sighting(card: Card, scene: Scene, pose: Pose) -> Sighting | None:
    ends = [_local(point, pose) for point in card.edge]
    if not card.faces(pose[:2], pose.travelled_m) or min(ahead for ahead, _ in ends) < 0.05:
        return None
    (first, first_m), (last, last_m) = sorted((left / ahead, ahead) for ahead, left in ends)
    low, high = max(first, -_HALF_VIEW), min(last, _HALF_VIEW)
    if low >= high:
        return None
    # The nearest column in view is the tallest. One over the depth is linear across the picture.
    nearness = (1 / last_m - 1 / first_m) / (last - first)
    depth_m = 1 / (1 / first_m + max(nearness * (low - first), nearness * (high - first)))
    across, tall = (high - low) * _FOCAL_PX, _CARD_M * _FOCAL_PX / depth_m
    if across < 0.12 * tall or across * tall < 0.0004 * WIDTH * HEIGHT:
        return None
    line = Segment(pose[:2], card.edge.nearest(pose.x_m, pose.y_m))
    if any(wall.crosses(line) for wall in scene.walls):
        return None
    box = round(WIDTH / 2 - high * _FOCAL_PX), round((HEIGHT - tall) / 2), round(across), round(tall)
    return Sighting(card.name, box, math.atan((low + high) / 2), _CARD_M * _FOCAL_PX / round(tall))
