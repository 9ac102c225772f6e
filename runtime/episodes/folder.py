"""A folder of numbered episodes. Nothing in it is ever overwritten or deleted."""

import errno
import re
from pathlib import Path

from firmware_bridge.errors import InputError

ASIDE = "aside"
_NUMBER = re.compile(r"episode-(\d+)")


def episodes(folder: Path) -> list[Path]:
    """The episodes in a folder and below it, without those set aside."""
    found = (path for path in folder.rglob("*") if path.suffix.lower() == ".mcap" and not path.name.startswith("."))
    return sorted(path for path in found if ASIDE not in path.relative_to(folder).parts)


def number(path: Path) -> int | None:
    match = _NUMBER.match(path.name)
    return int(match[1]) if match else None


def claim(folder: Path) -> Path:
    """Create the next episode's empty file. A full disk is left for the writer to report: it stops no run."""
    path = folder / "episode-0001.mcap"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        while True:
            last = max((number(p) or 0 for p in (*folder.glob("*"), *(folder / ASIDE).glob("*"))), default=0)
            path = folder / f"episode-{last + 1:04d}.mcap"
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                continue
            return path
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return path
        raise InputError(f"cannot write episodes in {folder}: {error.strerror}; choose another folder") from error


def set_aside(path: Path) -> Path:
    return _move(path, path.parent / ASIDE / path.name)


def restore(path: Path) -> Path:
    return _move(path, path.parent.parent / path.name)


def _move(source: Path, target: Path) -> Path:
    if target.exists():
        raise InputError(f"{target} exists already; rename one of the two")
    try:
        target.parent.mkdir(exist_ok=True)
        return source.rename(target)
    except OSError as error:
        raise InputError(f"cannot move {source}: {error.strerror}; check the folder's permissions") from error
