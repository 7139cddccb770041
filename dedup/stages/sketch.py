"""Counts the tokens of each distinct text, and deals out its band keys."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sixnd.dedup.kernels.arrays import Array
from sixnd.dedup.settings import DedupSettings
from sixnd.dedup.stages.exact.copies import COUNT, SKETCH, Chores, Copies
from sixnd.dedup.stages.scan.blocks import Scanned, Spill
from sixnd.dedup.stages.scan.rows import reading, runs, warm_rows
from sixnd.dedup.text.banding import Banding
from sixnd.dedup.text.minhash import Permutations, band_keys, signatures
from sixnd.dedup.text.shingles import Shingles
from sixnd.dedup.text.tokens import Tokenizer
from sixnd.dedup.work.engine import Engine
from sixnd.dedup.work.outsized import in_turn
from sixnd.dedup.work.plan import Plan
from sixnd.dedup.work.shuffle import Shuffle, load, save, shuffling, vectors
from sixnd.dedup.work.task import Stored, Task

_KEY_BYTES = 16  # in the table that the bucket stage builds
_KEYS_AT_ONCE = 2**19
_WORDS_AT_ONCE = 2**23


@dataclass(frozen=True)
class Recipe:
    ngram: int
    seed: int
    tokenizer: Tokenizer | None
    extra_tokens: int
    partitions: tuple[tuple[Banding, int], ...]  # into how many each banding's keys are dealt

    @cached_property
    def permutations(self) -> Permutations:
        count = max(banding.permutations for banding, _ in self.partitions)
        return Permutations.draw(count, self.seed)


@dataclass(frozen=True)
class Sketches:
    counts: tuple[Stored, ...]  # for each block, `tokens` and `shingles` by row; 0 for copies
    keys: dict[Banding, tuple[Stored, ...]]  # for each block, `key` and `row` by partition
    partitions: dict[Banding, int]


def _label(banding: Banding) -> str:
    return f"keys-{banding.bands}x{banding.rows}"


def _deal_keys(
    shingles: Shingles,
    rows: Array,
    scopes: Array,
    recipe: Recipe,
    shuffles: Sequence[Shuffle],
) -> None:
    permutations = recipe.permutations
    for some, chunk in shingles.chunks(_WORDS_AT_ONCE, max(_KEYS_AT_ONCE // permutations.count, 1)):
        minima = signatures(chunk, permutations)
        for (banding, partitions), shuffle in zip(recipe.partitions, shuffles, strict=True):
            keys = band_keys(minima, scopes[rows[some]], banding).ravel()
            # The upper half chooses the partition, and leaves the lower to the hash table.
            sections = (keys >> np.uint64(32)).astype(np.uint32) & np.uint32(partitions - 1)
            owners = rows[some].astype(np.int32).repeat(banding.bands)
            shuffle.scatter(sections, {"key": keys, "row": owners})


def _sketch_rows(
    task: Task, number: int, spill: Spill, wanted: Array, recipe: Recipe, plan: Plan
) -> Array:
    """Deal out the wanted rows' keys, and return how many shingles each row brings."""
    [scopes] = vectors(load(task, spill.index), "scope")
    words = spill.load_words(task)
    rows = np.flatnonzero(wanted & (words.counts >= recipe.ngram))
    shingles, buffer_bytes = Shingles.of(words, recipe.ngram, rows), plan.block_bytes
    with ExitStack() as stack:
        labels = [f"{_label(banding)}-{number}" for banding, _ in recipe.partitions]
        shuffles = [
            stack.enter_context(shuffling(task, label, buffer_bytes // len(labels)))
            for label in labels
        ]
        _deal_keys(shingles, rows, scopes, recipe, shuffles)
    sizes = np.zeros(spill.count, np.int64)
    sizes[rows] = shingles.sizes
    return sizes


def sketch_run(
    task: Task, item: Sequence[tuple[Spill, Chores]], recipe: Recipe, plan: Plan
) -> None:
    """Leave `counts-N` and each banding's keys for each block of a run."""
    with reading(task, item[0][0], plan, whole=False) as reader:
        for number, (spill, chores) in enumerate(item):
            with in_turn(spill.longest_bytes, plan):
                flags = chores.read(task)
                counted, sizes = flags & COUNT > 0, np.zeros(spill.count, np.int64)
                if recipe.partitions:
                    sizes = _sketch_rows(task, number, spill, flags & SKETCH > 0, recipe, plan)
                if recipe.tokenizer:
                    tokens = recipe.tokenizer.count(reader.texts(spill), counted)
                else:
                    tokens = spill.load_words(task).counts
                tokens = (tokens + recipe.extra_tokens) * counted
                save(task, f"counts-{number}", {"tokens": tokens, "shingles": sizes})


def sketch(
    engine: Engine,
    scanned: Scanned,
    copies: Copies,
    bandings: Sequence[Banding],
    tokenizer: Tokenizer | None,
    settings: DedupSettings,
    plan: Plan,
) -> Sketches:
    """Every banding is cut from one signature, so a sweep sketches the corpus once."""
    partitions = {b: plan.partitions(scanned.layout.rows * b.bands * _KEY_BYTES) for b in bandings}
    recipe = Recipe(
        settings.ngram, settings.seed, tokenizer, settings.extra_tokens, tuple(partitions.items())
    )
    items = [[(b.spill, copies.chores[b.number]) for b in run] for run in runs(scanned.blocks)]

    def warm(item: Sequence[tuple[Spill, Chores]]) -> None:
        first = item[0][0]
        if first.words:
            engine.work.warm(first.words)
        if tokenizer:
            warm_rows(engine.work, first)

    results = engine.run_warming("sketch", warm, sketch_run, items, recipe, plan)

    def by_block(label: str) -> tuple[Stored, ...]:
        pairs = zip(items, results, strict=True)
        return tuple(done.files[f"{label}-{n}"] for item, done in pairs for n in range(len(item)))

    keys = {banding: by_block(_label(banding)) for banding in partitions}
    return Sketches(by_block("counts"), keys, partitions)
