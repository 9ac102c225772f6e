"""The review as text."""

from runtime.review.summary import Row, Summary

HEADINGS = ("episode", "driver", "time", "path", "cues → turns", "doubt", "result")
_RIGHT_ALIGNED = ("time", "path")


def cells(row: Row) -> tuple[str, ...]:
    """A row under `HEADINGS`. The report's table shows the same."""
    driver = "pad" if row.kind == "demonstration" else "policy+pad" if row.takeover else "policy"
    doubt = (
        "-" if row.peak_variance is None or row.threshold is None else f"{row.peak_variance:.2f}/{row.threshold:.2f}"
    )
    result = row.result + (f": {row.fault.replace('_', ' ')}" if row.fault else "") + " (dry run)" * row.dry_run
    return row.name, driver, f"{row.duration_s:.1f} s", f"{row.distance_m:.2f} m", row.route, doubt, result


def lines(summary: Summary) -> list[str]:
    grid = [HEADINGS, *map(cells, summary.episodes)] if summary.episodes else []
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    flags = [[], *(row.flags for row in summary.episodes)]
    text = []
    for row, its_flags in zip(grid, flags, strict=False):
        columns = zip(row, widths, HEADINGS, strict=True)
        padded = (cell.rjust(width) if name in _RIGHT_ALIGNED else cell.ljust(width) for cell, width, name in columns)
        text += ["  ".join(padded).rstrip(), *(f"  ! {flag}" for flag in its_flags)]
    if len(summary.episodes) == 1:
        text.append(f"It ended because {summary.episodes[0].reason}.")
    text += [""] * bool(grid) + summary.totals()
    text += [f"Warning: {warning}" for warning in summary.warnings]
    text += [f"Unreadable: {reason}" for reason in summary.unreadable]
    if summary.aside:
        text.append(f"Set aside: {', '.join(summary.aside)}")
    return text


def printable(line: str) -> str:
    """Names come from files, and must not reach a terminal as control codes or undecodable bytes."""
    return "".join(character if character.isprintable() else "?" for character in line)
