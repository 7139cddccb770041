import datasketch
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sixnd.dedup import DedupSettings
from sixnd.dedup.text.banding import Banding, banding_for
from sixnd.dedup.text.minhash import Permutations, band_keys, signatures
from tests.dedup.harness import shingles_of_hashes


@settings(max_examples=40)
@given(
    sizes=st.lists(st.sampled_from([0, 1, 7, 2048, 5000]), min_size=1, max_size=3),
    count=st.sampled_from([1, 33, 128, 250]),
    seed=st.integers(0, 2**32 - 1),
)
def test_signatures_equal_datasketchs(sizes, count, seed):
    hashes = np.random.default_rng(seed).integers(0, 2**64, sum(sizes), np.uint64)
    texts = np.split(hashes, np.cumsum(sizes)[:-1])
    ours = signatures(shingles_of_hashes(texts), Permutations.draw(count, seed))
    for signature, some in zip(ours, texts, strict=True):
        theirs = datasketch.MinHash(count, seed, hashfunc=int)
        theirs.update_batch([shingle >> 32 for shingle in some.tolist()])
        assert signature[:count].tolist() == theirs.hashvalues.tolist()


@given(st.lists(st.lists(st.integers(0, 1), min_size=7, max_size=7), min_size=1, max_size=8))
def test_keys_are_equal_just_when_scope_band_and_values_are(rows):
    minima, scopes = np.array(rows, np.uint32), np.array([row[6] for row in rows], np.uint64)
    keys = band_keys(minima, scopes, Banding(3, 2))
    pairs = {
        ((row[6], band, *row[2 * band : 2 * band + 2]), keys[text, band])
        for text, row in enumerate(rows)
        for band in range(3)
    }
    assert len({band for band, _ in pairs}) == len({key for _, key in pairs}) == len(pairs)


@pytest.mark.parametrize(
    ("threshold", "bands", "rows"),
    [(0.5, 42, 3), (0.7, 32, 4), (0.8, 21, 6), (1, 1, 128), (0.01, 128, 1)],
)
def test_the_banding_follows_the_threshold(threshold, bands, rows):
    assert banding_for(threshold, DedupSettings()) == Banding(bands, rows)


@pytest.mark.parametrize(("preset", "chance"), [("fineweb", 0.92), ("bigcode", 0.94)])
def test_presets_have_their_published_chance_at_0_8(preset, chance):
    assert round(banding_for(0.8, DedupSettings(preset=preset)).chance(0.8), 2) == chance
