"""From the paths that a user names to benchmarks, their columns, and their items' texts."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from sixnd.dedup import corpus
from sixnd.dedup.benchmarks import Benchmark
from sixnd.dedup.corpus.splits import says_train
from sixnd.dedup.errors import InputError
from sixnd.dedup.settings import DedupSettings
from sixnd.dedup.stages.scan.labels import as_text

_BATCH_BYTES = 2**22
_EXTENSION = re.compile(r"\.\w+$")
_PART_NUMBER = re.compile(r"-\d{5}(-of-\d{5}[^/]*)?$")
_SAYS_NOTHING = re.compile(r"data|default|part|train|test|dev|val|valid|validation")


@dataclass(frozen=True)
class ItemFile:
    shard: corpus.Shard
    question: str
    answer: str | None

    def batches(self) -> Iterator[tuple[pa.Array, pa.Array]]:
        """The questions and the answers, some items at a time."""
        done, answer = 0, (self.answer,) if self.answer else ()
        try:
            for questions, answers in self._read(corpus.Columns(self.question, count=answer)):
                done += len(questions)
                yield questions, answers
        except InputError:
            # An answer is often a number, which is no text to a reader of texts.
            for questions, answers in self._read(corpus.Columns(self.question, others=answer)):
                yield questions[done:], answers[done:]
                done = max(done - len(questions), 0)

    def _read(self, columns: corpus.Columns) -> Iterator[tuple[pa.Array, pa.Array]]:
        shard = self.shard
        try:
            for piece in corpus.pieces(shard, columns, 2**62):
                for batch in corpus.read(piece, columns, whole=False, batch_bytes=_BATCH_BYTES):
                    answers = pa.nulls(len(batch), pa.string())
                    if columns.count:
                        answers = corpus.counted(shard, batch, columns)
                    elif self.answer:
                        answers = as_text(corpus.column(shard, batch, self.answer))
                    yield corpus.texts(shard, batch, columns), answers
        except InputError as error:
            raise InputError(str(error).replace("--text-column", "--question-column")) from error


@dataclass(frozen=True)
class ItemSet:
    """A benchmark: a file, or the numbered parts of one."""

    name: str
    files: tuple[ItemFile, ...]


@dataclass(frozen=True)
class Listed:
    """What --benchmark names."""

    sets: tuple[ItemSet, ...]
    corpora: tuple[corpus.Corpus, ...]  # what each path holds
    warnings: tuple[str, ...]


def _column(wanted: Sequence[str], there: Sequence[str]) -> str | None:
    """The first of the wanted that a file has, in its own spelling. `there` has a struct as its
    fields and a list as itself, and either may be wanted whole or in part."""
    for name in wanted:
        parts = name.split(".")
        for spelt in (str, str.casefold):
            for own in (column.split(".") for column in there):
                if all(spelt(a) == spelt(b) for a, b in zip(own, parts, strict=False)):
                    return ".".join([*own[: len(parts)], *parts[len(own) :]])
    return None


def _item_file(shard: corpus.Shard, settings: DedupSettings) -> ItemFile:
    there = corpus.column_names(shard)
    if (question := _column(settings.question_column, there)) is None:
        raise InputError(
            f"The benchmark {shard.url} has no column {' or '.join(settings.question_column)}. "
            f"Its columns are: {', '.join(there[:40]) or 'none'}. Name the one with the questions "
            "with --question-column, and repeat that for benchmarks that differ."
        )
    return ItemFile(shard, question, _column(settings.answer_column, there))


def _listed(path: str, settings: DedupSettings) -> tuple[corpus.Corpus, list[ItemFile]]:
    """--format and --delimiter are the corpus's, so apply only to what cannot be read without."""

    def read_as(reading: corpus.Reading) -> tuple[corpus.Corpus, list[ItemFile]]:
        found = corpus.find([path], reading)
        has_tests = any(shard.held_out for shard in found.shards)
        tests = (s for s in found.shards if not (has_tests and says_train(s.split or "")))
        return found, [_item_file(shard, settings) for shard in tests]

    try:
        return read_as(corpus.Reading())
    except InputError:
        return read_as(corpus.Reading(settings.format, settings.delimiter))


def item_texts(benchmark: Benchmark, item: int, settings: DedupSettings) -> tuple[str, str]:
    """An item's question and answer, read again after a run."""
    for stored in benchmark.files:
        if item >= stored.items:
            item -= stored.items
            continue
        _, [file] = _listed(stored.url, settings)
        for questions, answers in file.batches():
            if item < len(questions):
                return questions[item].as_py() or "", answers[item].as_py() or ""
            item -= len(questions)
        break
    raise InputError(f"{benchmark.name} has fewer items than it had.")


def _stem(shard: corpus.Shard) -> str:
    plain = _EXTENSION.sub("", shard.url) if shard.compression else shard.url
    return _PART_NUMBER.sub("", _EXTENSION.sub("", plain))


def _names(stems: Sequence[str]) -> list[str]:
    """The shortest ends of paths that tell them apart, and say more than `test` or `data`."""
    paths = [[part for part in stem.split("/") if part] for stem in stems]
    depths = [1] * len(paths)
    while True:
        names = ["/".join(path[-depth:]) for path, depth in zip(paths, depths, strict=True)]
        counts = Counter(names)
        vague = [
            number
            for number, (name, path) in enumerate(zip(names, paths, strict=True))
            if depths[number] < len(path)
            and (counts[name] > 1 or _SAYS_NOTHING.fullmatch(path[-depths[number]]))
        ]
        if not vague:
            return names
        for number in vague:
            depths[number] += 1


def find_benchmarks(settings: DedupSettings) -> Listed:
    """List the benchmarks and choose their columns. A folder with splits gives its tests alone."""
    by_stem: dict[str, list[ItemFile]] = {}
    warnings: list[str] = []
    corpora, seen = [], set()
    for path in settings.benchmark:
        found, files = _listed(path, settings)
        corpora.append(found)
        warnings += found.skipped
        if left := len(found.shards) - len(files):
            warnings.append(
                f"--benchmark {path} has a training split, whose {left:,} file(s) were not "
                "searched for; to include one, name it with a --benchmark of its own"
            )
        places = dict(zip(found.shards, found.places, strict=True))
        for file in files:
            if places[file.shard] not in seen:
                seen.add(places[file.shard])
                by_stem.setdefault(_stem(file.shard), []).append(file)
    sets = map(ItemSet, _names([*by_stem]), map(tuple, by_stem.values()))
    return Listed(tuple(sets), tuple(corpora), tuple(warnings))
