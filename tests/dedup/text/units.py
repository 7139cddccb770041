"""What a shingle is made of, in plain Python."""

import unicodedata

import regex

from tests.dedup.reference import words_of

UNITS = ["words", "symbols", "characters"]
SYMBOL = regex.compile(r"([^\p{L}\p{M}\p{N}\p{White_Space}])")


def units_of(text, unit):
    folded = unicodedata.normalize("NFKD", text).casefold()
    if unit == "characters":
        return regex.findall(r"\P{White_Space}", folded)
    if unit == "words":
        return words_of(text)
    parts = SYMBOL.split(folded)
    return [u for at, part in enumerate(parts) for u in ([part] if at % 2 else words_of(part))]
