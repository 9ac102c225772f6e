from pathlib import Path

import click

from firmware_bridge.errors import InputError
from runtime import files
from runtime.cli import common
from runtime.setup import cards


@click.command(cls=common.Command, epilog=f"Colours by name: {', '.join(cards.INKS)}.")
@click.argument("colours", nargs=-1, metavar="[COLOUR]...")
@click.option(
    "--paper", type=click.Choice(list(cards.PAPERS_MM), case_sensitive=False), default="a4", show_default=True
)
@click.option(
    "--size", type=common.Number(0.02, 0.2), default=0.2, show_default=True, metavar="M", help="Each side, in metres."
)
@click.option("--out", type=common.PATH, default="cards.pdf", show_default=True, help="The PDF to write.")
@common.json_option
def main(colours: tuple[str, ...], paper: str, size: float, out: Path, as_json: bool) -> int:
    """Make a PDF of square cards to print, one on each page: red, green and blue unless you name others.

    \b
    Example: robot-cards purple yellow goal=00a0a0 --paper letter
    """
    if out.suffix.lower() != ".pdf":
        raise InputError(f"the cards are a PDF, and {out} is not named as one; end --out in .pdf")
    chosen = [cards.Card.parse(colour) for colour in colours or ("red", "green", "blue")]
    files.replace(out, cards.pdf(chosen, paper, size))
    listed = [{"name": card.name, "colour": f"#{card.rgb.hex()}"} for card in chosen]
    common.report(
        as_json,
        {"out": out, "paper": paper, "size_m": size, "cards": listed},
        f"Wrote {out}: {', '.join(card.name for card in chosen)}. "
        f"Print it on {paper.capitalize()} paper at 100%, then measure the ruler on a page.",
    )
    return 0
