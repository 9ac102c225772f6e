import sys
from pathlib import Path

import click

from runtime.cli import common


@click.command(cls=common.Command)
@click.argument("path", type=common.PATH)
@click.option("--html", type=common.PATH, metavar="FILE", help="Also write a report that any browser opens.")
@click.option(
    "--set-aside", multiple=True, metavar="EPISODE", help="Move it to PATH/aside, where nothing trains on it."
)
@click.option("--restore", multiple=True, metavar="EPISODE", help="Bring it back from there.")
@common.json_option
def main(path: Path, html: Path | None, set_aside: tuple[str, ...], restore: tuple[str, ...], as_json: bool) -> int:
    """List the episodes at PATH, a file or a folder: tally the trials, and flag doubtful demonstrations.

    EPISODE is a number, a file name or "all", and both options may be repeated. Nothing is ever deleted.

    \b
    Example: robot-review demos --set-aside 7 --html report.html
    """
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise click.UsageError(f"--html would write to {html}; give a name that ends in .html.")
    if (set_aside or restore) and not path.is_dir():
        raise click.UsageError(f"{path} is not a folder; give the episodes' folder, and name one after the option.")

    import msgspec

    from runtime.episodes import folder
    from runtime.review import report, summary, table

    moves = [(folder.set_aside, each) for each in folder.choose(path, set_aside, aside=False)]
    moves += [(folder.restore, each) for each in folder.choose(path, restore, aside=True)]
    for move, source in moves:
        common.echo(table.printable(f"Moved {source} to {move(source)}"), err=True)
    overview, entries = summary.summarise(path)
    lines = table.lines(overview)
    if html:
        with click.progressbar(entries, file=sys.stderr, hidden=not sys.stderr.isatty()) as shown:
            report.write(overview, shown, html)
        lines.append(f"Report: {html}")
    common.report(as_json, msgspec.to_builtins(overview) | {"html": html}, "\n".join(map(table.printable, lines)))
    return 0
