"""From example pictures to a calibration, what the detector makes of them with it, and the files that hold both."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from cv2.typing import MatLike

from runtime import files
from runtime.setup.colours import Learned, Lesson, learn
from runtime.setup.examples import Example, overlap
from runtime.vision import photos
from runtime.vision.calibration import FORMAT, Calibration, Colour, Lens, Marker, save
from runtime.vision.detector import Detector, annotate

_TILE_WIDTH, _TILE_HEIGHT, _CAPTION, _COLUMNS = 320, 240, 24, 4
_PAPER, _ALARM = (255, 255, 255), (170, 170, 255)


@dataclass(frozen=True)
class Room:
    calibration: Calibration
    lesson: Lesson
    learned: dict[str, Learned]
    warnings: list[str]

    @classmethod
    def learn(cls, lesson: Lesson, marker: Marker, lens: Lens) -> Room:
        learned = learn(lesson)
        calibration = Calibration(FORMAT, {name: sign.colour for name, sign in learned.items()}, marker, lens)
        warnings = [line for name in learned for line in _warnings(name, learned, lesson)]
        return cls(calibration, lesson, learned, warnings)

    def seen(self, name: str) -> int:
        """In how many of its own pictures the detector sees a sign."""
        return len(_showing(self.calibration.signs[name], self.lesson.signs[name]))

    def write(self, path: Path) -> tuple[Path, Path | None]:
        """Save the calibration last, so that any failure leaves the old one. Returns the preview and the old copy."""
        preview, backup = path.with_name(f"{path.stem}-preview.png"), None
        files.replace(preview, photos.encode(self.preview(), ".png"))
        if path.is_file():
            backup = path.with_name(f"{path.name}.bak")
            files.replace(backup, files.read_bytes(path, "calibration", 1))
        save(self.calibration, path)
        return preview, backup

    def preview(self) -> MatLike:
        """A row for each sign and one for the background. Misread pictures come first, with red captions."""
        detect, marker = Detector(self.calibration), self.calibration.marker.sign
        rows: list[tuple[list[str], Sequence[Example]]] = [([name], own) for name, own in self.lesson.signs.items()]
        rows += [([], self.lesson.backgrounds)] if self.lesson.backgrounds else []
        columns = min(_COLUMNS, max(len(examples) for _, examples in rows))
        sheet = np.full((len(rows), _CAPTION + _TILE_HEIGHT, columns, _TILE_WIDTH, 3), 255, np.uint8)
        for row, (wanted, examples) in enumerate(rows):
            readings = [(example, detect(example.search.image)) for example in examples]
            judged = [([s.name for s in sightings] == wanted, example, sightings) for example, sightings in readings]
            for column, (right, example, sightings) in enumerate(sorted(judged, key=lambda j: j[0])[:columns]):
                caption = f"{wanted[0] if wanted else 'no sign'}: {Path(example.label).name}"
                picture = annotate(example.search.image, sightings, marker)
                sheet[row, :, column] = _tile(picture, caption, _PAPER if right else _ALARM)
        return sheet.reshape(-1, columns * _TILE_WIDTH, 3)


def _tile(picture: MatLike, caption: str, paper: tuple[int, int, int]) -> MatLike:
    tile = np.full((_CAPTION + _TILE_HEIGHT, _TILE_WIDTH, 3), paper, np.uint8)
    small = photos.shrink(picture, _TILE_WIDTH - 4, _TILE_HEIGHT)
    tile[_CAPTION : _CAPTION + small.shape[0], 2 : 2 + small.shape[1]] = small
    text = caption.encode(errors="replace").decode()  # A file's name need not be valid Unicode.
    return cv2.putText(tile, text, (4, _CAPTION - 7), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0), 1, cv2.LINE_AA)


def _showing(colour: Colour, examples: Sequence[Example]) -> list[Example]:
    return [example for example in examples if any(example.search.patches(colour))]


def _warnings(name: str, learned: dict[str, Learned], lesson: Lesson) -> Iterator[str]:
    def count(some: Sequence[Example], among: Sequence[Example]) -> str:
        return f"{len(some)} of {len(among)} pictures, such as {some[0].label!r}"

    colour, own = learned[name].colour, lesson.signs[name]
    read = _showing(colour, own)
    if missed := [example for example in own if example not in read]:
        yield f"{name} is not seen in {count(missed, own)}; show it larger and in even light, or take those out"
    if wrong := _showing(colour, lesson.backgrounds):
        yield (
            f"{name} cannot be separated from the background in {count(wrong, lesson.backgrounds)}; "
            "cover what is boxed in the preview, or use another colour"
        )
    for other in (other for other in learned if other != name):
        theirs = lesson.signs[other]
        if any(overlap(p, sign) for example, sign in learned[other].samples for p in example.search.patches(colour)):
            yield f"{name} cannot be separated from {other}, which is also read as {name}; use colours further apart"
        elif other in learned[name].rivals:
            yield f"{name} is so close to {other} that other light may confuse them; use colours further apart"
        elif also := _showing(colour, theirs):
            yield f"{name} is also seen beside {other} in {count(also, theirs)}; if no such sign is there, cover it"
