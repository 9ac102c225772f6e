"""The gamepad, read through SDL's controller layer, which names the axes and buttons alike on all common pads."""

import importlib.util
import os
from typing import Any

from runtime.control.actuator import FORWARD, LEFT, PAUSE, RIGHT

# SDL's numbers for the left stick, the shoulder buttons and the others that we use.
STICK_X, STICK_Y = 0, 1
DEAD_MAN = (9, 10)
BUTTONS = {"yes": 0, "no": 1, "finish": 2, "undo": 3, "quit": 4, "start": 6}  # A, B, X, Y, Back, Start
FULL_TILT = 32767

_PRESSES = {number: name for name, number in BUTTONS.items()}
_CENTRED, _PUSHED = 0.3, 0.5


class Gamepad:
    """The first pad attached, at any time. Use it from the main thread."""

    def __init__(self) -> None:
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        os.environ["SDL_VIDEODRIVER"] = "dummy"  # Events need the video system, and a robot has no display.
        os.environ["SDL_NO_SIGNAL_HANDLERS"] = "1"  # SDL would turn SIGTERM into an event.
        os.environ["SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS"] = "1"
        import pygame
        from pygame._sdl2 import controller

        self._pygame, self._controllers = pygame, controller
        pygame.display.init()
        controller.init()
        self.held = False  # the dead-man button
        self.action = PAUSE
        self._device: Any = None
        self._armed = False
        self.poll()

    @staticmethod
    def supported() -> bool:
        return importlib.util.find_spec("pygame") is not None

    @property
    def connected(self) -> bool:
        return self._device is not None

    @property
    def name(self) -> str:
        return str(self._device.name)

    def poll(self) -> list[str]:
        """Refresh `held` and `action`, and return the buttons pressed since the last call."""
        events = self._pygame.event.get()
        if self._device is not None and not self._device.attached():
            self._device = None
        elif self._device is None:
            pads = [i for i in range(self._controllers.get_count()) if self._controllers.is_controller(i)]
            self._device = self._controllers.Controller(pads[0]) if pads else None
        self.held = self.connected and any(self._device.get_button(button) for button in DEAD_MAN)
        self.action = self._read_stick() if self.held else PAUSE
        self._armed &= self.held
        down = self._pygame.CONTROLLERBUTTONDOWN
        return [_PRESSES[event.button] for event in events if event.type == down and event.button in _PRESSES]

    def disarm(self) -> None:
        """Ignore the stick until it has been centred."""
        self._armed = False

    def _read_stick(self) -> int:
        right, back = (self._device.get_axis(axis) / FULL_TILT for axis in (STICK_X, STICK_Y))
        tilt = max(abs(right), abs(back))
        self._armed |= tilt < _CENTRED  # A stick that is stuck or already pushed must not start the robot.
        if not self._armed or tilt < _PUSHED:
            return PAUSE
        if abs(right) > abs(back):
            return RIGHT if right > 0 else LEFT
        return FORWARD if back < 0 else PAUSE

    def close(self) -> None:
        self._device = None
        self._controllers.quit()
        self._pygame.display.quit()
