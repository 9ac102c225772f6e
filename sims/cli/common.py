"""The options that lay out a maze."""

import click

from runtime.cli import common
from sims.tmaze.choices import SCENARIOS, Layout

TASK = click.Choice(["tmaze"])

layout_options = common.options(
    click.option(
        "--room",
        type=common.SEED,
        metavar="N",
        help="Keep to one room's light, walls and cards.  [default: by the seed]",
    ),
    click.option(
        "--scenario",
        type=click.Choice(list(SCENARIOS)),
        default="standard",
        show_default=True,
        metavar="NAME",
        help="; ".join(f"{name}: {text}" for name, text in SCENARIOS.items()) + ".",
    ),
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
