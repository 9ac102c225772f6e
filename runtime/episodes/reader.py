"""Reading an episode, whole or cut short."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from mcap.records import Attachment, Channel, Footer, Message, Schema
from mcap.stream_reader import StreamReader
from mcap_ros2._dynamic import generate_dynamic

from firmware_bridge.errors import InputError
from firmware_bridge.kobuki.odometry import Pose
from runtime import files
from runtime.control.gate import Inputs, Request
from runtime.episodes import messages
from runtime.episodes.records import FORMAT, Closing, Header, Outcome, Step, Tick

_LARGEST_RECORD = 80 << 20
_FOOTER = "footer"
# They end a tick and are most of it. A decoder that is not told of them stops before them.
_INTERNALS = b"float32[] samples\nfloat32[] memory\n"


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

    @property
    def go_s(self) -> float:
        """When the countdown ended."""
        return self.header.start_s + self.header.limits.countdown_s

    @property
    def lacks_ticks(self) -> bool:
        """Whether a slow disk left gaps between the ticks."""
        return bool(self.ticks) and self.ticks[-1].index >= len(self.ticks)

    def frames(self) -> Iterator[tuple[int, bytes]]:
        """Each JPEG frame with the first tick that used it. They stay on disk, since an hour of them is a gigabyte."""
        return ((record.tick, record.value()) for record in scan(self.path) if record.topic == messages.IMAGE)


class Record(NamedTuple):
    """A message that is decoded only on demand, since that takes most of the time."""

    topic: str
    tick: int  # for ticks and frames
    data: bytes
    decode: Callable[[bytes], Any]

    def value(self) -> Any:
        """A `Tick`, a `Step`, a JPEG or a JSON text, by the topic."""
        message = self.decode(self.data)
        if self.topic == messages.TICK:
            message.pose = _named(Pose, message.pose)
            return msgspec.convert(message, Tick, from_attributes=True)
        if self.topic == messages.STEP:
            message.inputs.request = _named(Request, message.inputs.request)
            return Step(_named(Inputs, message.inputs), message.state, message.speed_m_s, message.turn_rad_s)
        return bytes(message.data) if self.topic == messages.IMAGE else message.data


def read(path: Path, steps: bool = True, internals: bool = True) -> Episode:
    """Open an episode. It is quicker and smaller without the gate's steps, and the policy's samples and memory."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name one .mcap file in it")
    records = scan(path, internals)
    first = next(records, None)
    if first is None or first.topic != messages.HEADER:
        raise InputError(
            f"{path} is not a memnav episode, or was cut before its first record; use a file from robot-run"
        )
    try:
        table = msgspec.json.decode(first.value(), type=dict)
        files.require_format(table.get("format"), FORMAT, path)
        episode = Episode(path, msgspec.convert(table, Header))
        for record in records:
            if record.topic == messages.TICK:
                episode.ticks.append(record.value())
            elif record.topic == messages.STEP and steps:
                episode.steps.append(record.value())
            elif record.topic == messages.OUTCOME:
                episode.outcome = msgspec.json.decode(record.value(), type=Outcome)
            elif record.topic == messages.CLOSING:
                episode.closing = msgspec.json.decode(record.value(), type=Closing)
            elif record.topic == messages.POLICY_ATTACHMENT:
                # The library checks no attachment's CRC, so a torn one would pass for a policy.
                intact = hashlib.sha256(record.data).hexdigest() == episode.header.policy_sha256
                episode.policy = record.data if intact else None
            elif record.topic == _FOOTER:
                episode.whole = True
    except msgspec.DecodeError as error:
        raise InputError(f"{path} has a damaged record ({error}); move it elsewhere") from error
    return episode


def scan(path: Path, internals: bool = True) -> Iterator[Record]:
    """Each record in file order, up to the first that is cut or fails its CRC."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"cannot read the episode {path}: {error.strerror}; check the path") from error
    schemas: dict[int, Schema] = {}
    channels: dict[int, tuple[str, Callable[[bytes], Any]]] = {}
    with file:
        try:
            for record in StreamReader(file, validate_crcs=True, record_size_limit=_LARGEST_RECORD).records:
                if isinstance(record, Message):
                    topic, decode = channels.get(record.channel_id, ("", bytes))
                    yield Record(topic, record.sequence, record.data, decode)
                elif isinstance(record, Schema):
                    schemas[record.id] = record
                elif isinstance(record, Channel) and record.topic in messages.TYPES:
                    schema = schemas[record.schema_id]
                    text = schema.data if internals else schema.data.replace(_INTERNALS, b"")
                    channels[record.id] = record.topic, _decoder(schema.name, text)
                elif isinstance(record, Attachment):
                    yield Record(record.name, 0, record.data, bytes)
                elif isinstance(record, Footer):
                    yield Record(_FOOTER, 0, b"", bytes)
        except Exception:  # A torn file can fail anywhere in the parser, with any error.
            return


def _named(kind: Any, message: Any) -> Any:
    return kind._make([getattr(message, name) for name in kind._fields])


@cache
def _decoder(name: str, text: bytes) -> Callable[[bytes], Any]:
    return generate_dynamic(name, text.decode())[name]
