"""Documents, bytes and tokens of a corpus, in one streaming pass that writes nothing."""

import threading
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from queue import LifoQueue, SimpleQueue

import numpy as np
import pyarrow as pa

from sixnd.dedup import corpus
from sixnd.dedup.corpus.survey import Inputs, Source, survey
from sixnd.dedup.kernels.arrays import Array, to_numpy
from sixnd.dedup.progress import Progress
from sixnd.dedup.settings import DedupSettings
from sixnd.dedup.text.texts import Texts
from sixnd.dedup.text.tokens import Tokenizer, load_tokenizer
from sixnd.dedup.work.plan import usable_cores

_BATCH_BYTES = 2**20

Reader = Generator[pa.Array, None, None]


@dataclass(frozen=True)
class CountResult:
    """A corpus as it is. Rows with a null text are among the documents, and have no tokens."""

    documents: int
    null: int
    bytes: int  # of the texts, in UTF-8
    tokens: int
    shards: int
    warnings: tuple[str, ...]


def _read(source: Source) -> Reader:
    for batch in corpus.read(source.piece, source.columns, whole=False, batch_bytes=_BATCH_BYTES):
        yield corpus.texts(source.piece.shard, batch, source.columns)


def _measure(array: pa.Array, tokenizer: Tokenizer | None) -> tuple[int, int, int, int]:
    present = to_numpy(array.is_valid())
    texts = Texts.of_arrays([array])
    if tokenizer:
        tokens = int(tokenizer.count([array], present).sum())
    else:
        from sixnd.dedup.text.split import split  # loads Numba, which a tokenizer can do without

        tokens = int(split(texts).counts.sum())
    return len(array), array.null_count, int(texts.sizes.sum()), tokens


class _Readers:
    """Lends out readers for a batch at a time, so that even one gzip file keeps all cores busy.

    The last reader given back is the next lent, so no more are open than there are workers.
    """

    def __init__(self, readers: list[Reader]) -> None:
        self.events: SimpleQueue[BaseException | None] = SimpleQueue()  # None: a reader has ended
        self._idle: LifoQueue[Reader | None] = LifoQueue()
        self._stopped = threading.Event()
        for reader in reversed(readers):
            self._idle.put(reader)

    def work(self, tokenizer: Tokenizer | None) -> Array:
        totals = np.zeros(4, np.int64)
        try:
            while (reader := self._idle.get()) and not self._stopped.is_set():
                if (array := next(reader, None)) is None:
                    self.events.put(None)
                else:
                    self._idle.put(reader)
                    totals += _measure(array, tokenizer)
        except BaseException as error:
            self.events.put(error)
            raise
        return totals

    def stop(self, workers: int) -> None:
        self._stopped.set()
        for _ in range(workers):
            self._idle.put(None)


def count(
    inputs: Inputs, settings: DedupSettings | None = None, *, progress: Progress | None = None
) -> CountResult:
    """Count the documents, bytes and tokens of files, folders or globs, with no deduplication.

    Of the settings, `text_column`, `tokenizer`, `extra_tokens` and `workers` apply.
    """
    settings, progress = settings or DedupSettings(), progress or Progress()
    found = survey(inputs, DedupSettings(text_column=settings.text_column), whole=False)
    tokenizer = load_tokenizer(settings.tokenizer)
    workers, pieces = settings.workers or usable_cores(), len(found.sources)
    readers = _Readers([_read(source) for source in found.sources])
    with ThreadPoolExecutor(workers, "sixnd") as pool:
        try:
            progress.advance("count", 0, pieces)
            futures = [pool.submit(readers.work, tokenizer) for _ in range(workers)]
            for done in range(1, pieces + 1):
                if error := readers.events.get():
                    raise error
                progress.advance("count", done, pieces)
        finally:
            readers.stop(workers)
    documents, null, size, tokens = np.sum([f.result() for f in futures], axis=0).tolist()
    tokens += settings.extra_tokens * (documents - null)
    [read] = found.corpora
    return CountResult(documents, null, size, tokens, len(read.shards), read.skipped)
