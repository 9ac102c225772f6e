"""A gamepad's controls, and a virtual pad that shows them to SDL as if they were hardware."""

import ctypes
from typing import NamedTuple

from runtime.control.actuator import FINISH, FORWARD, LEFT, RIGHT
from runtime.control.pad import BUTTONS, DEAD_MAN, FULL_TILT, STICK_X, STICK_Y

_GAME_CONTROLLER, _AXES, _BUTTONS = 1, 6, 15
_INIT_GAME_CONTROLLER = 0x2000
_STICK = {FORWARD: (0, -FULL_TILT), LEFT: (-FULL_TILT, 0), RIGHT: (FULL_TILT, 0)}


class Controls(NamedTuple):
    x: int = 0
    y: int = 0
    buttons: int = 0  # one bit for each of SDL's buttons
    plugged: bool = True

    @classmethod
    def pressing(cls, *names: str) -> Controls:
        return cls(buttons=sum(1 << BUTTONS[name] for name in names))

    @classmethod
    def driving(cls, action: int) -> Controls:
        """The dead-man button held, and the stick or button for an action."""
        x, y = _STICK.get(action, (0, 0))
        return cls(x, y, 1 << DEAD_MAN[0] | (action == FINISH) << BUTTONS["finish"])


class VirtualPad:
    """Lives in the process that reads the pad. pygame does not wrap SDL's virtual joysticks, so we call SDL."""

    def __init__(self) -> None:
        import pygame.joystick

        # Looking symbols up through pygame's own module finds the very SDL that it uses.
        self._sdl = ctypes.CDLL(pygame.joystick.__file__)
        self._sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
        self._index = 0
        self._joystick: ctypes.c_void_p | None = None

    def show(self, controls: Controls) -> None:
        sdl = self._sdl
        if not sdl.SDL_WasInit(_INIT_GAME_CONTROLLER):
            self._joystick = None
            return
        if controls.plugged and not self._joystick:
            self._index = sdl.SDL_JoystickAttachVirtual(_GAME_CONTROLLER, _AXES, _BUTTONS, 0)
            self._joystick = ctypes.c_void_p(sdl.SDL_JoystickOpen(self._index))
        elif self._joystick and not controls.plugged:
            sdl.SDL_JoystickDetachVirtual(self._index)
            sdl.SDL_JoystickClose(self._joystick)
            self._joystick = None
        if self._joystick:
            sdl.SDL_JoystickSetVirtualAxis(self._joystick, STICK_X, controls.x)
            sdl.SDL_JoystickSetVirtualAxis(self._joystick, STICK_Y, controls.y)
            for button in range(_BUTTONS):
                sdl.SDL_JoystickSetVirtualButton(self._joystick, button, controls.buttons >> button & 1)
