"""The units in which a corpus is named and read."""

from dataclasses import dataclass, field

MAX_DOCUMENT_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Shard:
    """One input file."""

    url: str  # absolute path or fsspec URL
    name: str  # its path under data/, unique in the corpus
    format: str  # parquet, jsonl, text or arrow
    size_bytes: int
    version: str  # changes whenever the file does
    compression: str | None = None  # gzip or zstd, around a file of lines
    config: str | None = None  # as `datasets` sees it; None where the input has no such thing
    split: str | None = None
    held_out: bool = False  # of a validation or test split


@dataclass(frozen=True)
class Piece:
    """A stretch of a shard that can be read on its own, in units that its format chooses."""

    shard: Shard
    start: int
    stop: int
    estimated_bytes: int = 0  # uncompressed, as far as the metadata tells
    # A stretch of the file that is mostly its texts and ids, to be read ahead; or an empty one.
    text_bytes: range = field(default=range(0), repr=False, compare=False)

    def through(self, last: "Piece") -> "Piece":
        """This piece and the next as one."""
        size = self.estimated_bytes + last.estimated_bytes
        both = self.text_bytes and last.text_bytes
        text_bytes = range(self.text_bytes.start, last.text_bytes.stop) if both else range(0)
        return Piece(self.shard, self.start, last.stop, size, text_bytes)


@dataclass(frozen=True)
class Columns:
    """The columns that a run looks at. `id` of None means `id` where there is one."""

    text: str  # the first of the fields that make the text
    id: str | None = None
    others: tuple[str, ...] = ()
    ranked: str | None = None  # the one of `others` whose values are ordered, not just compared
    more_text: tuple[str, ...] = ()  # the other fields of the text
    count: tuple[str, ...] = ()  # the fields whose tokens are counted, if not the text's

    @property
    def only_texts(self) -> "Columns":
        """What to read for the texts that are compared and counted."""
        return Columns(self.text, more_text=self.more_text, count=self.count)

    @property
    def required(self) -> tuple[str, ...]:
        """The columns besides the text that the user asked for by name."""
        return (self.id, *self.others) if self.id else self.others

    @property
    def names(self) -> tuple[str, ...]:
        """Every column to read if it is there, once each, the text first."""
        texts = self.text, *self.more_text, *self.count
        return tuple(dict.fromkeys((*texts, self.id or "id", *self.others)))
