"""Pictures in files."""

from pathlib import Path

import cv2
import numpy as np
from cv2.typing import MatLike

from firmware_bridge.errors import InputError
from runtime import files

_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff"}


def decode(data: bytes) -> MatLike | None:
    """8-bit BGR, turned upright by its EXIF tag."""
    try:
        return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    except cv2.error:
        return None


def encode(image: MatLike, suffix: str = ".jpg", quality: int = 85) -> bytes:
    return cv2.imencode(suffix, image, [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix == ".jpg" else [])[1].tobytes()


def read(path: Path) -> MatLike:
    image = decode(files.read_bytes(path, "picture", 100))
    if image is None:
        raise InputError(f"{path} is not a whole picture that OpenCV reads; save it as JPEG or PNG")
    return image


def shrink(image: MatLike, width: int, height: int) -> MatLike:
    """The picture, made smaller if it does not fit."""
    tall, across = image.shape[:2]
    scale = min(1.0, width / across, height / tall)
    size = max(1, round(across * scale)), max(1, round(tall * scale))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def in_folder(folder: Path) -> list[Path]:
    """The pictures in a folder and below it, without the hidden companions that macOS leaves."""
    if not folder.exists():
        raise InputError(f"there is no folder {folder}; give a folder of JPEG or PNG files")
    named = (p for p in folder.rglob("*") if p.suffix.lower() in _SUFFIXES and not p.name.startswith("."))
    found = sorted(p for p in named if not p.is_dir())
    if not found:
        raise InputError(f"there are no pictures in {folder}; give a folder of JPEG or PNG files")
    return found
