import json
import random
import re

import cv2
import numpy as np
import pytest
from PIL import Image
from support import command, outside_data, refusal, simulated

from firmware_bridge.errors import InputError
from firmware_bridge.kobuki.odometry import Pose
from runtime.setup import live
from runtime.setup.colours import Lesson
from runtime.setup.examples import Example, from_folders
from runtime.setup.room import Room
from runtime.vision import photos
from runtime.vision.calibration import Lens, Marker, load
from runtime.vision.detector import Detector
from sims.robot.view import View
from sims.scene import Card, Scene, Segment
from sims.tmaze import maze
from sims.tmaze.choices import Layout

RED, GREEN, BLUE = (40, 35, 180), (50, 120, 25), (140, 55, 25)
MIDDLE, CORNER = (130, 90, 60, 60), (12, 12, 90, 90)


def photo(*patches):
    """A noisy wall with (colour, box) patches on it."""
    image = np.full((240, 320, 3), (165, 170, 175), np.uint8)
    for colour, (x, y, w, h) in patches:
        image[y : y + h, x : x + w] = colour
    return (image + np.random.default_rng(0).normal(0, 3, image.shape)).clip(0, 255).astype(np.uint8)


def learn(signs, backgrounds=()):
    def examples(images):
        return [Example.of(f"{index}.png", image) for index, image in enumerate(images)]

    lesson = Lesson({name: examples(images) for name, images in signs.items()}, examples(backgrounds))
    return Room.learn(lesson, Marker(next(iter(signs))), Lens())


def seen(calibration, image):
    return [sighting.name for sighting in Detector(calibration)(image)]


@pytest.fixture(scope="module")
def real():
    folder = outside_data("photos")
    return {name: from_folders([folder / name]) for name in ("red", "green", "blue", "background")}


@pytest.mark.parametrize(("each", "backgrounds"), [(1, 0), (3, 0), (3, 4), (5, 4)])
def test_real_photographs_that_were_held_out_are_read(real, each, backgrounds):
    """With -s, this prints the figures in docs/calibration.md."""
    right, false = [], []
    for seed in range(30):
        rng = random.Random(seed)
        given = {name: rng.sample(real[name], backgrounds if name == "background" else each) for name in real}
        signs = {name: given[name] for name in ("red", "green", "blue")}
        calibration = Room.learn(Lesson(signs, given["background"]), Marker(), Lens()).calibration
        for name, examples in real.items():
            readings = [seen(calibration, e.search.image) for e in examples if e not in given[name]]
            right += [reading == [name] for reading in readings if name in signs]
            false += [reading != [] for reading in readings if name not in signs]
    print(
        f"\n{each} a sign, {backgrounds} backgrounds: {sum(right)}/{len(right)} read, {sum(false)}/{len(false)} false"
    )
    assert np.mean(right) >= 0.98 and np.mean(false) <= 0.05


def test_a_larger_thing_that_is_in_every_picture_is_not_taken_for_the_sign():
    poster = ((20, 200, 220), CORNER)
    room = learn({"a": [photo(poster, (RED, MIDDLE))], "b": [photo(poster, (BLUE, MIDDLE))]}, [photo(poster)])
    assert seen(room.calibration, photo(poster)) == room.warnings == []
    assert seen(room.calibration, photo((RED, CORNER), (BLUE, MIDDLE))) == ["a", "b"]


@pytest.mark.parametrize("thing", [((28, 25, 128), CORNER), (RED, (20, 20, 7, 7))], ids=["darker", "a speck"])
def test_a_background_narrows_a_sign_just_enough_to_leave_out_what_is_like_it(thing):
    signs, background = {"red": [photo((RED, MIDDLE))]}, photo(thing)
    assert seen(learn(signs).calibration, background) == ["red"]
    room = learn(signs, [background])
    assert seen(room.calibration, background) == room.warnings == []
    assert seen(room.calibration, photo(((36, 31, 160), (20, 20, 14, 14)))) == ["red"]


def test_near_colours_share_out_the_range_between_them_with_a_warning():
    signs = {"red": [photo((RED, MIDDLE))], "rust": [photo(((35, 45, 180), MIDDLE))]}
    room = learn(signs)
    assert [seen(room.calibration, images[0]) for images in signs.values()] == [["red"], ["rust"]]
    assert room.warnings[0].startswith("red is so close to rust")


def test_what_cannot_be_separated_or_seen_is_warned_of():
    red, green = photo((RED, MIDDLE)), photo((GREEN, MIDDLE))
    room = learn({"red": [red], "ruby": [photo(((42, 35, 175), MIDDLE))], "green": [green, photo()]}, [green])
    assert [re.split("[,;]", warning)[0] for warning in room.warnings] == [
        "red cannot be separated from ruby",
        "ruby cannot be separated from red",
        "green is not seen in 1 of 2 pictures",
        "green cannot be separated from the background in 1 of 1 pictures",
    ]
    assert room.seen("green") == 1


class Helper:
    """The camera in a simulated room, and a person who holds each card where asked, or `misjudges` where."""

    def __init__(self, room, colours=("red", "green", "blue"), zoom=1.0, misjudges=lambda distance_m: distance_m):
        scene = maze.build(Layout("both-cues", None, colours), 0, room).scene
        self.colours = {card.name: card.colour for card in scene.cards}
        self.view, self.walls, self.zoom, self.misjudges = View(room), scene.walls, zoom, misjudges
        self.requests = []

    def picture(self, name, distance_m, left_m=0.0):
        x_m = min(0.59, distance_m - 2)
        edge = Segment((x_m, left_m - 0.1), (x_m, left_m + 0.1))
        cards = (Card(name, edge, self.colours[name]),) if name in self.colours else ()
        walls = tuple(wall for wall in self.walls if max(wall.a[0], wall.b[0]) > -1)  # all but the one behind
        image = self.view.render(Scene(walls, cards), Pose(x_m - distance_m))
        x, y = (round(size / 2 * (1 - 1 / self.zoom)) for size in (640, 480))
        return image[y : 480 - y, x : 640 - x]

    def snapshot(self):
        asked = re.search(r"Hold the (.+) card (\d) m", self.requests[-1])
        return self.picture(asked[1], self.misjudges(float(asked[2]))) if asked else self.picture(None, 1.0)

    def wait(self):
        pass

    def lock(self):
        return Lens(60, 156, 4600)

    def calibrate(self, *names):
        names = names or list(self.colours)
        return live.calibrate(self, names, Marker(names[0]), self.requests.append)


@pytest.mark.parametrize(
    ("room", "colours"),
    [(0, ("red", "green", "blue")), (3, ("blue", "red", "green")), (5, ("orange", "yellow", "cyan"))],
)
def test_a_live_calibration_holds_from_half_a_metre_to_the_far_end(room, colours):
    helper = Helper(room, colours)
    result = helper.calibrate()
    assert result.warnings == [] and result.calibration.camera.exposure == 156
    for name in colours:
        for distance_m, left_m in [(0.5, 0.0), (1.2, 0.5), (1.2, -0.5), (4.6, 0.0)]:
            (sighting,) = Detector(result.calibration)(helper.picture(name, distance_m, left_m))
            assert (sighting.name, sighting.distance_m) == (name, pytest.approx(distance_m, rel=0.06))


def test_the_field_of_view_of_another_lens_is_measured():
    assert Helper(1, zoom=1.5).calibrate("red").calibration.camera.field_of_view_deg == pytest.approx(42.1, abs=1)


def test_distances_that_were_not_measured_are_noticed():
    (warning,) = Helper(1, misjudges=lambda distance_m: distance_m**0.5).calibrate("red").warnings
    assert "distances disagree" in warning
    with pytest.raises(InputError, match="fits no usual camera"):
        Helper(1, misjudges=lambda distance_m: distance_m * 0.3).calibrate("red")


def test_a_card_that_is_not_seen_is_asked_for_again_before_giving_up():
    helper = Helper(1)
    with pytest.raises(InputError, match="no pink card was seen"):
        helper.calibrate("pink")
    assert sum(request.startswith("No card was seen") for request in helper.requests) == 2


def test_robot_calibrate_learns_red_green_and_blue_from_the_scripted_card_holder(tmp_path):
    report = simulated(tmp_path, "--room 2 --person card-holder", "robot-calibrate", "--json")
    assert report["exit_status"] == report["travelled_m"] == 0
    assert ["cannot be locked" in warning for warning in report["output"]["warnings"]] == [True]
    room = load(tmp_path / "room.toml")
    assert room.camera.field_of_view_deg == pytest.approx(60, abs=2)
    assert [seen(room, Helper(2).picture(name, 3.0)) for name in room.signs] == [["red"], ["green"], ["blue"]]


def test_photographs_and_names_work_as_people_make_them(tmp_path):
    odd = '<b>"grün".$(x)</b> \\ #1'
    for folder in ("from phone", "a=b/nested.png"):
        (tmp_path / folder).mkdir(parents=True)
    exif = Image.Exif()
    exif[0x0112] = 6  # stored on its side
    phone = cv2.resize(photo((RED, (130, 70, 40, 80))), (4032, 3024))
    Image.fromarray(np.rot90(phone[..., ::-1])).save(tmp_path / "from phone/IMG 1.JPG", exif=exif)
    (tmp_path / "from phone/._IMG 1.JPG").write_bytes(b"\0\5\26\7")
    cv2.imwrite(str(tmp_path / "a=b/nested.png/alpha.PNG"), cv2.cvtColor(photo((GREEN, MIDDLE)), cv2.COLOR_BGR2BGRA))
    (tmp_path / "my room.toml").write_text("# edited by hand")

    signs = "--sign", "stop sign=from phone", "--sign", f"{odd}=a=b"
    result = command("robot-calibrate", *signs, "--out", "my room.toml", "--json", cwd=tmp_path)
    document, room = json.loads(result.stdout), load(tmp_path / "my room.toml")
    assert (result.returncode, document["warnings"], list(room.signs)) == (0, [], ["stop sign", odd])
    (marker,) = Detector(room)(photos.read(tmp_path / "from phone/IMG 1.JPG"))
    assert (marker.name, marker.box[3] / marker.box[2]) == (room.marker.sign, pytest.approx(2, rel=0.05))
    assert seen(room, photo((GREEN, CORNER))) == [odd]
    assert (tmp_path / document["backup"]).read_text() == "# edited by hand"
    assert (photos.read(tmp_path / document["preview"]) == GREEN).all(axis=2).any()


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("--sign red=wall", "no coloured sign"),
        ("--sign red=missing", "no folder missing"),
        ("--sign red=red --background cut", "cut.jpg"),
        ("--sign red=red --sign blue", "no folder for blue"),
        ("--sign red=", "NAME=DIR"),
        ("--sign =red", "cannot name a sign"),
        ("--sign red=red --marker blue", "choose from red"),
        ("--camera missing.avi", "--camera"),
        ("--camera missing.avi --out room.toml/new.toml", "cannot write"),
    ],
)
def test_a_failed_run_names_its_cause_and_leaves_the_old_calibration(tmp_path, words, named):
    pictures = {"red": photos.encode(photo((RED, MIDDLE))), "wall": photos.encode(photo()), "cut": b"\xff\xd8"}
    for name, data in pictures.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / f"{name}.jpg").write_bytes(data)
    (tmp_path / "room.toml").write_text("old")
    assert named in refusal(command("robot-calibrate", *words.split(), cwd=tmp_path))
    assert {path.name: path.read_text() for path in tmp_path.iterdir() if path.is_file()} == {"room.toml": "old"}
