from contextlib import nullcontext
from functools import partial
from pathlib import Path

import click

from runtime.cli import common
from trainer.bench.catalogue import BENCHMARKS


@click.command(
    cls=common.Command,
    context_settings={"show_default": True},
    epilog="\b\nBenchmarks:\n" + "\n".join(f"  {name:16} {text}" for name, (_, text) in BENCHMARKS.items()),
)
@click.argument("name", type=click.Choice(list(BENCHMARKS)), metavar="NAME")
@click.option("--seeds", type=click.IntRange(1, 100), default=5, metavar="N", help="Training seeds.")
@click.option(
    "--scale",
    type=common.Number(0, 100, min_open=True),
    default=1.0,
    help="Multiplies episodes, tries and, for worlds, updates.",
)
@click.option("--jobs", type=click.IntRange(1, 1024), help="Processes to use.  [default: one a core]")
@click.option("--dask", metavar="ADDRESS", help="Send the jobs to this Dask scheduler, such as tcp://HOST:8786.")
@click.option("--out", type=common.PATH, default="results", metavar="DIR", help="For results, plots and finished jobs.")
@common.json_option
def main(name: str, seeds: int, scale: float, jobs: int | None, dask: str | None, out: Path, as_json: bool) -> None:
    """Measure one table or figure of the docs.

    Finished jobs are kept in DIR, so a stopped benchmark resumes. After changing the code, use an empty DIR.
    """
    import importlib

    import msgspec

    from runtime import files
    from sims.draw import plots
    from trainer.bench.runner import Runner, cluster, table

    benchmark = getattr(importlib.import_module(f"trainer.bench.{BENCHMARKS[name][0]}"), name.replace("-", "_"))
    with cluster(dask) if dask else nullcontext():
        rows, figures = benchmark(Runner(out, range(seeds), jobs or -1, scale, partial(common.echo, err=True)))
    files.replace(out / f"{name}.json", msgspec.json.format(msgspec.json.encode(rows)))
    paths = [out / f"{title}.png" for title in figures]
    for path, figure in zip(paths, figures.values(), strict=True):
        plots.save(figure, path)
    saved = ", ".join(map(str, [out / f"{name}.json", *paths]))
    common.report(as_json, {"rows": rows, "figures": paths}, f"{table(rows)}\n\nSaved {saved}")
