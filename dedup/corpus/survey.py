"""Everything that can be learnt of the input, and refused, before any work is done."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace

from sixnd.dedup import corpus
from sixnd.dedup.errors import InputError, StorageError
from sixnd.dedup.settings import DedupSettings, fields
from sixnd.dedup.storage.folder import Folder

Inputs = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

REFERENCE_PREFIX = "reference:"
_PIECE_BYTES = 2**25
_REQUESTS_AT_ONCE = 16


@dataclass(frozen=True)
class Source:
    """A piece, and what the run wants from it."""

    piece: corpus.Piece
    columns: corpus.Columns
    reference: bool
    whole: bool  # every column is needed, since the rows will be written


@dataclass(frozen=True)
class Survey:
    inputs: tuple[str, ...]
    corpora: tuple[corpus.Corpus, ...]  # the input, then the reference if there is one
    sources: tuple[Source, ...]

    @property
    def estimated_bytes(self) -> int:
        return sum(source.piece.estimated_bytes for source in self.sources)

    def refuse_overlap(self, option: str, folder: Folder) -> None:
        """A run never writes where it reads."""
        for found in self.corpora:
            if found.would_read(folder.url):
                raise StorageError(
                    f"{option} {folder.url} is inside the input, which a run never changes: "
                    "name a folder outside it"
                )
            for shard in found.shards:
                if folder.holds(shard.url) or folder.holds(Folder.at(shard.url).url):
                    raise StorageError(
                        f"{option} {folder.url} holds the input {shard.url}, which a run never "
                        "changes: name another folder"
                    )


def input_columns(settings: DedupSettings) -> corpus.Columns:
    named = filter(None, (settings.within, settings.group_by, settings.keep_column))
    others = tuple(dict.fromkeys(named))
    text, *more = fields(settings.text_column)
    count = fields(settings.count_column)
    return corpus.Columns(text, settings.id_column, others, settings.keep_column, (*more,), count)


def _input_sources(shard: corpus.Shard, settings: DedupSettings, whole: bool) -> list[Source]:
    columns = input_columns(settings)
    return [Source(p, columns, False, whole) for p in corpus.pieces(shard, columns, _PIECE_BYTES)]


def _reference_sources(shard: corpus.Shard, settings: DedupSettings) -> list[Source]:
    """A reference needs only its text and the --within column; its ids are used if it has them."""
    shard = replace(shard, name=REFERENCE_PREFIX + shard.name)
    text, *more = fields(settings.against_column or settings.text_column)
    columns = corpus.Columns(text, None, tuple(filter(None, [settings.within])), None, (*more,))
    if settings.id_column:
        with suppress(InputError):
            corpus.pieces(shard, named := replace(columns, id=settings.id_column), _PIECE_BYTES)
            columns = named
    return [Source(p, columns, True, False) for p in corpus.pieces(shard, columns, _PIECE_BYTES)]


def survey(inputs: Inputs, settings: DedupSettings, *, whole: bool) -> Survey:
    """Find the shards and check their columns. `whole` says that survivors will be written."""
    given = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    names = tuple(os.fspath(name) for name in given)
    corpora = (corpus.find(names), *([corpus.find(settings.against)] if settings.against else []))
    references = corpora[1].shards if settings.against else ()
    places = {Folder.at(shard.url) for shard in references}
    if both := [s.url for s in corpora[0].shards if places and Folder.at(s.url) in places]:
        raise InputError(
            f"{both[0]} is both an input and part of --against, so all its rows would be removed. "
            "Leave it out of one of them."
        )
    remote = any("://" in shard.url for found in corpora for shard in found.shards)
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE if remote else 1) as pool:
        pieces = [*pool.map(lambda shard: _reference_sources(shard, settings), references)]
        pieces += pool.map(lambda shard: _input_sources(shard, settings, whole), corpora[0].shards)
    return Survey(names, corpora, tuple(source for some in pieces for source in some))
