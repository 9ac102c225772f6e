"""Running a benchmark's jobs side by side. Each result is saved as it arrives, so a stopped benchmark resumes."""

import hashlib
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

import msgspec
from joblib import Parallel, delayed, parallel_config
from matplotlib.figure import Figure
from tqdm import tqdm

from firmware_bridge.errors import InputError
from runtime import files
from trainer import machine

Row = dict[str, Any]
_CONNECT_S = 5


class Findings(NamedTuple):
    rows: list[Row]
    figures: Mapping[str, Figure] = {}


@dataclass(frozen=True)
class Runner:
    folder: Path
    seeds: range = range(5)
    jobs: int = -1
    scale: float = 1.0
    say: Callable[[str], None] = print

    def count(self, full: int) -> int:
        """How many episodes or tries to run, where the published figure has `full`."""
        return max(1, round(full * self.scale))

    def run[Key: Hashable, Result](
        self, jobs: Mapping[Key, partial[Result]], title: str, alone: bool = False
    ) -> dict[Key, Result]:
        """Jobs take and return plain values, since they may run on other machines. Those `alone` run here, in turn."""
        paths = {key: self._path(job) for key, job in jobs.items()}
        missing = [key for key in jobs if not paths[key].exists()]
        backend = "sequential" if alone else None
        parallel = Parallel(self.jobs, backend, return_as="generator_unordered", batch_size=1)
        arriving = parallel(delayed(_work)(key, jobs[key]) for key in missing)
        self.say(f"{title}: {len(missing)} of {len(jobs)} jobs to run")
        for key, result in tqdm(arriving, total=len(missing), unit="job", leave=False, disable=None):
            files.replace(paths[key], result)
        return {
            key: msgspec.json.decode(paths[key].read_bytes(), type=get_type_hints(job.func)["return"])
            for key, job in jobs.items()
        }

    def _path(self, job: partial[Any]) -> Path:
        """Named after the job's arguments, so that other settings never meet an old result."""
        arguments = msgspec.msgpack.encode((job.args, job.keywords), enc_hook=_plain)
        return self.folder / "jobs" / f"{job.func.__name__}-{hashlib.sha256(arguments).hexdigest()[:20]}.json"


@contextmanager
def cluster(address: str) -> Iterator[None]:
    """Within this, jobs go to the workers of a Dask scheduler."""
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECT_S)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}; start one with `dask scheduler`") from error
    with client, parallel_config("dask"):
        yield


def _plain(value: Any) -> Any:
    return value.tobytes() if hasattr(value, "tobytes") else repr(value)


def _work[Key: Hashable](key: Key, job: partial[Any]) -> tuple[Key, bytes]:
    machine.prepare()
    return key, msgspec.json.encode(job())


def table(rows: list[Row]) -> str:
    """Markdown."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    lines = [columns, ["---"] * len(columns), *([_cell(row.get(name)) for name in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return "–" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
