import sys
from pathlib import Path

import click

from firmware_bridge.errors import InputError
from runtime.cli import common


@click.command(cls=common.Command)
@click.option(
    "--sign",
    "signs",
    multiple=True,
    metavar="NAME[=DIR]",
    help="A sign to learn, at the camera or from a folder of its pictures. Repeat it.  [default: red, green, blue]",
)
@click.option(
    "--background", "backgrounds", type=common.PATH, multiple=True, metavar="DIR", help="Pictures with no sign in them."
)
@click.option(
    "--marker", metavar="NAME", help="The sign whose distance is measured.  [default: red, or else the first]"
)
@click.option(
    "--marker-height", type=common.Number(0.01, 2), default=0.2, show_default=True, metavar="M", help="In metres."
)
@click.option(
    "--field-of-view",
    type=common.Number(10, 170),
    default=60.0,
    show_default=True,
    metavar="DEGREES",
    help="The camera's, from side to side. Only for folders: at the camera it is measured.",
)
@common.camera_option
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="room.toml",
    show_default=True,
    help="The calibration. A preview picture goes beside it, and an earlier file is kept as .bak.",
)
@common.json_option
def main(
    signs: tuple[str, ...],
    backgrounds: tuple[Path, ...],
    marker: str | None,
    marker_height: float,
    field_of_view: float,
    camera: str,
    out: Path,
    as_json: bool,
) -> int:
    """Learn the colours of your signs in your room. The robot does not move.

    \b
    At the camera:  robot-calibrate --sign purple --sign yellow --marker purple
    From folders:   robot-calibrate --sign red=photos/red --sign blue=photos/blue --background photos/empty
    """
    from contextlib import closing

    import msgspec

    from runtime.setup import disk, examples, live
    from runtime.setup.colours import Lesson
    from runtime.setup.room import Room
    from runtime.vision.calibration import BUILT_IN, Lens, Marker, check_names
    from runtime.vision.camera import CaptureCamera

    folders = _folders(signs or tuple(BUILT_IN.signs), bool(backgrounds))
    names = list(folders)
    target = Marker(marker or (BUILT_IN.marker.sign if BUILT_IN.marker.sign in names else names[0]), marker_height)
    check_names(names, target.sign)
    disk.free_bytes(out.parent)
    if any(folders.values()):
        pictures = {name: examples.from_folders(given) for name, given in folders.items()}
        room = Room.learn(Lesson(pictures, examples.from_folders(backgrounds)), target, Lens(field_of_view))
    else:
        with closing(CaptureCamera(camera, Lens())) as capture:
            room = live.calibrate(capture, names, target, _ask)
    preview, backup = room.write(out)

    for warning in room.warnings:
        common.echo(f"Warning: {warning}", err=True)
    counts = {name: {"seen": room.seen(name), "pictures": len(room.lesson.signs[name])} for name in names}
    lines = [
        f"{name}: hue {c.hue[0]}–{c.hue[1]}°, saturation {c.saturation[0]}–{c.saturation[1]}, "
        f"value {c.value[0]}–{c.value[1]}; seen in {counts[name]['seen']} of {counts[name]['pictures']} pictures"
        for name, c in room.calibration.signs.items()
    ]
    view_deg = room.calibration.camera.field_of_view_deg
    lines += [
        f"The marker is {target.sign}, {marker_height:g} m tall, in a {view_deg:g}° view.",
        f"Wrote {out}{f' (the earlier one is now {backup})' if backup else ''}. Look at {preview}.",
    ]
    document = {"out": out, "preview": preview, "backup": backup, "calibration": msgspec.to_builtins(room.calibration)}
    common.report(as_json, document | {"signs": counts, "warnings": room.warnings}, "\n".join(lines))
    return 0


def _folders(signs: tuple[str, ...], has_background: bool) -> dict[str, list[Path]]:
    """Each sign's folders: none at all for the camera."""
    folders: dict[str, list[Path]] = {}
    for sign in signs:
        name, equals, folder = sign.partition("=")
        if equals and not folder:
            raise InputError(f"--sign {sign} names no folder; write it as NAME=DIR, with no space after the =")
        folders.setdefault(name.strip(), []).extend([Path(folder)] if folder else [])
    if (has_background or any(folders.values())) and (bare := [name for name in folders if not folders[name]]):
        raise InputError(f"there is no folder for {', '.join(bare)}; give every sign as --sign NAME=DIR, or no folders")
    return folders


def _ask(request: str) -> None:
    common.echo(f"{request}, then press Enter.", err=True)
    if not sys.stdin.buffer.readline():
        raise InputError("standard input ended; run this in a terminal, or give folders with --sign NAME=DIR")
