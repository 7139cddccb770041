"""Every kernel, compiled with bounds checks. That needs a process of its own."""

import gc
import json
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from sixnd import dedup
from sixnd.dedup.engine.kernels import jit
from sixnd.dedup.engine.kernels.intrinsics import eight_bytes
from sixnd.dedup.text.split import split
from sixnd.dedup.text.texts import Texts
from tests.dedup import test_careful_rule
from tests.dedup.harness import crowded_from, run
from tests.dedup.reference import mixed_rows, prose, write_shards, write_texts
from tests.dedup.text.units import UNITS
from tests.dedup.tokens.test_fragments import saved

ROOT = Path(__file__).parents[4]


@jit.kernel("uint8[] int64")
def peek(values, index):
    return eight_bytes(values, index)


def exercise(folder):
    assert peek(np.zeros(9, np.uint8), 1) == 0
    with pytest.raises(IndexError):
        peek(np.zeros(9, np.uint8), 2)

    # Texts that fold or decompose to the most bytes, fill the vocabulary, or end at an edge.
    texts = ["ﷺ" * 900, "한" * 3000, "£" * 3000, "a\u0301\u0323" * 900, "a " * 3000, ""]
    texts += [" ".join(map(str, range(70_000))), *("x" * size for size in range(130))]
    for unit in UNITS:
        for text in texts:
            split(Texts.of_strings([text]), unit)
    dedup.compare(prose(9, 1), "")
    for text in texts[:7]:
        dedup.compare(text, f"{text} 1")
    for shape in ("sums", "template", "personas", "frames"):
        test_careful_rule.saved(folder / "alike", test_careful_rule.crowd(shape, 12), shape)

    rows = mixed_rows(300, 1)
    rows += ({"id": f"t{n}", "text": f"{prose(40, 7)} {prose(6, n)}"} for n in range(60))
    source = write_shards(folder / "in", rows, 2, use_dictionary=False)
    questions = [f"{prose(12, 7)} {n}" for n in range(20)] + [prose(20, -1), prose(5, -2), ""]
    questions += [f"£ {prose(6, -3)} 2,500.5 or twenty-one"]
    items = write_texts(folder / "items", questions)
    run(source, folder / "out", benchmark=items, answer_column="text", block_bytes=2**15)
    reworded = write_texts(folder / "reworded", [f"21 {prose(5, -3)} 2500.5", *texts])
    assert run(reworded, benchmark=items, exact_only=True).documents.benchmark == 1
    run(source, transitive=True, verify=False)
    with crowded_from(2):
        run(folder / "alike", bucket_limit=2)
        run(source, bucket_limit=2, keep="longest")
        run(source, bucket_limit=2, transitive=True)
    run(source, threshold=0.7, block_bytes=2**12)  # one component fills several blocks
    quotes = [f"é {prose(30, 3)}", *(f"{prose(9, n)}\n{prose(30, 3)}\nHome" for n in range(4, 9))]
    run(write_texts(folder / "quotes", [*texts, *quotes]), passages=10, boilerplate=2)
    (folder / "array.json").write_text(json.dumps(rows))
    run(folder / "array.json")
    (folder / "cut.json").write_text('{"text":\n"a"}{"x": ' + "[" * 600 + '"\\')
    run(folder / "cut.json", skip_bad_rows=True)
    pages = [{"id": "", "text": text} for n in range(40) for text in (prose(2000, n % 30), None)]
    run(write_shards(folder / "pages", pages, dictionary_pagesize_limit=2**15, write_batch_size=4))
    dedup.pairs(source)
    run(folder / "quotes", tokenizer=saved(folder, {}))

    for path in (ROOT / "dedup").rglob("*.py"):
        if "@kernel" in path.read_text("utf-8"):
            import_module(".".join(path.relative_to(ROOT / "dedup").with_suffix("").parts))
    kernels = (each for each in gc.get_objects() if type(each) is jit.Kernel)
    unused = [f"{each.__module__}.{each.__name__}" for each in kernels if not each._compiled]
    assert not unused, f"no run above reaches {unused}"


def test_no_kernel_leaves_its_arrays(tmp_path):
    """Slow only the first time: the checked kernels are cached beside the others."""
    program = "from tests.dedup.engine.kernels.test_bounds import *; exercise(Path(sys.argv[1]))"
    ended = subprocess.run(
        [sys.executable, "-c", program, tmp_path],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1"},
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stderr
