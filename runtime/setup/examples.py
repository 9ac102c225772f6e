"""Finding the sign in example pictures, before its colour is known."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cv2.typing import MatLike

from runtime.vision import photos
from runtime.vision.calibration import Colour
from runtime.vision.detector import Patch, Search

_LONGEST_SIDE = 640
# Overlapping bands of hue, each at several floors of saturation, so that one of them parts any sign from its wall.
_PROBES = [
    Colour((hue, (hue + 20) % 360), (floor, 255), (24, 255), 0.1)
    for hue in range(0, 360, 15)
    for floor in (70, 110, 150, 190)
]
_LEAST_SALIENCE = 0.06
# How far one sign's hue, saturation and ratio of values may differ between two pictures.
_SAME_HUE, _SAME_SATURATION, _SAME_VALUE = 18, 55, 1.9


@dataclass(frozen=True)
class Example:
    """A picture, and the patches in it that might be a sign, each with how much it stands out."""

    label: str
    search: Search
    candidates: dict[Patch, float]

    @classmethod
    def of(cls, label: str, image: MatLike) -> Example:
        search = Search(photos.shrink(image, _LONGEST_SIDE, _LONGEST_SIDE))
        rated = {patch: _salience(patch, search) for probe in _PROBES for patch in search.patches(probe)}
        return cls(label, search, {patch: rating for patch, rating in rated.items() if rating >= _LEAST_SALIENCE})

    def without(self, scenery: Example) -> Example:
        """Leave out what an unmoved camera also saw with no sign in view."""

        def is_new(patch: Patch) -> bool:
            return not any(_alike(patch, old) and overlap(patch, old) for old in scenery.candidates)

        return replace(self, candidates={patch: rating for patch, rating in self.candidates.items() if is_new(patch)})

    def most_like(self, model: Patch) -> tuple[float, Patch | None]:
        alike = ((rating, patch) for patch, rating in self.candidates.items() if _alike(patch, model))
        return max(alike, default=(0.0, None))


def from_folders(folders: Iterable[Path]) -> list[Example]:
    return [Example.of(str(path), photos.read(path)) for folder in folders for path in photos.in_folder(folder)]


def find_sign(examples: Sequence[Example], others: Sequence[Example]) -> list[tuple[Example, Patch]]:
    """The patches of the one colour that stands out in most of `examples` and in few of the `others`."""

    def merit(model: Patch) -> float:
        ratings = [example.most_like(model)[0] for example in examples]
        elsewhere = sum(other.most_like(model)[0] > 0 for other in others) / max(1, len(others))
        # Being common elsewhere only counts against a colour: two signs may be alike, which the user must be told.
        return sum(map(math.sqrt, ratings)) * (1 - 0.6 * elsewhere)

    models = [patch for example in examples for patch in example.candidates]
    if not models:
        return []
    model = max(models, key=merit)
    return [(example, patch) for example in examples if (patch := example.most_like(model)[1])]


def hue_offset(hue: float, origin: float) -> float:
    """From −180 to 180."""
    return (hue - origin + 180) % 360 - 180


def overlap(a: Patch, b: Patch) -> bool:
    """Whether two boxes share a third of the larger one."""
    (ax, ay, aw, ah), (bx, by, bw, bh) = a.box, b.box
    across, tall = min(ax + aw, bx + bw) - max(ax, bx), min(ay + ah, by + bh) - max(ay, by)
    return max(across, 0) * max(tall, 0) >= max(aw * ah, bw * bh) / 3


def _alike(a: Patch, b: Patch) -> bool:
    return (
        abs(hue_offset(a.colour[0], b.colour[0])) <= _SAME_HUE
        and abs(a.colour[1] - b.colour[1]) <= _SAME_SATURATION
        and 1 / _SAME_VALUE <= a.colour[2] / b.colour[2] <= _SAME_VALUE
    )


def _salience(patch: Patch, search: Search) -> float:
    """A sign that is shown on purpose is vivid, large, central and whole. Walls and floors run off the edge."""
    height, width = search.image.shape[:2]
    x, y, w, h = patch.box
    vivid = (patch.colour[1] / 255) ** 2 * min(1.0, patch.colour[2] / 50)
    large = math.sqrt(min(100 * patch.area / search.pixels, 4.0))
    central = 1 - math.hypot((x + w / 2) / width - 0.5, (y + h / 2) / height - 0.5)
    edges_touched = (x == 0) + (y == 0) + (x + w == width) + (y + h == height)
    return float(vivid * large * central * 0.3**edges_touched)
