import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firmware_bridge.errors import InputError
from runtime.vision.calibration import BUILT_IN, FORMAT, Calibration, Colour, Lens, Marker, load, save
from runtime.vision.detector import Detector
from sims.stage import Stage
from sims.tmaze.choices import Layout

FORMAT_1 = """format = 1

[camera]
field_of_view_deg = 58.5
exposure = 156
white_balance_k = 4600

[marker]
sign = "grün"
height_m = 0.15

[signs."grün"]
hue = [350, 12]  # through 360°
saturation = [140, 255]
value = [70, 230]
min_area_percent = 0.05
"""

names = st.text(min_size=1).filter(lambda name: name.isprintable() and name.strip())
levels = st.tuples(st.floats(0, 255), st.integers(0, 255)).map(lambda pair: tuple(sorted(pair)))
colours = st.builds(Colour, st.tuples(st.floats(0, 360), st.floats(0, 360)), levels, levels, st.floats(1e-9, 100))
held = st.none() | st.floats(1, 1e6)
calibrations = st.dictionaries(names, colours, min_size=1, max_size=3).flatmap(
    lambda signs: st.builds(
        Calibration,
        st.just(FORMAT),
        st.just(signs),
        st.builds(Marker, st.sampled_from(list(signs)), st.floats(0.01, 2)),
        st.builds(Lens, st.floats(10, 170), held, held),
    )
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("my room") / "room 1.toml"


@pytest.fixture(scope="module")
def picture():
    return Stage(Layout(), 0).picture()[::4, ::4].copy()


@settings(max_examples=50)
@given(calibrations)
def test_any_calibration_comes_back_as_it_was_saved_and_the_detector_takes_it(path, picture, calibration):
    save(calibration, path)
    loaded = load(path)
    assert loaded == calibration and list(loaded.signs) == list(calibration.signs)
    Detector(loaded)(picture)


@given(
    st.integers(0, len(FORMAT_1)),
    st.integers(0, 12),
    st.binary(max_size=4) | st.sampled_from([b"nan", b"-inf", b"1e999", b"true", b"[[", b"{}", b'"', b"2027-01-01"]),
)
def test_a_damaged_file_is_usable_or_refused_as_bad_input(path, picture, start, cut, pasted):
    data = FORMAT_1.encode()
    path.write_bytes(data[:start] + pasted + data[start + cut :])
    with contextlib.suppress(InputError):
        Detector(load(path))(picture)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_format_1_opens_as_linux_and_notepad_save_it(path, encoding, newline):
    path.write_text(FORMAT_1.rstrip(), encoding, newline=newline)
    colour = Colour((350, 12), (140, 255), (70, 230), 0.05)
    assert load(path) == Calibration(1, {"grün": colour}, Marker("grün", 0.15), Lens(58.5, 156, 4600))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_refused_with_the_one_to_choose(path, encoding):
    path.write_text(FORMAT_1, encoding)
    with pytest.raises(InputError, match="save it as UTF-8"):
        load(path)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("format = 1", "format = 2", "upgrade memnav"),
        ("format = 1", 'format = "one"', r"\$\.format"),
        ("0.15", "0,15", "line 10"),
        ("saturation", "saturaton", "saturaton"),
        ("[70, 230]", "[230, 70]", "lowest, highest"),
        ("[350, 12]", "[350, 400]", "hue"),
        ("156", "nan", "exposure"),
        ('sign = "grün"', 'sign = "red"', "choose from grün"),
        ("grün", "a\\nb", "one line"),
    ],
)
def test_a_slip_of_the_hand_is_named(path, old, new, named):
    path.write_text(FORMAT_1.replace(old, new), "utf-8")
    with pytest.raises(InputError, match=named):
        load(path)


def test_no_file_means_the_built_in_colours():
    assert load(None) is BUILT_IN
