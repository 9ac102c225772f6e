"""Writing an episode from a thread of its own, so that no disk can delay a tick or a stop."""

import contextlib
import os
import threading
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any, BinaryIO, Literal

import msgspec
from mcap.writer import CompressionType, Writer
from mcap_ros2._dynamic import serialize_dynamic

from runtime.control.gate import Inputs, State, Velocity
from runtime.episodes import messages
from runtime.episodes.records import Closing, Header, Outcome, Step, Tick
from runtime.vision import photos
from runtime.vision.camera import Frame

_FLUSH_S = 0.4
_MOST_WAITING_FRAMES = 30  # 28 MB. Frames go first: features are enough to train on.
_MOST_WAITING_RECORDS = 20_000  # five minutes
_CLOSE_PATIENCE_S = 5.0


@cache
def _encoder(kind: str) -> Callable[[Any], bytes]:
    name, text = messages.schema(kind)
    return serialize_dynamic(name, text)[name]


class EpisodeWriter:
    def __init__(self, path: Path, header: Header, policy: bytes | None) -> None:
        self.path = path
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._frame_slots = threading.Semaphore(_MOST_WAITING_FRAMES)
        self._lost_frames = self._lost_records = self._jobs_done = 0
        self._failure = ""
        self._start_s = self._now_s = self._flushed_s = header.start_s
        self._frame_s = 0.0
        self._tick: Tick | None = None
        self._sent: Velocity | None = None
        self._channels: dict[str, int] = {}
        self._file: BinaryIO | None = None
        self._jobs.put(partial(self._begin, header, policy))
        self._thread = threading.Thread(target=self._serve, name="log", daemon=True)
        self._thread.start()

    def on_tick(self, tick: Tick, frame: Frame) -> None:
        if frame.time_s != self._frame_s:
            self._frame_s = frame.time_s
            if self._frame_slots.acquire(blocking=False):
                self._jobs.put(partial(self._write_frame, tick, frame))
            else:
                self._lost_frames += 1
        self._offer(partial(self._write_tick, tick))

    def on_step(self, inputs: Inputs, state: State, sent: Velocity) -> None:
        self._offer(partial(self._write_step, Step(inputs, state.value, *sent)))

    def on_outcome(self, outcome: Outcome) -> None:
        self._jobs.put(partial(self._note, messages.OUTCOME, outcome))

    def close(self, verdict: Literal["right", "wrong"] | None = None) -> str:
        """Finish the file, and say what it lacks, if anything. Gives up on a disk that has stopped altogether."""
        counts = {"frames": self._lost_frames, "records": self._lost_records}
        dropped = " and ".join(f"{count} {what}" for what, count in counts.items() if count)
        lost = f"{dropped} were lost to a slow disk" if dropped else ""
        self._jobs.put(partial(self._end, Closing(verdict, lost)))
        self._jobs.put(None)
        done = -1
        while self._thread.is_alive() and self._jobs_done > done:
            done = self._jobs_done
            self._thread.join(_CLOSE_PATIENCE_S)
        if failure := self._failure or ("the disk does not answer" if self._thread.is_alive() else ""):
            return f"everything after {self._flushed_s - self._start_s:.1f} s was lost: {failure}"
        return lost

    def _offer(self, job: Callable[[], None]) -> None:
        if self._jobs.qsize() < _MOST_WAITING_RECORDS:
            self._jobs.put(job)
        else:
            self._lost_records += 1

    def _serve(self) -> None:
        while job := self._jobs.get():
            try:
                if not self._failure:
                    job()
            except Exception as error:
                self._failure = getattr(error, "strerror", None) or repr(error)
            self._jobs_done += 1
        if self._file:
            with contextlib.suppress(OSError):
                self._file.close()

    def _begin(self, header: Header, policy: bytes | None) -> None:
        self._file = self.path.open("wb")
        # Chunks carry a CRC, so a torn tail is noticed. JPEG gains nothing from compression.
        self._mcap = Writer(self._file, compression=CompressionType.NONE)
        self._mcap.start(profile="ros2", library="memnav")
        schemas = {}
        for topic, kind in messages.TYPES.items():
            if kind not in schemas:
                name, text = messages.schema(kind)
                schemas[kind] = self._mcap.register_schema(name, "ros2msg", text.encode())
            self._channels[topic] = self._mcap.register_channel(topic, "cdr", schemas[kind])
        self._note(messages.HEADER, header)
        if policy:
            self._mcap.add_attachment(0, 0, messages.POLICY_ATTACHMENT, "application/onnx", policy)

    def _write(self, topic: str, time_s: float, message: object, sequence: int = 0) -> None:
        time_ns = round(time_s * 1e9)
        self._mcap.add_message(
            self._channels[topic], time_ns, _encoder(messages.TYPES[topic])(message), time_ns, sequence
        )

    def _write_frame(self, tick: Tick, frame: Frame) -> None:
        self._write(messages.IMAGE, tick.time_s, messages.image(frame.time_s, photos.encode(frame.image)), tick.index)
        self._frame_slots.release()

    def _write_tick(self, tick: Tick) -> None:
        self._write(messages.TICK, tick.time_s, tick, tick.index)
        self._write(messages.ODOMETRY, tick.time_s, messages.odometry(tick, self._tick or tick))
        self._tick = tick

    def _write_step(self, step: Step) -> None:
        self._now_s = step.inputs.now_s
        self._write(messages.STEP, self._now_s, step)
        if (sent := (step.speed_m_s, step.turn_rad_s)) != self._sent:
            self._sent = sent
            self._write(messages.VELOCITY, self._now_s, messages.twist(sent))
        # With a backlog the disk is the bottleneck, and waiting for it more often would only lose more.
        if self._now_s - self._flushed_s >= _FLUSH_S and self._jobs.qsize() < 100:
            self._flush()

    def _note(self, topic: str, record: msgspec.Struct) -> None:
        self._write(topic, self._now_s, {"data": msgspec.json.encode(record).decode()})
        self._flush()

    def _end(self, closing: Closing) -> None:
        self._note(messages.CLOSING, closing)
        self._mcap.finish()
        self._sync()

    def _flush(self) -> None:
        self._mcap.flush()
        self._sync()
        self._flushed_s = self._now_s

    def _sync(self) -> None:
        assert self._file
        self._file.flush()
        os.fsync(self._file.fileno())
