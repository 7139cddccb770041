"""One or two texts, seen exactly as a run sees them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from sixnd.dedup.engine.kernels.arrays import Array, distinct
from sixnd.dedup.errors import DedupError, InputError
from sixnd.dedup.settings import DedupSettings
from sixnd.dedup.text.banding import banding_for
from sixnd.dedup.text.minhash import Permutations, signatures
from sixnd.dedup.text.shingles import Shingles
from sixnd.dedup.text.split import split
from sixnd.dedup.text.texts import Texts
from sixnd.dedup.tools.verdicts import clause_between, of_text
from sixnd.shared.display import Shown
from sixnd.shared.keywords import with_keywords

if TYPE_CHECKING:
    from datasketch import MinHash

_APPLY = ("rule", "unit", "ngram", "threshold", "exact_only", "preset", "bands", "rows", "seed")


@dataclass(frozen=True)
class CompareResult(Shown):
    """Two texts' sets of shingles. Both similarities are 0 if either text has no shingle."""

    words: tuple[int, int]  # or whatever else the unit is
    shingles: tuple[int, int]  # distinct ones
    shared: int
    union: int
    jaccard: float
    estimate: float  # the share of the MinHash values on which the two agree
    permutations: int
    identical: bool
    duplicate: bool  # identical, or as similar as the threshold with no clause between them
    clause: str | None = (
        None  # of the careful rule, which keeps them apart though they are so similar
    )


@dataclass(frozen=True)
class _Sketch:
    words: int
    hashes: Array  # of the distinct shingles
    signature: Array


def _sketch(text: str, settings: DedupSettings) -> _Sketch:
    try:
        texts = Texts.of_strings([text])
    except UnicodeEncodeError as error:
        raise InputError(
            f"A text is not valid Unicode at character {error.start}. Convert it to UTF-8."
        ) from error
    count = banding_for(settings.threshold, settings).permutations
    shingles = Shingles.of(split(texts, settings.unit), settings.ngram)
    minima = signatures(shingles, Permutations.draw(count, settings.seed))
    return _Sketch(int(shingles.counts[0]), distinct(shingles.hashes()), minima[0, :count])


def compare(
    first: str, second: str, settings: DedupSettings | None = None, **options: Any
) -> CompareResult:
    """Measure how similar two texts are: exactly, and as MinHash estimates it."""
    settings = with_keywords(DedupSettings, settings, options, only=_APPLY)
    a, b = _sketch(first, settings), _sketch(second, settings)
    sizes = len(a.hashes), len(b.hashes)
    shared = len(np.intersect1d(a.hashes, b.hashes, assume_unique=True))
    union, comparable = sum(sizes) - shared, all(sizes)
    jaccard = shared / union if comparable else 0.0
    similar, clause = jaccard >= settings.threshold and not settings.exact_only, None
    if similar and settings.careful:
        clause = clause_between(of_text(first), of_text(second), settings.ngram, settings.threshold)
    return CompareResult(
        words=(a.words, b.words),
        shingles=sizes,
        shared=shared,
        union=union,
        jaccard=jaccard,
        estimate=float(np.mean(a.signature == b.signature)) if comparable else 0.0,
        permutations=len(a.signature),
        identical=first == second,
        duplicate=first == second or (similar and not clause),
        clause=clause,
    )


def minhash(text: str, settings: DedupSettings | None = None, **options: Any) -> "MinHash":
    """The signature that a run with these settings gives the text, as a `datasketch.MinHash`.

    Compare it only with others from this function: datasketch's own hash of a shingle differs.
    A text of fewer than `ngram` words gives one that `is_empty()`.
    """
    try:
        from datasketch import MinHash
    except ImportError as error:
        raise DedupError(
            'minhash() needs datasketch 2: run pip install ".[datasketch]" in a clone of sixnd.'
        ) from error
    settings = with_keywords(DedupSettings, settings, options, only=_APPLY)
    signature = _sketch(text, settings).signature
    return MinHash(seed=settings.seed, hashvalues=signature, scheme="affine32")
