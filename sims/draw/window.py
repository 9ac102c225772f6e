"""Opening a pygame window."""

import os

import pygame

from firmware_bridge.errors import InputError


def open_window(size: tuple[int, int], title: str, remedy: str) -> pygame.Surface:
    """Call it before starting threads: setting an environment variable crashes a thread that is reading one."""
    os.environ["SDL_NO_SIGNAL_HANDLERS"] = "1"
    os.environ.setdefault("XDG_RUNTIME_DIR", "/")  # Without one, libwayland complains on standard error.
    try:
        pygame.display.init()
        if pygame.display.get_driver() == "offscreen" and "SDL_VIDEODRIVER" not in os.environ:
            raise pygame.error("there is no display")
        pygame.display.set_caption(title)
        return pygame.display.set_mode(size)
    except pygame.error as error:
        raise InputError(f"cannot open a window: {error}; {remedy}") from error
