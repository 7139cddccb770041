"""A text with its cuts marked, short enough to read."""

from collections.abc import Sequence
from itertools import cycle, pairwise

from sixnd.dedup.findings import Fragment
from sixnd.dedup.text.excerpts import _abridge


def marked_cuts(text: str, spans: Sequence[tuple[int, int]]) -> tuple[Fragment, ...]:
    """`spans` are in bytes, and rise. Returns nothing unless they are whole lines of this text."""
    content = text.encode()
    edges = [0, *(edge for span in spans for edge in span), len(content)]
    if any(edge not in (0, len(content)) and content[edge - 1 : edge] != b"\n" for edge in edges):
        return ()
    pieces = [
        Fragment("removed" if is_cut else "both", content[start:end].decode())
        for (start, end), is_cut in zip(pairwise(edges), cycle((False, True)))
        if start < end
    ]
    return tuple(_abridge(pieces, cut_before=False, cut_after=False))
