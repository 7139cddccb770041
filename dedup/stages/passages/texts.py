"""Reads the texts once more: counts the edited ones again, and finds the witnesses in theirs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sixnd.dedup.kernels.arrays import Array, byte_sizes, from_numpy, to_numpy
from sixnd.dedup.stages.ledger.twins import ids_and_groups, tokens_in
from sixnd.dedup.stages.passages.edits import Edits
from sixnd.dedup.stages.passages.lines import Portion, chunks
from sixnd.dedup.stages.passages.offsets import word_offsets
from sixnd.dedup.stages.passages.rule import KINDS
from sixnd.dedup.stages.scan.blocks import Block
from sixnd.dedup.stages.scan.rows import reading
from sixnd.dedup.stages.summary.quotes import names_of
from sixnd.dedup.stages.summary.totals import Sums, merge
from sixnd.dedup.text.excerpts import OPENING_CHARS, opening
from sixnd.dedup.text.texts import Texts
from sixnd.dedup.text.tokens import Tokenizer
from sixnd.dedup.work.exchange import Partition
from sixnd.dedup.work.outsized import in_turn
from sixnd.dedup.work.plan import Plan
from sixnd.dedup.work.shuffle import in_bulk, joined, load, save, shuffling, vectors
from sixnd.dedup.work.task import Facts, Stored, Task

LISTED_REPEATS = 8  # of each kind


@dataclass(frozen=True)
class Visit:
    """All that is wanted of one block's texts."""

    block: Block
    portions: Sequence[Portion]
    cuts: Sequence[Stored]
    counts: Stored
    questions: Partition


@dataclass(frozen=True)
class Recipe:
    tokenizer: Tokenizer | None
    extra_tokens: int
    excerpts: bool
    id_type: pa.DataType | None  # None if no table is written, so that nobody needs an answer


def _edited(
    block: Block, texts: Texts, edits: Edits, plan: Plan
) -> Iterator[tuple[Array, pa.Array]]:
    """The edited rows and their texts, a few at a time."""
    before = 0
    for segment in block.content.segments:
        for some in chunks(texts.sizes[before : before + segment.count], plan.view_bytes):
            start, stop = before + some.start, before + some.stop
            chosen, shard = texts.take(np.arange(start, stop)), segment.source.piece.shard
            rows, edited = edits.between(start, stop).apply(chosen, shard)
            if len(rows):
                yield rows + start, edited
        before += segment.count


def _recount(task: Task, visit: Visit, texts: Texts, recipe: Recipe, plan: Plan) -> int:
    """Leave `emptied-N`, and `trimmed-N` with what the other rows lose. Return how many do."""
    number, edits = visit.block.number, Edits.load(task, visit.cuts)
    rows, whole = joined([load(task, file) for file in visit.cuts], "row", "whole")
    none = np.full(whole.sum(), -1)
    save(task, f"emptied-{number}", {"row": none + 1 + rows[whole], "source": none, "item": none})

    tokens, sizes = np.zeros((2, len(texts)), np.int64)
    np.add.at(tokens, edits.rows, edits.words)
    before = tokens_in(task, [visit.counts]) - recipe.extra_tokens
    for rows, edited in _edited(visit.block, texts, edits, plan):
        sizes[rows] = texts.sizes[rows] - byte_sizes(edited)
        if recipe.tokenizer:
            tokens[rows] = before[rows] - recipe.tokenizer.count([edited], np.ones(len(rows), bool))
    rows = np.flatnonzero(sizes)
    save(task, f"trimmed-{number}", {"row": rows, "tokens": tokens[rows], "bytes": sizes[rows]})
    return len(rows)


def _locate(task: Task, portions: Sequence[Portion], texts: Texts, addresses: Array) -> Array:
    """The row and the byte of each of these rising addresses. A line's first word starts where the
    line does, as a cut would."""
    found = np.empty((2, len(addresses)), np.int64)
    for portion in portions:
        some = slice(*np.searchsorted(addresses, [portion.start, portion.start + portion.words]))
        lines, words = portion.load_lines(task), addresses[some] - portion.start
        theirs = np.searchsorted(lines.bounds, words, "right") - 1
        found[:, some] = lines.rows[theirs], lines.starts[theirs]
        inside = np.flatnonzero(words > lines.bounds[theirs])
        theirs = theirs[inside]
        starts = texts.addresses[lines.rows[theirs]] + lines.starts[theirs]
        sizes = (lines.ends[theirs] - lines.starts[theirs]).astype(np.int64)
        numbers = words[inside] - lines.bounds[theirs]
        found[1, some][inside] += word_offsets(Texts(starts, sizes, texts.owners), numbers)
    return found


def _witnesses(task: Task, questions: Partition, plan: Plan) -> tuple[Array, Array]:
    """The distinct witnesses that were asked for, rising, and the copies and bytes cut for each."""
    totals = Sums((from_numpy(np.zeros(0, np.int64)),), np.zeros((2, 0), np.int64))
    for batch in in_bulk(questions.read(task), plan.block_bytes // 4):
        totals = merge([totals, Sums.of_batch(batch.drop_columns("asker"))])
    witnesses = to_numpy(totals.keys[0])
    order = np.argsort(witnesses)
    return witnesses[order], totals.values[:, order]


def _quote(texts: Texts, row: int, start: int, size: int) -> str:
    [text] = texts.take(np.array([row])).buffers()
    content = bytes(text[start : start + min(size, 4 * OPENING_CHARS + 8)])
    return content.decode(errors="ignore")


def _answer(task: Task, visit: Visit, texts: Texts, recipe: Recipe, plan: Plan) -> list[Facts]:
    """Leave `answers-N` for the portions that asked, and return the most repeated witnesses."""
    block, index = visit.block, load(task, visit.block.content.index)
    witnesses, (copies, sizes) = _witnesses(task, visit.questions, plan)
    rows, starts = _locate(task, visit.portions, texts, witnesses // 2)
    if recipe.id_type is not None:
        ids, _ = ids_and_groups([index], recipe.id_type)
        with shuffling(task, f"answers-{block.number}", plan.block_bytes // 2) as shuffle:
            for batch in in_bulk(visit.questions.read(task), plan.batch_bytes):
                asked, askers = vectors(batch, "key-0", "asker")
                at = np.searchsorted(witnesses, asked)
                place = {"witness": asked, "position": rows[at] + block.start, "start": starts[at]}
                shuffle.scatter(askers, place | {"id": ids.take(from_numpy(rows[at]))})

    listed, order = [], np.argsort(-copies, kind="stable")
    for kind, name in enumerate(KINDS):
        for at in order[witnesses[order] % 2 == kind][:LISTED_REPEATS].tolist():
            row, start, count, size = (int(each[at]) for each in (rows, starts, copies, sizes))
            # Copies may be spelt in other ways, so the usual size only roughly ends the quote.
            text = _quote(texts, row, start, size // count if name == "passage" else size)
            text = text if name == "passage" else text.partition("\n")[0]
            repeat = start, count, size, opening(text.strip()) if recipe.excerpts else None
            witness = {"position": block.start + row, "names": names_of(index, row)}
            listed.append({"kind": name, "repeat": repeat, **witness})
    return listed


def visit_texts(task: Task, item: Sequence[Visit], recipe: Recipe, plan: Plan) -> Facts:
    edited, repeats = 0, []
    with reading(task, plan, whole=False) as reader:
        for visit in item:
            with in_turn(visit.block.content.longest_bytes, plan):
                texts = Texts.of_arrays([*reader.texts(visit.block.content)])
                edited += _recount(task, visit, texts, recipe, plan) if visit.cuts else 0
                repeats += _answer(task, visit, texts, recipe, plan)
    return {"edited": edited, "repeats": repeats}
