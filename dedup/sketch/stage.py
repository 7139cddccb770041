"""Counts the tokens of each distinct text, and deals out its band keys."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from dedup.arrays import Array
from dedup.exact.copies import COUNT, SKETCH, Chores, Copies
from dedup.scan.blocks import Scanned, Spill
from dedup.settings import DedupSettings
from dedup.sketch.banding import Banding
from dedup.sketch.minhash import Permutations, band_keys, signatures
from dedup.sketch.shingles import Shingles, shingles
from dedup.sketch.texts import Texts
from dedup.sketch.tokens import Tokenizer
from dedup.work.engine import Engine, files
from dedup.work.outsized import in_turn
from dedup.work.plan import Plan
from dedup.work.sections import Dealer, dealing, load, save, vectors
from dedup.work.task import Stored, Task

_KEY_BYTES = 16  # in the table that the bucket stage builds
_KEYS_AT_ONCE = 2**19


@dataclass(frozen=True)
class Recipe:
    ngram: int
    seed: int
    tokenizer: Tokenizer | None
    extra_tokens: int
    partitions: tuple[tuple[Banding, int], ...]  # into how many each banding's keys are dealt


@dataclass(frozen=True)
class Sketches:
    counts: tuple[Stored, ...]  # for each block, `tokens` and `shingles` by row; 0 for copies
    keys: dict[Banding, tuple[Stored, ...]]  # for each block, `key` and `row` by partition
    partitions: dict[Banding, int]


def _label(banding: Banding) -> str:
    return f"keys-{banding.bands}x{banding.rows}"


def _deal_keys(
    chunk: Shingles,
    rows: Array,
    scopes: Array,
    permutations: Permutations,
    dealers: Sequence[tuple[Banding, int, Dealer]],
) -> None:
    step = max(_KEYS_AT_ONCE // permutations.count, 1)
    for start in range(0, len(rows), step):
        offsets = chunk.offsets[start : start + step + 1]
        minima, some = signatures(chunk.hashes, offsets, permutations), rows[start : start + step]
        if not (shingled := np.diff(offsets) > 0).all():
            minima, some = minima[shingled], some[shingled]
        for banding, partitions, dealer in dealers:
            keys = band_keys(minima, scopes[some], banding).ravel()
            # The upper half chooses the partition, and leaves the lower to the hash table.
            sections = (keys >> np.uint64(32)).astype(np.uint32) & np.uint32(partitions - 1)
            dealer.deal(sections, {"key": keys, "row": some.astype(np.int32).repeat(banding.bands)})


def sketch_block(task: Task, item: tuple[Spill, Chores], recipe: Recipe, plan: Plan) -> None:
    spill, chores = item
    with in_turn(spill.longest_bytes, plan):
        _sketch_rows(task, spill, chores.read(task), recipe, plan)


def _sketch_rows(task: Task, spill: Spill, chores: Array, recipe: Recipe, plan: Plan) -> None:
    [scopes] = vectors(load(task, spill.index), "scope")
    arrays, counted = spill.texts(task), chores & COUNT > 0
    words, sizes = np.zeros((2, spill.count), np.int64)
    rows = np.flatnonzero(
        chores & SKETCH if recipe.partitions else counted & (not recipe.tokenizer)
    )
    with ExitStack() as stack:
        dealers = []
        for banding, partitions in recipe.partitions:
            buffer_bytes = plan.block_bytes // len(recipe.partitions)
            dealer = stack.enter_context(dealing(task, _label(banding), buffer_bytes))
            dealers.append((banding, partitions, dealer))
        count = max((banding.permutations for banding, _ in recipe.partitions), default=0)
        permutations = Permutations.draw(count, recipe.seed)
        for chunk in shingles(Texts.of_arrays(arrays).take(rows), recipe.ngram):
            some = rows[chunk.rows]
            words[some], sizes[some] = chunk.words, np.diff(chunk.offsets)
            if dealers:
                _deal_keys(chunk, some, scopes, permutations, dealers)
    tokens = recipe.tokenizer.count(arrays, counted) if recipe.tokenizer else words
    save(task, "counts", {"tokens": (tokens + recipe.extra_tokens) * counted, "shingles": sizes})


def load_kernels() -> None:
    """Numba takes half a second to load its first kernel, and holds up every thread that asks."""
    for chunk in shingles(Texts.of_strings(["é"]), 1):
        band_keys(
            signatures(chunk.hashes, chunk.offsets, Permutations.draw(1, 0)),
            np.zeros(1, np.uint64),
            Banding(1, 1),
        )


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
    items = [(block.spill, c) for block, c in zip(scanned.blocks, copies.chores, strict=True)]
    done = engine.run("sketch", sketch_block, items, recipe, plan)
    keys = {banding: files(done, _label(banding)) for banding in partitions}
    return Sketches(files(done, "counts"), keys, partitions)
