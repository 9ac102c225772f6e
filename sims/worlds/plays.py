"""Episodes that a person drove in a world, one JSON file each."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from firmware_bridge.errors import InputError
from runtime import files
from sims.worlds.world import World

FORMAT = 1
_LIMIT_MB = 64


class _Versioned(msgspec.Struct):
    format: int


class Play(_Versioned):
    task: str
    seed: int
    success: bool
    features: list[list[float]]  # what was seen on each tick
    actions: list[int]  # and what was done


def save(play: Play, folder: Path) -> Path:
    """Under the first number that is free."""
    path = next(path for number in itertools.count(1) if not (path := folder / f"play-{number:04d}.json").exists())
    files.replace(path, msgspec.json.encode(play))
    return path


def next_seed(folder: Path) -> int:
    """So that a later session drives other routes. The folder is made now, before anything could be lost."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}; choose another place") from error
    highest = -1
    for path in folder.glob("*.json"):
        with contextlib.suppress(InputError):
            highest = max(highest, read(path).seed)
    return highest + 1


def read(path: Path) -> Play:
    data = files.read_bytes(path, "recording", _LIMIT_MB)
    try:
        files.require_format(msgspec.json.decode(data, type=_Versioned).format, FORMAT, path)
        return msgspec.json.decode(data, type=Play)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is not a whole recording from robot-play ({error}); record it again") from error


def read_all(folders: Iterable[Path], world: World, say: Callable[[str], None]) -> list[Play]:
    """Those fit to train on. The others are named."""
    features, actions = world.describe()
    found: list[Play] = []
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"there is no folder {folder}; give --demos one that robot-play wrote")
        before = len(found)
        for path in sorted(folder.glob("*.json")):
            try:
                play = read(path)
                shapes = {len(row) if math.isfinite(sum(row)) else 0 for row in play.features}
                whole = len(play.features) == len(play.actions) and set(play.actions) <= set(range(len(actions)))
                if play.task != world.name or shapes != {len(features)} or not whole:
                    raise InputError(f"{path} is not a recording of {world.name}")
                if not play.success:
                    raise InputError(f"{path} did not succeed")
                found.append(play)
            except InputError as error:
                say(f"Warning: {error} (not trained on)")
        if len(found) == before:
            raise InputError(f"{folder} holds no usable recording of {world.name}; make some with robot-play")
    return found
