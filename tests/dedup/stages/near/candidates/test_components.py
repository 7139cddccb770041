"""Components are joined in rounds, against a plain union-find and the rule in plain Python."""

import random
from collections import defaultdict
from contextlib import closing
from itertools import pairwise

import numpy as np
import pytest

from sixnd.dedup import Progress
from sixnd.dedup.engine.exchange import exchange
from sixnd.dedup.engine.plan import Plan
from sixnd.dedup.engine.scheduler import Engine, Halt, Threads
from sixnd.dedup.engine.shuffle import save, shuffling
from sixnd.dedup.engine.storage.folder import Folder
from sixnd.dedup.engine.task import Task, Work
from sixnd.dedup.stages.context import Context
from sixnd.dedup.stages.near.candidates.components import pack
from sixnd.dedup.stages.near.candidates.memberships import Memberships
from sixnd.dedup.stages.scan.blocks import Block, Content, RowRange
from tests.dedup.harness import run
from tests.dedup.reference import Answer, mixed_rows, prose, write_shards

ROWS, RANGES = 600, 6


def shuffled(chance, rows=ROWS):
    return chance.sample(range(rows), rows)


# Each gives buckets, as lists of rows of which the first leads.
SHAPES = {
    "nothing": lambda chance: [],
    "pairs": lambda chance: np.reshape(shuffled(chance), (-1, 2)).tolist(),
    "chain": lambda chance: [*pairwise(range(ROWS))],
    "shuffled chain": lambda chance: [*pairwise(shuffled(chance))],
    "star": lambda chance: [(row, 7) for row in range(8, ROWS)],
    "one bucket": lambda chance: [shuffled(chance)],
    "sparse": lambda chance: [chance.sample(range(ROWS), 2) for _ in range(ROWS // 2)],
    "dense": lambda chance: [chance.sample(range(ROWS), 3) for _ in range(ROWS)],
}


def components(buckets):
    heads, found = {}, defaultdict(set)

    def head(row):
        while heads.setdefault(row, row) != row:
            row = heads[row]
        return row

    for leader, *others in buckets:
        for row in others:
            heads[head(row)] = head(leader)
    for row in heads:
        found[head(row)].add(row)
    return [*found.values()]


def packed(folder, buckets, plan, shingles, rows=ROWS):
    """The packs, the rows that are sent to each, and the stages. A row has so many `shingles`."""
    work, each = Work(Folder.at(folder), None, False), rows // RANGES
    task, content = Task(work, "test"), Content(each, 0, None, None, None, None, (), 0, None)
    ranges = [RowRange(n, (Block(content, n, n * each),)) for n in range(RANGES)]
    members = [(row, bucket[0]) for bucket in buckets for row in bucket]
    positions, leaders = np.array(members, np.int64).reshape(-1, 2).T
    with shuffling(task, "memberships") as shuffle:
        for some in np.array_split(np.arange(len(members)), 3):  # so a range reads several batches
            columns = {"position": positions[some], "leader": leaders[some]}
            shuffle.scatter(positions[some] // each, columns | {"kind": np.zeros(len(some), "u1")})
    save(task, "counts", {"shingles": np.full(each, shingles)})
    with closing(Threads(1)) as threads:
        engine = Engine(work, threads, Progress(), Halt())
        by_range = exchange(engine, "test", [task.files["memberships"]], RANGES, plan)
        memberships, counts = [*map(Memberships, ranges, by_range)], [task.files["counts"]] * RANGES
        packing = pack(Context(engine, plan, None, None), memberships, counts, len(members), 0)
    sent = defaultdict(set)
    for row_range, places in zip(ranges, packing.places, strict=True):
        for row, number, _ in zip(*places.read(task), strict=True):
            sent[number].add(row_range.start + row)
    return packing.packs, sent, engine.stages


def rounds(stages):
    return [stage.tasks for stage in stages if stage.name == "candidates: components"]


@pytest.mark.parametrize("block_bytes", [2**10, 2**12, 2**20])
@pytest.mark.parametrize("shape", SHAPES)
def test_packs_too_small_for_two_components_are_the_components(tmp_path, shape, block_bytes):
    buckets = SHAPES[shape](random.Random(block_bytes))
    packs, sent, _ = packed(tmp_path, buckets, Plan(block_bytes), shingles=2**20)
    assert sorted(map(sorted, sent.values())) == sorted(map(sorted, components(buckets)))
    assert [each.number for each in packs] == sorted(sent)
    for each in packs:
        rows = sent[each.number]
        theirs = [bucket for bucket in buckets if bucket[0] in rows]
        assert (each.candidates, each.shingles) == (len(rows), len(rows) * 2**20)
        assert (each.memberships, each.buckets) == (sum(map(len, theirs)), len(theirs))


def test_small_components_share_packs_and_none_is_split(tmp_path):
    buckets, plan = SHAPES["sparse"](random.Random(0)), Plan(2**11)
    packs, sent, stages = packed(tmp_path, buckets, plan, shingles=1)
    expected = components(buckets)
    assert len(rounds(stages)) > 2
    assert len(packs) < len(expected) / 2
    assert all(any(rows <= theirs for theirs in sent.values()) for rows in expected)
    for each in packs:
        assert each.candidates == len(sent[each.number])
        assert each.size_bytes <= plan.candidate_bytes or sent[each.number] in expected


def test_what_fits_one_task_takes_one(tmp_path):
    *_, stages = packed(tmp_path, SHAPES["shuffled chain"](random.Random(0)), Plan(2**20), 1)
    assert [(stage.name, stage.tasks) for stage in stages] == [
        ("candidates: contract", RANGES),
        ("candidates: components", 1),
    ]


def test_a_long_chain_takes_few_rounds_of_ever_fewer_tasks(tmp_path):
    chain = [*pairwise(shuffled(random.Random(0), 30_000))]
    [only], _, stages = packed(tmp_path, chain, Plan(2**16), 1, rows=30_000)
    tasks = rounds(stages)
    assert only.candidates == 30_000
    assert tasks[0] >= 16
    assert tasks == sorted(tasks, reverse=True)
    assert sum(tasks) <= 4 * tasks[0]
    assert len(tasks) <= 8


def test_a_run_in_rounds_follows_the_rule(tmp_path):
    """Each page is a twin of the next, in a chain that wanders all over the corpus."""
    words, chance = prose(400, 0).split(), random.Random(0)
    rows = mixed_rows(100, seed=1) + [
        {"id": f"page{n}", "text": " ".join(words[2 * n :][:30]), "crawl": "a", "score": 0}
        for n in range(150)
    ]
    chance.shuffle(rows)
    references, rows = rows[:20], rows[20:]
    options = {"bands": 32, "rows": 2, "rule": "jaccard", "block_bytes": 2**12}
    old = write_shards(tmp_path / "old", references)
    result = run(write_shards(tmp_path / "in", rows, 2), tmp_path / "out", against=old, **options)
    assert Answer.of(tmp_path / "out", result) == Answer.by_rule(rows, references)
    assert rounds(result.stages)[0] > 1
    assert "candidates: relay" in {stage.name for stage in result.stages}
