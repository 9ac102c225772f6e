"""The options that lay out a maze or a world."""

import click

from runtime.cli import common
from sims.tmaze.choices import SCENARIOS, Layout
from sims.worlds.names import MINIGRID_SCENARIOS, STREET_SCENARIOS, STREETS

TASK = click.Choice(["tmaze"])


def _listed(title: str, scenarios: dict[str, str]) -> str:
    return "\n".join([f"\b\nScenarios of {title}:", *(f"  {name:15} {text}" for name, text in scenarios.items())])


MAZE_SCENARIOS = _listed("tmaze", SCENARIOS)
WORLD_SCENARIOS = f"{_listed(', '.join(STREETS), STREET_SCENARIOS)}\n\n{_listed('minigrid-memory', MINIGRID_SCENARIOS)}"

size_option = click.option(
    "--size", type=int, metavar="N", help="Turns on a street grid, or MiniGrid's side.  [default: 2 to 8 turns; 17]"
)
layout_options = common.options(
    click.option(
        "--room",
        type=common.SEED,
        metavar="N",
        help="Keep to one room's light, walls and cards.  [default: by the seed]",
    ),
    click.option("--scenario", default="standard", show_default=True, metavar="NAME", help="One of those below."),
    click.option(
        "--cue", metavar="COLOUR", help="Such as green, or left or right.  [default: alternates with the seed]"
    ),
    click.option(
        "--colours",
        default="red,green,blue",
        show_default=True,
        metavar="MARKER,LEFT,RIGHT",
        help="The cards' colours.",
    ),
)


def layout(scenario: str, cue: str | None, colours: str) -> Layout:
    return Layout(scenario, cue, tuple(name.strip() for name in colours.lower().split(",")))
