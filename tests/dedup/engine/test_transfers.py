"""What scratch in an object store costs in requests, and that they overlap."""

import tempfile
import threading
import uuid
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import s3fs
from fsspec.implementations.memory import MemoryFileSystem

from sixnd.dedup.engine import transfers
from sixnd.dedup.engine.shuffle import joined, load, read_partition, shuffling
from sixnd.dedup.engine.storage.folder import Folder
from sixnd.dedup.engine.task import Call, Stored, Work
from sixnd.dedup.errors import StorageError
from sixnd.dedup.rows.shard import Role
from sixnd.dedup.stages.scan.blocks import Content
from tests.dedup.harness import run
from tests.dedup.reference import Answer, mixed_rows, write_shards

FILES, PARTITIONS = 4, 8


@pytest.fixture
def scratch():
    folder = Folder(f"memory://{uuid.uuid4().hex}")
    yield folder
    folder.remove(folder.names())


def called(work, function, item=None):
    return Call(work, function, f"task-{uuid.uuid4().hex}", item, may_be_done=False)(())


def watched(monkeypatch, method, watch):
    usual = getattr(MemoryFileSystem, method)

    def request(store, *args, **options):
        watch(*args)
        return usual(store, *args, **options)

    monkeypatch.setattr(MemoryFileSystem, method, request)


def write(task, rows):
    """File n has the next `rows` numbers, in four flushes. A number's partition is its rest."""
    for n in range(FILES):
        with shuffling(task, str(n)) as shuffle:
            for values in np.split(np.arange(n * rows, (n + 1) * rows), 4):
                shuffle.scatter(values % PARTITIONS, {"value": values})


def written(scratch, rows):
    """By another process, as far as a later `Work` can tell."""
    return [*called(Work(scratch, None, True), write, rows).files.values()]


def read(task, item):
    return {"values": joined([*read_partition(task, *item)], "value")[0].tolist()}


@pytest.mark.parametrize(
    ("rows", "requests"),
    # A large file gives its index once, and then a partition's four stretches together.
    [(2**7, 1), (2**17, 1 + PARTITIONS)],
    ids=["small", "large"],
)
def test_files_are_read_side_by_side_and_not_range_by_range(scratch, monkeypatch, rows, requests):
    files, work, asked = written(scratch, rows), Work(scratch, None, True), []
    together = threading.Barrier(FILES, timeout=20)
    watched(monkeypatch, "cat_file", lambda path: (asked.append(path), together.wait()))
    for number in range(PARTITIONS):
        values = called(work, read, (files, number)).facts["values"]
        assert values == [*range(number, FILES * rows, PARTITIONS)]
    assert [*Counter(asked).values()] == [requests] * FILES


def test_small_files_are_fetched_before_their_task_asks(scratch, monkeypatch):
    files, together = written(scratch, 2**7), threading.Barrier(FILES, timeout=20)
    watched(monkeypatch, "cat_file", lambda path: together.wait())
    called(Work(scratch, None, True), lambda task, _: [load(task, f) for f in files] and {}, files)
    assert not together.broken


def test_a_tasks_files_and_receipt_go_up_together_and_are_not_fetched_back(scratch, monkeypatch):
    work, together = Work(scratch, None, True), threading.Barrier(FILES + 1, timeout=20)
    watched(monkeypatch, "put_file", lambda *_: together.wait())
    files = [*called(work, write, 8).files.values()]
    assert len(scratch.names()) == FILES + 1
    monkeypatch.undo()
    watched(monkeypatch, "cat_file", pytest.fail)
    assert called(work, read, (files, 1)).facts["values"] == [1, 9, 17, 25]


@pytest.mark.parametrize("expendable", [False, True])
def test_a_failed_upload_fails_its_task_which_is_then_done_again(
    scratch, monkeypatch, tmp_path, expendable
):
    def make(task, _):
        with task.create("table", expendable=expendable) as path:
            Path(path).write_bytes(b"rows")

    def refuse(draft, path):
        if path.endswith(".table"):
            raise OSError("the bucket is full")

    call = Call(Work(scratch, None, True), make, "task", None)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    watched(monkeypatch, "put_file", refuse)
    with pytest.raises(StorageError, match="the bucket is full"):
        call(())
    monkeypatch.undo()
    assert not [*tmp_path.iterdir()]
    assert [call(()).reused, call(()).reused] == [False, True]


def test_a_tasks_threads_make_lost_words_again_one_at_a_time(scratch):
    met, lost = threading.Barrier(2), Stored("lost", None, 0, "", expendable=True)

    def restore(task):
        with suppress(threading.BrokenBarrierError):
            met.wait(0.5)
        scratch.write("lost", pa.schema([]).serialize().to_pybytes())

    def visit(task, content):
        list(task.ahead(partial(content.open, task), [lost, lost], 2))

    content = Content(0, 0, lost, lost, Role.CORPUS, None, (), 0, restore)
    called(Work(scratch, None, True), visit, content)
    assert met.broken


def test_a_process_keeps_no_failure_and_only_so_much():
    kept, half = transfers.Kept(), transfers.KEPT_BYTES // 2
    with pytest.raises(ZeroDivisionError):
        kept.get("a", half, lambda: 1 / 0)
    assert [kept.get("a", half, lambda: b"1"), kept.get("a", half, lambda: b"2")] == [b"1", b"1"]
    kept.get("b", half, bytes)
    assert kept.get("a", half, lambda: b"3") == b"3"


def test_a_run_asks_s3_for_no_size_and_no_receipt_that_is_not_there(s3, tmp_path, monkeypatch):
    asked, call = Counter(), s3fs.S3FileSystem._call_s3

    def counted(store, method, *args, **options):
        asked[method, options.get("Key", "").rpartition(".")[2]] += 1
        return call(store, method, *args, **options)

    monkeypatch.setattr(s3fs.S3FileSystem, "_call_s3", counted)
    rows, out = mixed_rows(60, seed=3), tmp_path / "out"
    result = run(write_shards(tmp_path / "in", rows, 3), out, work_dir=f"{s3}/few", workers=1)
    assert Answer.of(out, result) == Answer.by_rule(rows)
    assert asked["put_object", "receipt"] == sum(stage.tasks for stage in result.stages)
    assert not asked["get_object", "receipt"]
    assert not any(method == "head_object" and ending for method, ending in asked)
    # Its one pack fetches the words, which are smaller than the sets.
    assert asked["put_object", "twins"]
    assert not asked["put_object", "sets"]
