"""A shuffle gives each reader its rows in order, with reads that grow no faster than the rows."""

from contextlib import closing

import numpy as np
import pytest

from sixnd.dedup import Progress
from sixnd.dedup.engine import exchange, shuffle
from sixnd.dedup.engine.plan import Plan
from sixnd.dedup.engine.scheduler import Engine, Halt, Threads, files
from sixnd.dedup.engine.shuffle import read_partitions, shuffling
from sixnd.dedup.engine.storage.folder import Folder
from sixnd.dedup.engine.task import Task, Work

ROWS = 200


def partitions_of(writer, count):
    return np.random.default_rng(writer).integers(count, size=ROWS)


def write(task, writer, count):
    with shuffling(task, "rows") as shuffle:
        shuffle.scatter(partitions_of(writer, count), {"row": np.arange(ROWS, dtype=np.int32)})


def looks_into_files(folder, count, monkeypatch, **sizes):
    looks, read = [], read_partitions
    monkeypatch.setattr(shuffle, "read_partitions", lambda *a: looks.append(1) or read(*a))
    work, plan = Work(Folder.at(folder), None, False), Plan(2**13, **sizes)
    with closing(Threads(1)) as threads:
        engine = Engine(work, threads, Progress(), Halt())

        def stages():
            written = files(engine.run("write", write, range(count), count), "rows")
            starts = range(0, count * ROWS, ROWS)
            return exchange.exchange(engine, "test", written, count, plan, starts)

        partitions = exchange.remaking_lost_files(engine, stages)
    everything = np.concatenate([partitions_of(writer, count) for writer in range(count)])
    assert [partition.number for partition in partitions] == list(range(count))
    for partition in partitions:
        rows = partition.whole(Task(work, "reader"))
        expected = np.flatnonzero(everything == partition.number)
        assert rows["position"].to_pylist() == expected.tolist()
    return len(looks)


def test_sixteen_times_the_files_take_at_most_thirty_two_times_the_looks(tmp_path):
    found = []
    for count in (12, 192):
        with pytest.MonkeyPatch.context() as patch:
            found.append(looks_into_files(tmp_path / str(count), count, patch))
    assert found[0] == 12 * 12
    assert found[1] <= 32 * found[0]


def test_regrouped_files_go_and_a_resumed_run_does_without_them(tmp_path, monkeypatch):
    looks_into_files(tmp_path, 30, monkeypatch, wave_bytes=2**14)
    assert not list(tmp_path.glob("write-*.rows"))
    resumed = looks_into_files(tmp_path, 30, monkeypatch, wave_bytes=2**14)
    assert resumed == 30 * 3  # only the readers look, each into three files

    next(tmp_path.glob("regroup-*.rows")).unlink()
    assert looks_into_files(tmp_path, 30, monkeypatch, wave_bytes=2**14) > resumed
