"""Numbers as 16-bit words, in each of the four byte orders."""

import struct
from collections.abc import Sequence

CODES = {
    "int16": "h",
    "uint16": "H",
    "int32": "i",
    "uint32": "I",
    "float32": "f",
    "int64": "q",
    "uint64": "Q",
    "float64": "d",
}
# A is the most significant byte. For each order: are the words reversed, are a word's two bytes swapped?
ORDERS = {"ABCD": (False, False), "CDAB": (True, False), "BADC": (False, True), "DCBA": (True, True)}


def word_count(number_type: str) -> int:
    return struct.calcsize(">" + CODES[number_type]) // 2


def to_words(number: float, number_type: str, order: str) -> list[int]:
    reverse, swap = ORDERS[order]
    data = struct.pack(">" + CODES[number_type], number)
    words = list(struct.unpack(f"{'<' if swap else '>'}{len(data) // 2}H", data))
    return words[::-1] if reverse else words


def from_words(words: Sequence[int], number_type: str, order: str) -> float:
    reverse, swap = ORDERS[order]
    data = struct.pack(f"{'<' if swap else '>'}{len(words)}H", *(words[::-1] if reverse else words))
    return struct.unpack(">" + CODES[number_type], data)[0]
