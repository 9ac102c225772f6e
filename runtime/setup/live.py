"""Calibrating at the robot's camera, with a person who shows each card when asked."""

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from firmware_bridge.errors import InputError
from runtime.setup.colours import Lesson
from runtime.setup.examples import Example
from runtime.setup.room import Room
from runtime.vision.calibration import Lens, Marker
from runtime.vision.camera import CaptureCamera

_DISTANCES_M = {"1 m": 1.0, "2 m": 2.0}
_TRIES = 3
# Photographs show a sign in many places. These cards are shown in two, and must be known under every lamp on the route.
_LATITUDE = 1.7
_PLAUSIBLE_VIEW_DEG = (25, 130)
_DISTANCE_TOLERANCE = 0.08

Ask = Callable[[str], None]  # shows a request, and returns once it has been met


def calibrate(camera: CaptureCamera, names: Sequence[str], marker: Marker, ask: Ask) -> Room:
    camera.wait()
    ask("Take all cards out of view, point the robot along its route and leave it there")
    lens = camera.lock()
    scenery = Example.of("empty room", camera.snapshot())
    shown = {name: [_show(camera, name, distance, scenery, ask) for distance in _DISTANCES_M] for name in names}
    room = _with_distance_scale(Room.learn(Lesson(shown, [scenery], _LATITUDE), marker, lens))
    return replace(room, warnings=[*room.warnings, *_unheld(lens)])


def _show(camera: CaptureCamera, name: str, distance: str, scenery: Example, ask: Ask) -> Example:
    request = f"Hold the {name} card {distance} from the lens, upright and in the middle of the view"
    for attempt in range(_TRIES):
        ask(f"No card was seen. {request}" if attempt else request)
        example = Example.of(distance, camera.snapshot()).without(scenery)
        if example.candidates:
            return example
    raise InputError(
        f"no {name} card was seen in {_TRIES} tries; check --camera, add light, "
        "and use a strong colour, not black, white or grey"
    )


def _with_distance_scale(room: Room) -> Room:
    """Set the field of view at which the marker's height in pixels gives the distances that it was held at."""
    calibration = room.calibration
    name = calibration.marker.sign
    focal_lengths = [  # in image widths
        patch.box[3] / example.search.image.shape[1] * _DISTANCES_M[example.label] / calibration.marker.height_m
        for example, patch in room.learned[name].samples
    ]
    view_deg = round(2 * math.degrees(math.atan(0.5 / statistics.fmean(focal_lengths))), 1)
    if not _PLAUSIBLE_VIEW_DEG[0] <= view_deg <= _PLAUSIBLE_VIEW_DEG[1]:
        raise InputError(
            f"the {name} card's size in the picture fits no usual camera; "
            f"measure the distances, and check that it is {calibration.marker.height_m:g} m tall (--marker-height)"
        )
    warnings = list(room.warnings)
    if (spread := max(focal_lengths) / min(focal_lengths) - 1) > _DISTANCE_TOLERANCE:
        warnings.append(
            f"the marker's two distances disagree by {spread:.0%}; "
            "measure them from the lens, keep fingers off the card's face, and calibrate again"
        )
    lens = structs.replace(calibration.camera, field_of_view_deg=view_deg)
    return replace(room, calibration=structs.replace(calibration, camera=lens), warnings=warnings)


def _unheld(lens: Lens) -> Iterator[str]:
    settings = {"exposure": lens.exposure, "white balance": lens.white_balance_k}
    if loose := [name for name, value in settings.items() if value is None]:
        yield f"the camera's {' and '.join(loose)} cannot be locked, so colours may drift; keep the light even"
