"""Buckets against dictionaries and sets."""

import tempfile
from collections import defaultdict

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sixnd.dedup.engine.exchange import Partition
from sixnd.dedup.engine.plan import Plan
from sixnd.dedup.engine.shuffle import read_partition, shuffling
from sixnd.dedup.engine.storage.folder import Folder
from sixnd.dedup.engine.task import Task, Work
from sixnd.dedup.stages.near.candidates.buckets import fill_buckets
from sixnd.dedup.stages.near.candidates.terms import Terms
from sixnd.dedup.stages.near.keys import BOTH_SIDES
from sixnd.dedup.stages.scan.blocks import Numbering

ROWS = 40
LAYOUT = Numbering(ROWS, 0, (0,), (0,), (0,), ("shard",))
keys = st.integers(0, 30) | st.sampled_from([2**63, 2**64 - 1, 2**40])


def grouped(task, label, name):
    groups = defaultdict(list)
    for batch in read_partition(task, [task.files[label]], 0):
        for row in batch.to_pylist():
            groups[row[name]].append(row["position"])
    return {key: sorted(rows) for key, rows in groups.items()}


@settings(max_examples=60)
@given(st.lists(st.tuples(keys, st.integers(0, ROWS - 1)), unique=True, max_size=60))
def test_buckets_are_shared_keys(entries):
    expected = defaultdict(list)
    for key, row in entries:
        expected[key].append(row)
    expected = {key: sorted(rows) for key, rows in expected.items() if len(rows) > 1}

    with tempfile.TemporaryDirectory() as folder:
        task, plan = Task(Work(Folder(folder), None, False), "test"), Plan(4)
        with shuffling(task, "keys") as shuffle:
            for key, row in entries:  # one at a time, so that the table has to grow
                columns = {"key": np.array([key], np.uint64), "row": np.array([row], np.int32)}
                shuffle.scatter(
                    np.zeros(1, int), columns | {"side": np.array([BOTH_SIDES], np.uint8)}
                )
        keyed = Partition(range(1), ((task.files["keys"], 0),), "")
        fill_buckets(task, keyed, 1, Terms(3, 0.8, False, ROWS, ROWS), LAYOUT, plan)
        assert grouped(task, "memberships", "key") == expected
