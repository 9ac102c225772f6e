"""Each tick as a JSON datagram, for a live display such as `robot-sim --window` or PlotJuggler."""

import contextlib
import socket

import msgspec

from firmware_bridge.errors import InputError
from runtime.control.gate import Inputs, State, Velocity
from runtime.episodes.records import Header, Tick
from runtime.vision.camera import Frame


class Report(msgspec.Struct):
    state: State
    tick: Tick | None
    header: Header


class Telemetry:
    def __init__(self, address: str) -> None:
        host, _, port = address.rpartition(":")
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.connect((host, int(port)))
        except (OSError, ValueError, OverflowError) as error:
            raise InputError(f"cannot send telemetry to {address!r}; give HOST:PORT") from error
        self._socket.setblocking(False)

    def begin(self, header: Header) -> None:
        self._report = Report(State.COUNTDOWN, None, header)
        self._news = True

    def on_tick(self, tick: Tick, frame: Frame) -> None:
        self._report.tick, self._news = tick, True

    def on_step(self, inputs: Inputs, state: State, sent: Velocity) -> None:
        if self._news or state is not self._report.state:
            self._report.state, self._news = state, False
            with contextlib.suppress(OSError):  # Nobody has to be listening.
                self._socket.send(msgspec.json.encode(self._report))
