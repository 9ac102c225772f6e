"""Cards to print, as a PDF: one coloured square on each page, with a ruler that shows whether it kept its size."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from firmware_bridge.errors import InputError

PAPERS_MM = {"a4": (210.0, 297.0), "letter": (215.9, 279.4)}
# Strong colours whose hues lie at least 25° apart.
INKS = {
    "red": "e01018",
    "orange": "ff8000",
    "yellow": "ffee00",
    "green": "10b030",
    "cyan": "00c0e0",
    "blue": "1040d0",
    "purple": "8818c8",
    "magenta": "e81090",
}
# Above and below, this clears any common printer's unprintable margin. The sides cannot, but distance needs no width.
_MARGIN_MM = 15
_RULER_MM = 150
_POINTS_PER_MM = 72 / 25.4


class Card(NamedTuple):
    name: str
    rgb: bytes

    @classmethod
    def parse(cls, text: str) -> Card:
        """From a colour's name, `RRGGBB` or `NAME=RRGGBB`."""
        name, _, ink = text.rpartition("=")
        digits = re.fullmatch("#?([0-9a-f]{6})", INKS.get(ink.lower(), ink.lower()))
        if not digits:
            raise InputError(f"{text!r} is not a colour; choose from {', '.join(INKS)}, or write NAME=RRGGBB")
        return cls(name or ink, bytes.fromhex(digits[1]))


def pdf(cards: Sequence[Card], paper: str, size_m: float) -> bytes:
    width_mm, height_mm = PAPERS_MM[paper]
    box = f"[0 0 {width_mm * _POINTS_PER_MM:.3f} {height_mm * _POINTS_PER_MM:.3f}]"
    pages = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(cards)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R /ViewerPreferences << /PrintScaling /None >> >>",
        f"<< /Type /Pages /Kids [{pages}] /Count {len(cards)} /MediaBox {box} /Resources << /Font << /F 3 0 R >> >> >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    for card in cards:
        drawing = _drawing(card, width_mm, height_mm, 1000 * size_m)
        objects.append(f"<< /Type /Page /Parent 2 0 R /Contents {len(objects) + 2} 0 R >>")
        objects.append(f"<< /Length {len(drawing)} >>\nstream\n{drawing}\nendstream")
    return _file(objects)


def _drawing(card: Card, width_mm: float, height_mm: float, size_mm: float) -> str:
    """A page's operators, in millimetres from its lower left corner."""
    top = height_mm - _MARGIN_MM
    left, ruler = (width_mm - _RULER_MM) / 2, _MARGIN_MM + 17
    colour = " ".join(f"{level / 255:.4f}" for level in card.rgb)
    marks = range(0, _RULER_MM + 1, 10)
    return "\n".join(
        [
            f"{_POINTS_PER_MM:.6f} 0 0 {_POINTS_PER_MM:.6f} 0 0 cm",
            f"{colour} rg {(width_mm - size_mm) / 2:.2f} {top - size_mm:.2f} {size_mm:.2f} {size_mm:.2f} re f",
            f"0 g 0.2 w {left:.2f} {ruler} m {left + _RULER_MM:.2f} {ruler} l S",
            *(f"{left + mm:.2f} {ruler} m {left + mm:.2f} {ruler + (2 if mm % 50 else 4)} l S" for mm in marks),
            *(_text(left + mm - len(str(mm)) * 0.83, ruler + 5, 3, str(mm)) for mm in marks[::5]),
            _text(left, ruler + 13, 5, f"{card.name[:30]}, {size_mm:g} mm tall"),
            _text(left, ruler - 6, 3.3, f"Scale check: this ruler must measure {_RULER_MM} mm. If not, print again at"),
            _text(left, ruler - 10.5, 3.3, '100% ("Actual size", not "Fit to page"). Use matt paper. Hang the card'),
            _text(left, ruler - 15, 3.3, "this way up: a printer may trim its sides, but only its height matters."),
        ]
    )


def _text(x_mm: float, y_mm: float, size_mm: float, text: str) -> str:
    """In hexadecimal, so that no character can end the string."""
    return f"BT /F {size_mm} Tf {x_mm:.2f} {y_mm:.2f} Td <{text.encode('cp1252', 'replace').hex()}> Tj ET"


def _file(objects: Sequence[str]) -> bytes:
    """The objects, numbered from 1, and the table of where each starts."""
    body, table = "%PDF-1.6\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010d} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + table + trailer).encode("ascii")
