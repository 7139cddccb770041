"""The units in which a corpus is named and read."""

from dataclasses import dataclass

MAX_DOCUMENT_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Shard:
    """One input file."""

    url: str  # absolute path or fsspec URL
    name: str  # its path under data/, unique in the corpus
    format: str
    size_bytes: int
    version: str  # changes whenever the file does


@dataclass(frozen=True)
class Piece:
    """A stretch of a shard that can be read on its own, in units that its format chooses."""

    shard: Shard
    start: int
    stop: int


@dataclass(frozen=True)
class Columns:
    """The columns that a run looks at. `id` of None means `id` where there is one."""

    text: str
    id: str | None = None
    others: tuple[str, ...] = ()
