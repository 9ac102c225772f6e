"""Frames on the wire: `AA 55 | length | blocks | XOR`, where each block is `id | size | data`."""

from collections.abc import Mapping
from functools import reduce
from operator import xor

HEADER = b"\xaa\x55"
_SHORTEST_PAYLOAD = 3
_SHORTEST_FEEDBACK = 17

Blocks = dict[int, bytes]


def checksum(length_and_payload: bytes | bytearray) -> int:
    return reduce(xor, length_and_payload, 0)


def frame(blocks: Mapping[int, bytes]) -> bytes:
    payload = b"".join([bytes((key, len(data))) + data for key, data in blocks.items()])
    body = bytes((len(payload),)) + payload
    return HEADER + body + bytes((checksum(body),))


def _split(body: bytes) -> Blocks | None:
    """The blocks in `length | payload | XOR`, or None if it is damaged.

    One garbled frame in 256 passes an 8-bit XOR, so the blocks' sizes must also add up.
    """
    end = len(body) - 1
    if body[0] < _SHORTEST_PAYLOAD or checksum(body):
        return None
    blocks, at = {}, 1
    while at + 1 < end:
        after = at + 2 + body[at + 1]
        blocks[body[at]] = body[at + 2 : after]
        at = after
    return blocks if at == end else None


class Deframer:
    """Finds whole frames in a byte stream that may be split, cut or garbled anywhere."""

    def __init__(self) -> None:
        self.damaged = 0
        self._buffer = b""

    def feed(self, data: bytes) -> list[Blocks]:
        buffer = self._buffer + data
        frames = []
        at = 0
        # A false header may claim 255 bytes. Good frames behind it must not wait for those to arrive,
        # so the search goes on past the first unfinished frame.
        unfinished = None
        while (start := buffer.find(HEADER, at)) >= 0:
            at = start + len(HEADER)
            if at == len(buffer) or (end := at + buffer[at] + 2) > len(buffer):
                unfinished = start if unfinished is None else unfinished
                continue
            blocks = _split(buffer[at:end])
            if blocks is not None and (unfinished is None or buffer[at] >= _SHORTEST_FEEDBACK):
                frames.append(blocks)
                self.damaged += unfinished is not None
                at, unfinished = end, None
            elif unfinished is None:
                self.damaged += 1
        self._buffer = buffer[max(at, len(buffer) - 1) if unfinished is None else unfinished :]
        return frames
