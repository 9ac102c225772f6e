"""Reading and replacing the files that users name."""

import os
from pathlib import Path

from firmware_bridge.errors import InputError


def read_bytes(path: Path, what: str, limit_mb: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(min(os.fstat(file.fileno()).st_size or limit_mb << 20, limit_mb << 20) + 1)
    except OSError as error:
        raise InputError(f"cannot read the {what} {path}: {error.strerror}; check the path") from error
    if len(data) > limit_mb << 20:
        raise InputError(f"{path} is over {limit_mb} MB, the limit for a {what}; check that it is the right file")
    return data


def replace(path: Path, data: bytes) -> None:
    """Write a file whole or not at all: a crash leaves the old one."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose another place") from error


def require_format(found: object, known: int, path: object) -> None:
    if found != known:
        raise InputError(f"{path} is in format {found}, and this memnav reads format {known}; upgrade memnav")
