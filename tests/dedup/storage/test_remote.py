import gzip
import json
import os
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sixnd.dedup.corpus import find
from sixnd.dedup.errors import InputError, RemoteError
from tests.dedup.corpus.driver import rewrite, shard_at, texts_of

TEXTS = [f"text {n}" for n in range(20)]


def encoded(name):
    table, sink = pa.table({"text": TEXTS}), pa.BufferOutputStream()
    if name.endswith(".parquet"):
        pq.write_table(table, sink, row_group_size=6)
    elif name.endswith(".arrow"):
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table, 6)
    else:
        lines = "".join(json.dumps({"text": text}) + "\n" for text in TEXTS).encode()
        sink.write(gzip.compress(lines) if name.endswith(".gz") else lines)
    return sink.getvalue().to_pybytes()


def put(url, data):
    filesystem, path = fsspec.core.url_to_fs(url)
    filesystem.pipe_file(path, data)


@pytest.fixture(params=["memory", "s3"])
def store(request):
    root = request.getfixturevalue("s3") if request.param == "s3" else "memory://bucket"
    return f"{root.rstrip('/')}/{uuid.uuid4().hex}"


@pytest.mark.parametrize("name", ["a [1].parquet", "a.jsonl", "a.jsonl.gz", "a.arrow"])
def test_each_format_is_read_from_a_store(store, tmp_path, name):
    put(f"{store}/{name}", encoded(name))
    written = rewrite(f"{store}/{name}", tmp_path / name, lambda row: row % 3 == 0, piece_bytes=100)
    assert texts_of(written) == TEXTS[::3]


def test_folders_and_globs_in_a_store(store):
    for name in ("in [1]/k=2/b.parquet", "in [1]/a.jsonl", "in [1]/_SUCCESS", "in [1]x/c.jsonl"):
        put(f"{store}/{name}", b"x")
    folder = find([f"{store}/in [1]/"])
    assert [(shard.url, shard.name) for shard in folder.shards] == [
        (f"{store}/in [1]/a.jsonl", "a.jsonl"),
        (f"{store}/in [1]/k=2/b.parquet", "k=2/b.parquet"),
    ]
    assert folder.would_read(f"{store}/in [1]/out")
    assert not folder.would_read(f"{store}/out")
    assert find([f"{store}/in [1]/**/*.parquet"]).shards == folder.shards[1:]
    assert find([f"{store}/in [1]/k*"]).shards == folder.shards[1:]
    assert find([f"{store}/in [1]/a.jsonl"]).shards == folder.shards[:1]
    with pytest.raises(InputError, match="does not exist"):
        find([f"{store}/nowhere"])


def test_the_version_follows_the_content(store):
    put(f"{store}/a.txt", b"one")
    before = shard_at(store)
    assert shard_at(store) == before
    put(f"{store}/a.txt", b"two")
    assert shard_at(store).version != before.version


def test_a_missing_driver_names_the_extra(monkeypatch):
    def missing(url, **options):
        raise ImportError("Please install gcsfs")

    monkeypatch.setattr(fsspec.core, "url_to_fs", missing)
    with pytest.raises(RemoteError, match=r'pip install "\.\[gcs\]"'):
        find(["gs://bucket/corpus"])


class Hub(BaseHTTPRequestHandler):
    """As much of the Hub's HTTP interface as its file system needs, for one data set."""

    def do_GET(self):
        files = {"README.md": b"# Card", "train.parquet": encoded("train.parquet")}
        path = unquote(urlsplit(self.path).path)
        if "/datasets/owner/name" not in path:
            self.answer(404, b"", {"X-Error-Code": "RepoNotFound"})
        elif "/resolve/" in path:
            start, stop = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            self.answer(206, files[path.rpartition("/")[2]][start : stop + 1])
        elif "/tree/" in path:
            entries = [
                {"type": "file", "path": name, "size": len(data), "oid": f"blob-{name}"}
                for name, data in files.items()
            ]
            self.answer(200, json.dumps(entries).encode())
        else:
            self.answer(200, b'{"id": "owner/name", "sha": "0"}')

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def test_a_hub_data_set_is_read_through_its_own_client(tmp_path):
    script = """
from sixnd.dedup import corpus
from sixnd.dedup.errors import InputError
[shard] = corpus.find(["hf://datasets/owner/name"]).shards
texts = corpus.read_rows(shard, [19], corpus.Columns("text"))
print(shard.url, shard.version.partition("-")[2], texts)
try:
    corpus.find(["hf://datasets/owner/typo"])
except InputError as error:
    print(error)
"""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {name: value for name, value in os.environ.items() if name[:3] != "HF_"} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }
        try:
            printed = subprocess.check_output(
                [sys.executable, "-c", script], env=environment, text=True, timeout=60
            )
        finally:
            server.shutdown()
    found, missing = printed.splitlines()
    assert found == "hf://datasets/owner/name/train.parquet blob-train.parquet ['text 19']"
    assert "owner/typo does not exist" in missing
    assert "HF_TOKEN" in missing
