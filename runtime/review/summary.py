"""One row for each episode, and the tally of each policy's trials."""

from collections import Counter, defaultdict
from pathlib import Path

from msgspec import Struct

from firmware_bridge.errors import InputError
from runtime.episodes import folder
from runtime.episodes.audit import Entry, audit


class Row(Struct):
    name: str  # the path from the folder reviewed
    file: str
    kind: str
    policy: str | None
    result: str  # finished or stopped; a finished run is right, wrong or unmarked
    verdict: str | None
    fault: str | None
    reason: str
    ticks: int
    duration_s: float
    distance_m: float
    cues: tuple[str, ...]
    turns: tuple[str, ...]
    route: str
    peak_variance: float | None
    threshold: float | None
    takeover: bool
    dry_run: bool
    whole: bool
    trains: bool
    flags: list[str]


class Tally(Struct):
    """Each trial counts once: one that was stopped is neither right nor wrong, however it was marked."""

    policy: str
    sha256: str
    trials: int
    right: int
    wrong: int
    stopped: int
    unmarked: int
    takeovers: int
    faults: dict[str, int]

    def __str__(self) -> str:
        faults = ", ".join(f"{count} {fault.replace('_', ' ')}" for fault, count in self.faults.items())
        return (
            f"{self.policy} ({self.sha256[:8]}), {counted(self.trials, 'trial')}: "
            f"{self.right} right, {self.wrong} wrong, {self.stopped} stopped"
            + f" ({faults})" * bool(faults)
            + f", {self.unmarked} unmarked" * bool(self.unmarked)
            + f"; the gamepad took over in {self.takeovers}" * bool(self.takeovers)
        )


class Summary(Struct):
    path: str
    episodes: list[Row]
    tally: list[Tally]
    warnings: list[str]  # about the demonstrations as a set
    unreadable: list[str]
    aside: list[str]

    def totals(self) -> list[str]:
        """The demonstrations of each route, then the trials of each policy."""
        shown = [row for row in self.episodes if row.kind == "demonstration"]
        routes = Counter(row.route for row in shown if row.trains)
        ways = "".join(f"; {count}× {route}" for route, count in routes.most_common())
        line = f"{counted(len(shown), 'demonstration')}, {routes.total()} fit to train on{ways}"
        return [line] * bool(shown) + [str(tally) for tally in self.tally]


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def summarise(path: Path) -> tuple[Summary, list[Entry]]:
    """Of one episode, or of those in a folder. The entries are the rows' own, in order."""
    is_folder = path.is_dir()
    report = audit(folder.episodes(path) if is_folder else [path])
    aside = [str(each.relative_to(path)) for each in folder.episodes_aside(path)] if is_folder else []
    if not is_folder and report.unreadable:
        raise InputError(report.unreadable[0])
    if not (report.entries or report.unreadable or aside):
        raise InputError(f"there are no episodes in {path}; give a folder that robot-record or robot-run wrote")
    rows = [_row(entry, path if is_folder else path.parent) for entry in report.entries]
    trials = defaultdict(list)
    for entry, row in zip(report.entries, rows, strict=True):
        if row.kind == "run" and not row.dry_run:
            trials[entry.episode.header.policy_sha256 or ""].append(row)
    tallies = [_tally(sha256, group) for sha256, group in trials.items()]
    warnings = report.warnings if is_folder else []  # One demonstration is bound to turn only one way.
    return Summary(str(path), rows, tallies, warnings, report.unreadable, aside), report.entries


def _row(entry: Entry, root: Path) -> Row:
    episode = entry.episode
    header, outcome, ticks = episode.header, episode.outcome, episode.ticks
    result = outcome.outcome if outcome else "stopped"
    if result == "finished" and not entry.is_demonstration:
        result = episode.verdict or "unmarked"
    return Row(
        name=str(episode.path.relative_to(root)),
        file=str(episode.path),
        kind=header.kind,
        policy=header.policy,
        result=result,
        verdict=episode.verdict,
        fault=outcome.fault if outcome else "cut",
        reason=outcome.reason if outcome else "the file ends before the episode did",
        ticks=len(ticks),
        duration_s=round(ticks[-1].time_s - episode.go_s, 2) if ticks else 0.0,
        distance_m=round(ticks[-1].pose.travelled_m, 3) if ticks else 0.0,
        cues=entry.route.cues,
        turns=entry.route.turns,
        route=str(entry.route),
        peak_variance=max((t.variance for t in ticks if t.driver == "policy" and t.variance >= 0), default=None),
        threshold=header.limits.variance,
        takeover=not entry.is_demonstration and any(tick.driver == "pad" for tick in ticks),
        dry_run=header.dry_run,
        whole=episode.whole,
        trains=entry.trains,
        flags=entry.flags,
    )


def _tally(sha256: str, rows: list[Row]) -> Tally:
    results = Counter(row.result for row in rows)
    return Tally(
        policy=rows[0].policy or "",
        sha256=sha256,
        trials=len(rows),
        right=results["right"],
        wrong=results["wrong"],
        stopped=results["stopped"],
        unmarked=results["unmarked"],
        takeovers=sum(row.takeover for row in rows),
        faults=dict(Counter(row.fault for row in rows if row.fault).most_common()),
    )
