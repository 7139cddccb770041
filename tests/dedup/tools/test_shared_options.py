"""The tools take a run's options for documents, and give only advice that they can follow."""

import json

import pyarrow as pa
import pytest

from sixnd.dedup import count, deduplicate_table, pairs
from sixnd.dedup.errors import InputError


def test_count_and_pairs_take_the_same_options(tmp_path):
    rows = [{"sum": f"1 {sign} 2", "chat": [{"role": "user", "content": "a + b"}]} for sign in "+-"]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    options = {"text_column": "sum", "count_column": "chat", "unit": "symbols"}
    assert count(tmp_path, tokenizer="words", **options).tokens == 4
    found = pairs(tmp_path, ngram=1, **options)
    assert (found.closest.jaccard, found.warnings) == (0.5, ())


def test_a_table_is_not_told_of_files():
    with pytest.raises(InputError, match=r"are: body. Name one of them with --text-column.$"):
        deduplicate_table(pa.table({"body": ["a"]}))
    with pytest.raises(InputError, match="from_pylist"):
        deduplicate_table([{"text": "a"}])
