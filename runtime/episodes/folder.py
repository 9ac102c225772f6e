"""A folder of numbered episodes. Nothing in it is ever overwritten or deleted."""

import errno
import re
from collections.abc import Iterable
from pathlib import Path

from firmware_bridge.errors import InputError

ASIDE = "aside"
_NUMBER = re.compile(r"episode-(\d+)")


def episodes(folder: Path) -> list[Path]:
    """The episodes in a folder and below it, without those set aside."""
    return [path for path in _all(folder) if ASIDE not in path.relative_to(folder).parts]


def episodes_aside(folder: Path) -> list[Path]:
    return [path for path in _all(folder) if path.relative_to(folder).parent.name == ASIDE]


def _all(folder: Path) -> list[Path]:
    return sorted(
        path for path in folder.rglob("*") if path.suffix.lower() == ".mcap" and not path.name.startswith(".")
    )


def choose(folder: Path, names: Iterable[str], aside: bool) -> list[Path]:
    """The episodes, in use or set aside, that a user means by numbers, file names or `all`."""
    among = episodes_aside(folder) if aside else episodes(folder)
    chosen = []
    for name in names:
        found = [path for path in among if name == "all" or _is_called(path, name, folder)]
        # A name may also be a path from the folder, which tells it from its namesakes further down.
        found = [path for path in found if path == folder / name] or found
        if not found:
            which = "set aside" if aside else "in use"
            raise InputError(
                f"no episode {name} is {which} in {folder}; give a number or a name that robot-review lists"
            )
        if len(found) > 1 and name != "all":
            choices = ", ".join(str(path.relative_to(folder)) for path in found)
            raise InputError(f"{name} could be several episodes; give one of {choices}")
        chosen += found
    return list(dict.fromkeys(chosen))


def _is_called(path: Path, name: str, folder: Path) -> bool:
    if name.isdecimal() and number(path) == int(name):
        return True
    return name in (path.name, path.stem) or path in (folder / name, Path(name))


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
    if path.parent.name == ASIDE:
        raise InputError(f"{path} is set aside already; bring it back with --restore")
    return _move(path, path.parent / ASIDE / path.name)


def restore(path: Path) -> Path:
    if path.parent.name != ASIDE:
        raise InputError(f"{path} is not set aside; give one from the folder {ASIDE}")
    return _move(path, path.parent.parent / path.name)


def _move(source: Path, target: Path) -> Path:
    if target.exists():
        raise InputError(f"{target} exists already; rename one of the two")
    try:
        target.parent.mkdir(exist_ok=True)
        return source.rename(target)
    except OSError as error:
        raise InputError(f"cannot move {source}: {error.strerror}; check the folder's permissions") from error
