"""The review as one self-contained HTML file. Names enter it only as JSON, which its script shows as text."""

import json
from collections.abc import Iterable
from importlib import resources
from pathlib import Path
from string import Template

import msgspec

from runtime import files
from runtime.episodes.audit import Entry
from runtime.review import table
from runtime.review.summary import Summary
from runtime.review.timeline import timeline

# Shared evenly among the episodes, so that the file stays small enough to copy over Wi-Fi.
_FRAMES, _LEAST_FRAMES = 1500, 8
_MEMORIES, _LEAST_MEMORIES = 8000, 20


def write(summary: Summary, entries: Iterable[Entry], path: Path) -> None:
    count = max(1, len(summary.episodes))
    budget = max(_LEAST_FRAMES, _FRAMES // count), max(_LEAST_MEMORIES, _MEMORIES // count)
    episodes = [
        msgspec.structs.asdict(row) | {"cells": table.cells(row)} | timeline(entry, *budget)
        for row, entry in zip(summary.episodes, entries, strict=True)
    ]
    data = {
        "path": summary.path,
        "headings": table.HEADINGS,
        "totals": summary.totals(),
        "problems": summary.warnings + summary.unreadable,
        "aside": summary.aside,
        "episodes": episodes,
    }
    page = Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        script=_asset("charts.js") + _asset("page.js"),
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),  # or a name could close the element
    )
    files.replace(path, page.encode())


def _asset(name: str) -> str:
    return resources.files("runtime.review").joinpath(name).read_text(encoding="utf-8")
