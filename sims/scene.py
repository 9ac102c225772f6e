"""What a robot can see and bump into: upright walls and cards on a flat floor."""

import math
from dataclasses import dataclass
from typing import NamedTuple

Point = tuple[float, float]
Bgr = tuple[int, int, int]

# Each colour as dull card under room light and as bright print. A maze's cards lie somewhere between.
PALETTE: dict[str, tuple[Bgr, Bgr]] = {
    "red": ((55, 48, 170), (25, 25, 215)),
    "green": ((42, 74, 21), (45, 185, 35)),
    "blue": ((58, 27, 21), (205, 75, 30)),
    "yellow": ((40, 160, 170), (30, 215, 225)),
    "orange": ((25, 90, 180), (15, 120, 235)),
    "purple": ((105, 35, 80), (190, 40, 140)),
    "cyan": ((135, 125, 35), (215, 200, 30)),
}


class Segment(NamedTuple):
    a: Point
    b: Point

    def nearest(self, x: float, y: float) -> Point:
        (ax, ay), (bx, by) = self
        dx, dy = bx - ax, by - ay
        along = min(1.0, max(0.0, ((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy)))
        return ax + along * dx, ay + along * dy

    def side(self, point: Point) -> float:
        """Positive to the left of the way from a to b."""
        (ax, ay), (bx, by) = self
        return (bx - ax) * (point[1] - ay) - (by - ay) * (point[0] - ax)

    def crosses(self, other: Segment) -> bool:
        return self.side(other.a) * self.side(other.b) < 0 and other.side(self.a) * other.side(self.b) < 0


@dataclass(frozen=True)
class Card:
    """A square at camera height. Its coloured face is on the segment's left."""

    name: str
    edge: Segment
    colour: Bgr
    shown_m: tuple[float, float] = (0.0, math.inf)  # the face is covered except between these distances travelled

    def faces(self, point: Point, travelled_m: float) -> bool:
        return self.edge.side(point) > 0 and self.shown_m[0] <= travelled_m <= self.shown_m[1]


@dataclass(frozen=True)
class Scene:
    walls: tuple[Segment, ...]
    cards: tuple[Card, ...]

    @property
    def solids(self) -> tuple[Segment, ...]:
        return self.walls + tuple(card.edge for card in self.cards)
