import json

import cv2
import numpy as np
import pytest
from support import command, outside_data

from runtime.vision import photos
from runtime.vision.calibration import BUILT_IN
from runtime.vision.detector import Detector

detect = Detector(BUILT_IN)


def wall(width=640, height=480):
    return np.full((height, width, 3), 170, np.uint8)


def test_real_photographs_are_read_with_no_wrong_colour():
    folder = outside_data("photos")
    for name in BUILT_IN.signs:
        found = [{s.name for s in detect(photos.read(path))} for path in photos.in_folder(folder / name)]
        assert found.count({name}) >= 0.9 * len(found)
        assert all(names <= {name} for names in found)
    assert detect(photos.read(folder / "background/maze_wall_105.png")) == []


@pytest.mark.parametrize("width", [320, 640, 1280])
@pytest.mark.parametrize("distance_m", [0.5, 1.0, 4.6])
def test_distance_comes_from_the_height_at_any_resolution_even_if_clipped(width, distance_m):
    image, tall = wall(width, width * 3 // 4), round(0.866 * width * 0.2 / distance_m)
    image[50 : 50 + tall, : max(tall // 2, width // 30)] = (50, 40, 170)
    (marker,) = detect(image)
    assert (marker.name, marker.distance_m) == ("red", pytest.approx(distance_m, rel=0.02))
    assert marker.bearing_rad > 0.4


@pytest.mark.parametrize(
    ("name", "hsv"),
    [("red", (356, 175, 165)), ("red", (4, 255, 255)), ("green", (140, 160, 66)), ("blue", (232, 150, 48))],
)
def test_dark_noisy_compressed_cards_are_seen(name, hsv):
    image = wall()
    image[200:240, 300:340] = cv2.cvtColor(np.uint8([[(hsv[0] // 2, *hsv[1:])]]), cv2.COLOR_HSV2BGR)
    noisy = (image + np.random.default_rng(0).normal(0, 6, image.shape)).clip(0, 255).astype(np.uint8)
    for picture in (noisy, photos.decode(photos.encode(noisy, quality=70))):
        (sighting,) = detect(picture)
        assert (sighting.name, sighting.box[3]) == (name, pytest.approx(40, abs=2))


def test_specks_stripes_and_tiny_pictures_are_no_signs():
    image = wall()
    image[100:106, 100:106] = image[:, 300:312] = (0, 0, 255)
    assert detect(image) == detect(wall(1, 1)) == detect(wall(5000, 2)) == []


def test_robot_detect_names_the_bad_file_and_reads_the_rest(tmp_path):
    image = wall()
    image[100:150, 100:150] = (200, 40, 20)
    cv2.imwrite(str(tmp_path / "a card.png"), image)
    (tmp_path / "cut.jpg").write_bytes(b"\xff\xd8")
    result = command("robot-detect", "cut.jpg", "a card.png", "--json", "--draw", "out", cwd=tmp_path)
    assert result.returncode == 2 and "cut.jpg" in result.stderr
    ((file, signs),) = (entry.values() for entry in json.loads(result.stdout))
    assert (file, [sign["name"] for sign in signs]) == ("a card.png", ["blue"])
    assert (photos.read(next((tmp_path / "out").iterdir())) != image).any()
