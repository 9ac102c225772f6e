"""Reading an episode, whole or cut short."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from mcap.records import Attachment, Channel, Footer, McapRecord, Message, Schema
from mcap.stream_reader import StreamReader
from mcap_ros2._dynamic import generate_dynamic

from firmware_bridge.errors import InputError
from firmware_bridge.kobuki.odometry import Pose
from runtime import files
from runtime.control.gate import Inputs, Request
from runtime.episodes import messages
from runtime.episodes.records import FORMAT, Closing, Header, Outcome, Step, Tick

_LARGEST_RECORD = 80 << 20


@dataclass
class Episode:
    path: Path
    header: Header
    ticks: list[Tick] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    outcome: Outcome | None = None
    closing: Closing | None = None
    policy: bytes | None = None
    whole: bool = False  # False when the file was cut, and this is what could be recovered

    @property
    def verdict(self) -> str | None:
        return self.closing.verdict if self.closing else None

    def frames(self) -> Iterator[tuple[int, bytes]]:
        """Each JPEG frame with the first tick that used it. They stay on disk, since an hour of them is a gigabyte."""
        for topic, record, decode in _records(self.path):
            if topic == messages.IMAGE:
                assert isinstance(record, Message)
                yield record.sequence, bytes(decode(record.data).data)


def read(path: Path, steps: bool = True) -> Episode:
    """Open an episode. `steps=False` skips the gate's steps, which take most of the time."""
    episode = None
    for topic, record, decode in _records(path):
        if episode is None:
            if topic == messages.HEADER and isinstance(record, Message):
                episode = Episode(path, _header(decode(record.data).data, path))
        elif isinstance(record, Footer):
            episode.whole = True
        elif isinstance(record, Attachment):
            episode.policy = record.data
        elif not isinstance(record, Message):
            continue
        elif topic == messages.TICK:
            tick = decode(record.data)
            tick.pose = _named(Pose, tick.pose)
            episode.ticks.append(msgspec.convert(tick, Tick, from_attributes=True))
        elif topic == messages.STEP and steps:
            step = decode(record.data)
            step.inputs.request = _named(Request, step.inputs.request)
            episode.steps.append(Step(_named(Inputs, step.inputs), step.state, step.speed_m_s, step.turn_rad_s))
        elif topic == messages.OUTCOME:
            episode.outcome = msgspec.json.decode(decode(record.data).data, type=Outcome)
        elif topic == messages.CLOSING:
            episode.closing = msgspec.json.decode(decode(record.data).data, type=Closing)
    if episode is None:
        raise InputError(f"{path} is not a memnav episode, or was cut before its first record; move it elsewhere")
    return episode


def _header(text: str, path: Path) -> Header:
    try:
        table = msgspec.json.decode(text, type=dict)
        files.require_format(table.get("format"), FORMAT, path)
        return msgspec.convert(table, Header)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} has a damaged header ({error}); move it elsewhere") from error


def _named(kind: Any, message: Any) -> Any:
    return kind._make([getattr(message, name) for name in kind._fields])


@cache
def _decoder(name: str, text: bytes) -> Callable[[bytes], Any]:
    return generate_dynamic(name, text.decode())[name]


def _records(path: Path) -> Iterator[tuple[str, McapRecord, Callable[[bytes], Any]]]:
    """Each record in file order, with its topic and decoder, up to the first that is cut or fails its CRC."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"cannot read the episode {path}: {error.strerror}; check the path") from error
    schemas: dict[int, Schema] = {}
    channels: dict[int, tuple[str, Callable[[bytes], Any]]] = {}
    with file:
        try:
            for record in StreamReader(file, validate_crcs=True, record_size_limit=_LARGEST_RECORD).records:
                if isinstance(record, Schema):
                    schemas[record.id] = record
                elif isinstance(record, Channel) and record.topic in messages.TYPES:
                    schema = schemas[record.schema_id]
                    channels[record.id] = record.topic, _decoder(schema.name, schema.data)
                topic, decode = channels.get(record.channel_id if isinstance(record, Message) else -1, ("", bytes))
                yield topic, record, decode
        except Exception:  # A torn file can fail anywhere in the parser, with any error.
            return
