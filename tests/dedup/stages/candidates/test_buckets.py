"""Buckets and components against dictionaries and sets."""

import tempfile
from collections import defaultdict

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sixnd.dedup.stages.candidates.buckets import fill_buckets
from sixnd.dedup.stages.candidates.components import Members, pack_components
from sixnd.dedup.stages.scan.blocks import Layout
from sixnd.dedup.storage.folder import Folder
from sixnd.dedup.work.plan import Plan
from sixnd.dedup.work.shuffle import read_partition, save, shuffling
from sixnd.dedup.work.task import Task, Work

ROWS = 40
LAYOUT = Layout(ROWS, 0, (0,), (0,), (0,), ("shard",))
keys = st.integers(0, 30) | st.sampled_from([2**63, 2**64 - 1, 2**40])


@settings(max_examples=60)
@given(st.lists(st.tuples(keys, st.integers(0, ROWS - 1)), unique=True, max_size=60))
def test_buckets_are_shared_keys_and_no_component_is_split(entries):
    expected = defaultdict(list)
    for key, row in entries:
        expected[key].append(row)
    expected = sorted(sorted(rows) for rows in expected.values() if len(rows) > 1)

    with tempfile.TemporaryDirectory() as folder:
        task, plan = Task(Work(Folder(folder), None, False), "test"), Plan(4)
        with shuffling(task, "keys") as shuffle:
            for key, row in entries:  # one at a time, so that the table has to grow
                columns = {"key": np.array([key], np.uint64), "row": np.array([row], np.int32)}
                shuffle.scatter(np.zeros(1, int), columns)
        facts = fill_buckets(task, 0, [task.files["keys"]], 1, LAYOUT, plan)
        members, found = Members(task.files["members"], facts["buckets"]), defaultdict(list)
        for positions, buckets in members.read(task):
            for position, bucket in zip(positions.tolist(), buckets.tolist(), strict=True):
                found[bucket].append(position)
        assert sorted(map(sorted, found.values())) == expected

        # A batch is too small for two components, so batches are components.
        save(task, "counts", {"shingles": np.ones(ROWS, np.int64)})
        pack_components(task, [members], [task.files["counts"]], 8, LAYOUT, plan)
        batches = defaultdict(set)
        for batch in read_partition(task, [task.files["places"]], 0):
            for row in batch.to_pylist():
                batches[row["batch"]].add(row["position"])

    components = []
    for rows in map(set, expected):
        touching = [component for component in components if component & rows]
        components = [c for c in components if c not in touching] + [rows.union(*touching)]
    assert sorted(map(sorted, batches.values())) == sorted(map(sorted, components))
