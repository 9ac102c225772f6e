"""Driving a world from the keyboard, in a window."""

import numpy as np
import pygame

from sims.draw import window
from sims.draw.top_view import BACKGROUND, INK
from sims.worlds.names import STREETS
from sims.worlds.plays import FORMAT, Play
from sims.worlds.world import Episode, World

_KEYS = {"stop": pygame.K_SPACE, "left": pygame.K_LEFT, "right": pygame.K_RIGHT, "forward": pygame.K_UP}
_SIDE, _FOOTER = 640, 32
_RATE_HZ = 10
_LEGEND = "Arrows drive    Space stops on yellow    N starts again    Q quits"


class Keyboard:
    """Time passes only on a key, so a pause is never recorded."""

    def __init__(self, world: World) -> None:
        """The world must render arrays."""
        self.quit = False
        self._world, self._env = world, world.make()
        names = [action.name for action in world.describe()[1]]
        self._actions = {key: names.index(name) for name, key in _KEYS.items() if name in names}
        self._screen = window.open_window((_SIDE, _SIDE + _FOOTER), "robot-play", "run it on a desktop")
        pygame.font.init()
        legend = _LEGEND if "stop" in names else _LEGEND.replace("Space stops on yellow    ", "")
        self._legend = pygame.font.Font(None, 24).render(legend, True, INK)

    def play(self, seed: int) -> Play | None:
        """None if the person gave it up."""
        episode, clock = Episode(self._world, self._env, seed), pygame.Clock()
        play = Play(FORMAT, self._world.name, seed, False, [], [])
        while episode.running:
            self._draw()
            clock.tick(_RATE_HZ)
            events, held = pygame.event.get(), pygame.key.get_pressed()
            tapped = {event.key for event in events if event.type == pygame.KEYDOWN}
            self.quit = pygame.K_q in tapped or any(event.type == pygame.QUIT for event in events)
            if self.quit or pygame.K_n in tapped:
                return None
            # On a grid, one tap too long would be a second turn.
            holds = self._world.name in STREETS
            pressed = (key for key in self._actions if key in tapped or (holds and held[key] and key != _KEYS["stop"]))
            if key := next(pressed, None):
                play.features.append(episode.features.tolist())
                play.actions.append(self._actions[key])
                episode.step(self._actions[key])
        play.success = episode.success
        return play

    def _draw(self) -> None:
        picture: object = self._env.render()
        assert isinstance(picture, np.ndarray)
        self._screen.fill(BACKGROUND)
        self._screen.blit(
            pygame.transform.smoothscale(pygame.surfarray.make_surface(picture.swapaxes(0, 1)), (_SIDE, _SIDE))
        )
        self._screen.blit(self._legend, (10, _SIDE + 8))
        pygame.display.flip()

    def close(self) -> None:
        self._env.close()
        pygame.display.quit()
