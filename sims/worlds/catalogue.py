"""The built-in worlds."""

from functools import partial
from operator import methodcaller
from typing import cast

from sims.streets import env as streets
from sims.streets.town import PAINTS, Plan
from sims.worlds.names import STREETS
from sims.worlds.world import World

_EXPERT = methodcaller("expert")


def world(name: str, size: int | None = None, scenario: str = "standard", render_mode: str | None = None) -> World:
    """`name` is one of `names.WORLDS`."""
    if name in STREETS:
        make = partial(streets.StreetsEnv, cast(Plan, name), size, scenario, render_mode)
        return World(
            name,
            make,
            _EXPERT,
            max_steps=10**6,
            features=streets.FEATURES,
            actions=streets.ACTIONS,
            flags=len(PAINTS),
            cues=2,
        )
    from sims.worlds import minigrid_memory as memory

    # MiniGrid's own limit is 5 × size² steps. Ten crossings are plenty, and a lost policy then costs far less time.
    return World(
        name,
        partial(memory.MiniGridMemory, size, scenario, render_mode),
        _EXPERT,
        max_steps=10 * (size or 17),
        features=memory.FEATURES,
        actions=memory.ACTIONS,
        flags=memory.CUES,
        cues=memory.CUES,
    )
