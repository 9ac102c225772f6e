"""The base's LEDs and sounds, which show the state to someone who stands by the robot and not the terminal."""

import math

from firmware_bridge.base import Link
from firmware_bridge.kobuki import commands
from firmware_bridge.kobuki.commands import Led, Tune
from runtime.control.gate import Gate, State

# The first LED is the gate's. The second says that a button is awaited.
READY = commands.leds(Led.OFF, Led.GREEN)
JUDGING = commands.leds(Led.OFF, Led.ORANGE)
DARK = commands.leds(Led.OFF, Led.OFF)
CLICK = commands.play(Tune.BUTTON)
SIGNALS = {
    State.COUNTDOWN: commands.leds(Led.ORANGE, Led.OFF),
    State.DRIVING: commands.leds(Led.GREEN, Led.OFF),
    State.HOLDING: commands.leds(Led.ORANGE, Led.OFF),
    State.ASKING: commands.leds(Led.ORANGE, Led.RED) + commands.play(Tune.RECHARGE),
    State.FINISHING: commands.leds(Led.GREEN, Led.OFF),
    State.FINISHED: DARK + commands.play(Tune.END),
    State.STOPPED: commands.leds(Led.RED, Led.OFF) + commands.play(Tune.ERROR),
}
_BEEP = commands.beep(880, 100)


class Indicator:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._state: State | None = None
        self._seconds_left = 0

    def show(self, gate: Gate, now_s: float) -> None:
        if gate.state is not self._state:
            self._state = gate.state
            self._link.write(SIGNALS[gate.state])
        if gate.state is State.COUNTDOWN and (seconds_left := math.ceil(gate.go_s - now_s)) != self._seconds_left:
            self._seconds_left = seconds_left
            self._link.write(_BEEP)
