"""Whether a folder can take files, found out before the work that would fill it."""

import shutil
import tempfile
from pathlib import Path

from firmware_bridge.errors import InputError


def free_bytes(folder: Path) -> int:
    """The room in a folder, which need not exist yet. Refuses one that cannot be written."""
    try:
        existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        with tempfile.TemporaryFile(dir=existing):
            return shutil.disk_usage(existing).free
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}; choose another folder") from error
