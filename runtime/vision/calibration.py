"""What belongs to a room and not to a policy: the signs' colours, the marker's size and the camera's settings."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from firmware_bridge.errors import InputError
from runtime import files
from runtime.policy.spec import Signs

FORMAT = 1
MOST_SIGNS = 8

_Degrees = Annotated[float, Meta(ge=0, le=360)]
_Level = Annotated[float, Meta(ge=0, le=255)]
_Setting = Annotated[float, Meta(gt=0, le=1e6)]


class Colour(Struct, frozen=True, forbid_unknown_fields=True):
    """The range of a sign's average colour. Hue runs upwards from the first value, through 360 if need be."""

    hue: tuple[_Degrees, _Degrees]
    saturation: tuple[_Level, _Level]
    value: tuple[_Level, _Level]
    min_area_percent: Annotated[float, Meta(gt=0, le=100)] = 0.04

    def __post_init__(self) -> None:
        if self.saturation[0] > self.saturation[1] or self.value[0] > self.value[1]:
            raise ValueError("saturation and value must be [lowest, highest]")

    @property
    def hue_span(self) -> float:
        low, high = self.hue
        return high - low if high >= low else high - low + 360

    def holds(self, hue: float, saturation: float, value: float) -> bool:
        return (
            (hue - self.hue[0]) % 360 <= self.hue_span
            and self.saturation[0] <= saturation <= self.saturation[1]
            and self.value[0] <= value <= self.value[1]
        )


class Marker(Struct, frozen=True, forbid_unknown_fields=True):
    sign: str = "red"
    height_m: Annotated[float, Meta(ge=0.01, le=2)] = 0.2


class Lens(Struct, frozen=True, forbid_unknown_fields=True):
    """The camera. A setting that is left out stays automatic."""

    field_of_view_deg: Annotated[float, Meta(ge=10, le=170)] = 60.0
    exposure: _Setting | None = None
    white_balance_k: _Setting | None = None

    @property
    def focal_length(self) -> float:
        """In image widths."""
        return 0.5 / math.tan(math.radians(self.field_of_view_deg) / 2)


class Calibration(Struct, frozen=True, forbid_unknown_fields=True):
    format: int
    signs: Annotated[dict[str, Colour], Meta(min_length=1, max_length=MOST_SIGNS)]
    marker: Marker = Marker()
    camera: Lens = Lens()

    def __post_init__(self) -> None:
        check_names(list(self.signs), self.marker.sign)

    @property
    def observer(self) -> Signs:
        return Signs(tuple(self.signs), self.marker.sign)

    def require(self, signs: Signs) -> None:
        """Refuse a policy or recording whose signs this room does not know."""
        if missing := [name for name in signs.names if name not in self.signs]:
            raise InputError(
                f"the calibration lacks the sign {', '.join(missing)} (it has {', '.join(self.signs)}); "
                "give --calibration a file that has it, or make one with robot-calibrate"
            )
        if signs.marker != self.marker.sign:
            raise InputError(
                f"the calibration's marker is {self.marker.sign}, but {signs.marker} was taught; "
                f'set sign = "{signs.marker}" under [marker]'
            )


class _Versioned(Struct):
    format: int


def check_names(names: Sequence[str], marker: str) -> None:
    if len(names) > MOST_SIGNS:
        raise InputError(f"there are {len(names)} signs; give at most {MOST_SIGNS}")
    for name in names:
        if not (name.strip() and name.isprintable()):
            raise InputError(f"{name!r} cannot name a sign; use one line of printable text")
    if marker not in names:
        raise InputError(f"the marker {marker!r} is not one of the signs; choose from {', '.join(names)}")


# Wide enough for saturated print, and for coloured card in a dim room, where green and blue are very dark.
BUILT_IN = Calibration(
    FORMAT,
    {
        "red": Colour((340, 12), (143, 255), (72, 255)),
        "green": Colour((90, 170), (110, 255), (30, 255)),
        "blue": Colour((200, 248), (124, 255), (24, 255)),
    },
)


def load(path: Path | None) -> Calibration:
    if path is None:
        return BUILT_IN
    data = files.read_bytes(path, "calibration", 1)
    try:
        table = msgspec.toml.decode(data.decode("utf-8-sig"))
        files.require_format(msgspec.convert(table, _Versioned, strict=False).format, FORMAT, path)
        return msgspec.convert(table, Calibration, strict=False)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8, or make one with robot-calibrate") from error
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: {error}; correct it, or make a new one with robot-calibrate") from error


def save(calibration: Calibration, path: Path) -> None:
    def table(title: str, values: Struct) -> str:
        rows = [f"{key} = {_toml(value)}" for key, value in msgspec.structs.asdict(values).items() if value is not None]
        return "\n".join([f"[{title}]", *rows])

    parts = [
        "# A memnav calibration. Edit it freely, then check it with robot-detect.\n"
        "# Each sign has the range of its average colour: hue in degrees (it may run through 360),\n"
        "# saturation and value from 0 to 255. Patches below min_area_percent of the picture are ignored.\n"
        f"format = {calibration.format}",
        table("camera", calibration.camera),
        table("marker", calibration.marker),
        *(table(f"signs.{_toml(name)}", colour) for name, colour in calibration.signs.items()),
    ]
    files.replace(path, ("\n\n".join(parts) + "\n").encode())


def _toml(value: object) -> str:
    """JSON spells strings, numbers and lists as TOML does."""
    return json.dumps(value, ensure_ascii=False)
