import math
from pathlib import Path

import click

from runtime.cli import common


@click.command(cls=common.Command)
@click.argument("images", nargs=-1, required=True, type=common.PATH, metavar="IMAGE...")
@common.calibration_option
@click.option("--draw", type=common.PATH, metavar="DIR", help="Save each picture there, with its signs boxed.")
@common.json_option
def main(images: tuple[Path, ...], calibration: Path | None, draw: Path | None, as_json: bool) -> int:
    """Show which signs the detector sees in pictures, or in folders of them."""
    from firmware_bridge.errors import InputError
    from runtime import files
    from runtime.vision import photos
    from runtime.vision.calibration import load
    from runtime.vision.detector import Detector, annotate, describe

    room = load(calibration)
    detect, marker = Detector(room), room.marker.sign
    documents, lines, status = [], [], 0
    paths = [path for given in images for path in (photos.in_folder(given) if given.is_dir() else [given])]
    for index, path in enumerate(paths, 1):
        try:
            image = photos.read(path)
        except InputError as error:
            common.echo(f"Error: {error}", err=True)
            status = common.BAD_INPUT
            continue
        sightings = detect(image)
        signs = [
            {
                "name": s.name,
                "box": s.box,
                "bearing_deg": round(math.degrees(s.bearing_rad), 1),
                "distance_m": round(s.distance_m, 3) if s.name == marker else None,
            }
            for s in sightings
        ]
        documents.append({"file": str(path), "signs": signs})
        lines.append(f"{path}: {describe(sightings, marker)}")
        if draw:
            files.replace(draw / f"{index:03d}-{path.stem}.jpg", photos.encode(annotate(image, sightings, marker)))
    if documents:
        common.report(as_json, documents, "\n".join(lines))
    return status
