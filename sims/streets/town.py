"""A street grid, a route through it, and the paint on its roads. Streets are 1 wide, centred on whole numbers."""

import math
import random
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

Cell = tuple[int, int]
Plan = Literal["tmaze-radar", "grid", "grid-memory"]

PAINTS = ("green", "blue", "red", "yellow")  # turn left, turn right, a junction, the destination
_BLOCK = 3
_SIGNAL = 0.45  # a stripe's length along the street
_SIGNAL_SPACING = 1.0  # where they all come at the start
_RUN_UP = 1.2  # from the start of the first street to the earliest signal


class Stripe(NamedTuple):
    paint: str
    start: float  # along its leg, from the junction behind
    end: float


class Leg(NamedTuple):
    """One street of the route, from junction to junction."""

    origin: Cell
    direction: Cell
    length: int
    stripes: tuple[Stripe, ...] = ()

    def locate(self, x: float, y: float) -> tuple[float, float]:
        """How far a point is along the leg, and to the left of its centre line."""
        (ox, oy), (dx, dy) = self.origin, self.direction
        return (x - ox) * dx + (y - oy) * dy, (y - oy) * dx - (x - ox) * dy

    def point(self, along: float, left: float = 0.0) -> tuple[float, float]:
        (ox, oy), (dx, dy) = self.origin, self.direction
        return ox + along * dx - left * dy, oy + along * dy + left * dx


@dataclass(frozen=True)
class Town:
    columns: frozenset[int]  # the x of each street that runs along y
    rows: frozenset[int]
    bounds: tuple[int, int, int, int]  # the least and greatest x and y of any road
    route: tuple[Leg, ...]

    def is_road(self, x: int, y: int) -> bool:
        west, east, south, north = self.bounds
        return (x in self.columns or y in self.rows) and west <= x <= east and south <= y <= north

    def paint(self, x: float, y: float, leg: Leg) -> str | None:
        """The colour at a point on this leg or at its ends."""
        if round(x) in self.columns and round(y) in self.rows:
            return "red"
        along, left = leg.locate(x, y)
        return next((s.paint for s in leg.stripes if s.start <= along < s.end and abs(left) < 0.5), None)

    def range(self, x: float, y: float, angle: float, limit: float) -> float:
        """How far a ray goes before it meets a wall. It steps from cell boundary to cell boundary."""
        dx, dy = math.cos(angle) or 1e-12, math.sin(angle) or 1e-12
        cell_x, cell_y, step_x, step_y = round(x), round(y), 1 if dx > 0 else -1, 1 if dy > 0 else -1
        to_x, to_y = (cell_x + step_x / 2 - x) / dx, (cell_y + step_y / 2 - y) / dy
        distance = 0.0
        while distance < limit and self.is_road(cell_x, cell_y):
            if to_x < to_y:
                distance, to_x, cell_x = to_x, to_x + step_x / dx, cell_x + step_x
            else:
                distance, to_y, cell_y = to_y, to_y + step_y / dy, cell_y + step_y
        return min(distance, limit)


def build(plan: Plan, turns: int, stretch: int, vary_signals: bool, rng: random.Random) -> Town:
    """The first junction is the origin, and the car comes to it along x. `stretch` multiplies every street's length."""
    pitch = _BLOCK * stretch + 1
    spacing = _SIGNAL_SPACING * stretch
    first = math.ceil(_RUN_UP + turns * spacing + 1) if plan == "grid-memory" else pitch + 1
    sides, corners = _walk(turns, rng)
    # The first street may be longer than the others, and so are all that run beside it.
    points = [(i * pitch - (first - pitch) * (i < 0), j * pitch) for i, j in corners]

    def signal(side: int, earliest: float, latest: float) -> Stripe:
        start = rng.uniform(earliest, latest) if vary_signals else (earliest + latest) / 2
        return Stripe("green" if side > 0 else "blue", start, start + _SIGNAL)

    route = []
    for index, ((x, y), (next_x, next_y)) in enumerate(pairwise(points)):
        length = abs(next_x - x) + abs(next_y - y)
        if index == turns:
            stripes = [Stripe("yellow", length - 2.0, length - 1.0)]
        elif plan != "grid-memory":
            stripes = [signal(sides[index], _RUN_UP + (index == 0), length - 1.3)]
        else:
            starts = [_RUN_UP + 0.5 + k * spacing for k in range(turns)] if index == 0 else []
            stripes = [signal(side, at, at + spacing - _SIGNAL - 0.25) for side, at in zip(sides, starts, strict=False)]
        route.append(Leg((x, y), ((next_x - x) // length, (next_y - y) // length), length, tuple(stripes)))
    if plan == "tmaze-radar":
        return Town(frozenset({0}), frozenset({0}), (-first, 0, -pitch, pitch), tuple(route))
    xs, ys = ({*values, min(values) - pitch, max(values) + pitch} for values in zip(*points, strict=True))
    return Town(frozenset(xs), frozenset(ys), (min(xs), max(xs), min(ys), max(ys)), tuple(route))


def _walk(turns: int, rng: random.Random) -> tuple[list[int], list[Cell]]:
    """Turns (+1 is left) at every junction, and the junctions passed. No street is driven twice."""
    sides: list[int] = []
    corners, retreat = [(-1, 0), (0, 0)], 3
    while len(sides) < turns:
        (before_x, before_y), (x, y) = corners[-2:]
        used = set(map(frozenset, pairwise(corners)))
        ways = {side: (x - side * (y - before_y), y + side * (x - before_x)) for side in (1, -1)}
        if free := [side for side, corner in ways.items() if frozenset(((x, y), corner)) not in used]:
            sides.append(rng.choice(free))
            corners.append(ways[sides[-1]])
        else:  # A closed loop: take turns back, and more each time, since it may lie inside a larger one.
            del sides[-retreat:], corners[len(sides) + 2 :]
            retreat += 1
    return sides, corners
