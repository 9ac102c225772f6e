import json
import re

import numpy as np
import pytest
from support import command, refusal

from runtime.setup import cards
from runtime.vision.calibration import BUILT_IN
from runtime.vision.detector import Detector

MM_PER_POINT = 25.4 / 72


def numbers(pattern, text):
    return [float(word) for word in re.search(pattern, text)[1].split()]


@pytest.mark.parametrize(("paper", "page_mm"), [("a4", (210, 297)), ("letter", (215.9, 279.4))])
def test_square_and_ruler_have_their_true_size_and_clear_the_margins_above_and_below(paper, page_mm):
    text = cards.pdf([cards.Card.parse("red")], paper, 0.2).decode()
    assert np.multiply(numbers(r"MediaBox \[0 0 (.*?)\]", text), MM_PER_POINT) == pytest.approx(page_mm, abs=0.01)
    unit_mm = numbers(r"(\S+) 0 0 \S+ 0 0 cm", text)[0] * MM_PER_POINT
    left, bottom, *size = np.multiply(numbers(r"rg (.*) re f", text), unit_mm)
    assert size == pytest.approx([200, 200], abs=0.01) and 2 * left + 200 == pytest.approx(page_mm[0], abs=0.02)
    assert (numbers(r" w .* m (\S+)", text)[0] - numbers(r" w (\S+)", text)[0]) * unit_mm == pytest.approx(
        150, abs=0.01
    )
    lines = [(float(y) * unit_mm, float(tall) * unit_mm) for tall, y in re.findall(r"/F (\S+) Tf \S+ (\S+) Td", text)]
    assert all(13 < y < bottom - tall for y, tall in lines) and bottom + 200 < page_mm[1] - 13


def test_the_file_indexes_its_objects_and_keeps_a_name_as_text():
    name = "ö) Tj ET (\\ 日"
    text = cards.pdf([cards.Card.parse(f"{name}=#00A0a0"), cards.Card.parse("Blue")], "a4", 0.1).decode()
    table = text[int(text.split()[-2]) :]
    offsets = [int(offset) for offset in re.findall(r"(\d{10}) 00000 n", table)]
    assert table.startswith("xref") and len(offsets) == text.count("endobj")
    assert all(text.startswith(f"{number} 0 obj", offset) for number, offset in enumerate(offsets, 1))
    shown = [bytes.fromhex(digits).decode("cp1252") for digits in re.findall(r"<(\w+)> Tj", text)]
    assert f"{name[:-1]}?, 100 mm tall" in shown and text.count("/Type /Page ") == 2


def test_the_default_cards_suit_the_built_in_calibration(tmp_path):
    document = json.loads(command("robot-cards", "--json", "--paper", "Letter", cwd=tmp_path).stdout)
    assert (tmp_path / document["out"]).read_bytes().startswith(b"%PDF")
    for card, name in zip(document["cards"], BUILT_IN.signs, strict=True):
        image = np.full((120, 160, 3), 200, np.uint8)
        image[40:80, 60:100] = list(bytes.fromhex(card["colour"][1:])[::-1])
        assert [sighting.name for sighting in Detector(BUILT_IN)(image)] == [name]


@pytest.mark.parametrize(("words", "named"), [("teal", "NAME=RRGGBB"), ("--size 0.3", "0.2"), ("--out a.svg", ".pdf")])
def test_bad_input_writes_nothing(tmp_path, words, named):
    assert named in refusal(command("robot-cards", *words.split(), cwd=tmp_path))
    assert not any(tmp_path.iterdir())
