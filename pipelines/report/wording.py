"""Phrases that several parts of a report share."""

import re
from collections.abc import Iterable, Iterator

from sixnd.dedup.findings import Fragment, Row
from sixnd.pipelines.cli.terminal import safe

_BREAKS = re.compile(r"[\t\n\r]+")


def visible(text: str) -> str:
    """One line, in which line breaks are spaces and other control characters are spelt out."""
    return text if text.isprintable() else safe(_BREAKS.sub(" ", text))


def tightened(pieces: Iterable[Fragment]) -> Iterator[Fragment]:
    """The same text, with the space after marked words set outside their mark."""
    for piece in pieces:
        words = piece.text.rstrip()
        if piece.kind in ("removed", "kept") and words and words != piece.text:
            yield from (Fragment(piece.kind, words), Fragment("both", " "))
        else:
            yield piece


def counted(number: int, noun: str, plural: str = "") -> str:
    """1 row, 1,200 rows."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def share(part: float, whole: float) -> str:
    """To one decimal, so that a column lines up. Only none reads 0%, and only all 100%."""
    fraction = ratio(part, whole)
    if fraction in (0, 1):
        return f"{fraction:.0%}"
    return "<0.1%" if fraction < 0.001 else ">99.9%" if fraction > 0.999 else f"{fraction:.1%}"


def similarity(jaccard: float) -> str:
    """Rounded down, so that a pair never seems to reach a threshold that it falls short of."""
    return f"{int(jaccard * 1000 + 1e-9) / 1000:.3f}"


def group_name(name: str | None) -> str:
    return "(null)" if name is None else name or "(empty)"


def row_name(row: Row) -> str:
    """The row's id and group, where it has them, and its place."""
    place = f"{row.shard}, row {row.row}"
    return " · ".join(part for part in (row.id, row.group, place) if part)
