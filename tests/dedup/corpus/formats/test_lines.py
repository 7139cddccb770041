import gzip
from codecs import BOM_UTF8

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sixnd.dedup import corpus
from sixnd.dedup.corpus import Columns
from sixnd.dedup.corpus.formats import lines
from sixnd.dedup.errors import InputError
from tests.dedup.corpus.driver import TEXT, batches_of, rewrite, shard_at, texts_of

FRAGMENTS = [b"\n", b"\r", b"\r\n", b" ", b"\t", b"a", b"long word", BOM_UTF8, "é\u2028".encode()]


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def unpacked(path):
    if path.suffix == ".gz":
        return gzip.decompress(path.read_bytes())
    return pa.input_stream(path).read()


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25), st.integers(1, 40), st.integers(1, 20))
def test_lines_are_the_same_however_the_file_is_cut(
    tmp_path_factory, fragments, piece_bytes, batch_bytes
):
    path = tmp_path_factory.getbasetemp() / "cut.txt"
    path.write_bytes(b"".join(fragments))
    split = path.read_bytes().splitlines(keepends=True)
    stored = [line for line in split if line.decode().lstrip("\ufeff").strip(" \t\r\n")]
    sizes = {"piece_bytes": piece_bytes, "batch_bytes": batch_bytes}
    assert texts_of(path, **sizes) == [x.decode().lstrip("\ufeff").rstrip("\r\n") for x in stored]
    written = rewrite(path, path.with_name("cut.out"), lambda row: row % 2 == 0, **sizes)
    assert written.read_bytes() == b"".join(stored[::2])


@pytest.mark.parametrize(("suffix", "pack"), [("gz", gzip.compress), ("zst", zstd)])
@pytest.mark.parametrize("kept", [[0, 2], []])
def test_compressed_members_are_read_written_and_joined(tmp_path, suffix, pack, kept):
    path, stored = tmp_path / f"in.txt.{suffix}", [b"a\r\n", b"b\n", b"c\n"]
    path.write_bytes(pack(stored[0]) + pack(b"".join(stored[1:])))
    assert len(corpus.pieces(shard_at(path), TEXT, 1)) == 1
    assert texts_of(path) == ["a", "b", "c"]
    written = rewrite(path, tmp_path / f"out.txt.{suffix}", kept.__contains__)
    assert written.read_bytes()[:2] == pack(b"")[:2]
    assert unpacked(written) == b"".join(stored[row] for row in kept)
    assert texts_of(written) == ["abc"[row] for row in kept]
    joined = tmp_path / f"joined.{suffix}"
    corpus.join(shard_at(path), [str(written)] * 2, str(joined))
    assert unpacked(joined) == unpacked(written) * 2


@pytest.mark.parametrize(("suffix", "pack"), [("gz", gzip.compress), ("zst", zstd)])
def test_a_truncated_compressed_file_is_refused(tmp_path, suffix, pack):
    path = tmp_path / f"in.txt.{suffix}"
    path.write_bytes(pack(b"".join(b"%d\n" % n for n in range(100_000)))[:-20])
    with pytest.raises(InputError, match=r"Cannot read .*in\.txt.*Truncated"):
        texts_of(path)


def test_batches_are_bounded_in_rows_and_bytes(tmp_path):
    (path := tmp_path / "in.txt").write_bytes(b"a\n" * 40_000)
    assert [len(batch) for batch in batches_of(path)] == [16_384, 16_384, 7232]
    assert [len(batch) for batch in batches_of(path, batch_bytes=20_000)] == [10_000] * 4


def test_invalid_utf8_names_the_line_with_blank_lines_counted(tmp_path):
    (path := tmp_path / "in.txt").write_bytes(b"one\r\n\r\n" * 20 + "café\n".encode("cp1252"))
    with pytest.raises(InputError, match=r"in\.txt, line 41: not valid UTF-8"):
        texts_of(path, piece_bytes=33, batch_bytes=7)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_utf16_is_refused_by_name(tmp_path, encoding):
    (path := tmp_path / "in.txt").write_text("plain words\n", encoding)
    with pytest.raises(InputError, match="is UTF-16"):
        texts_of(path)


def test_a_git_lfs_pointer_is_not_taken_for_a_corpus(tmp_path):
    (path := tmp_path / "in.txt").write_text("version https://git-lfs.github.com/spec/v1\nsize 9\n")
    with pytest.raises(InputError, match="git lfs pull"):
        texts_of(path)


@pytest.mark.parametrize("piece_bytes", [50, 2**20])
def test_an_endless_line_is_refused(tmp_path, monkeypatch, piece_bytes):
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 100)
    (path := tmp_path / "in.txt").write_bytes(b"a\nb\n" + b"x" * 1000)
    with pytest.raises(InputError, match="line 3: longer than"):
        texts_of(path, piece_bytes=piece_bytes, batch_bytes=10)


def test_a_text_file_has_no_other_columns(tmp_path):
    (path := tmp_path / "in.txt").write_text("a\n\nb\nc")
    assert corpus.read_rows(shard_at(path), [2, 1], Columns("body")) == ["c", "b"]
    with pytest.raises(InputError, match="no column 'lang'"):
        texts_of(path, Columns("text", others=("lang",)))
