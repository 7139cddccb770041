"""Which files are shards, which are passed over, and how to convert the rest."""

import re
from pathlib import PurePosixPath

from sixnd.dedup.corpus.shard import Reading
from sixnd.dedup.errors import InputError
from sixnd.dedup.storage.files import File, read_bytes

READABLE = ".parquet, .arrow, and .jsonl or .txt (plain, .gz or .zst)"

_FORMATS = {
    **dict.fromkeys(("parquet", "parq", "pq"), "parquet"),
    **dict.fromkeys(("jsonl", "ndjson", "json"), "jsonl"),
    **dict.fromkeys(("txt", "text"), "text"),
    **dict.fromkeys(("arrow", "arrows", "feather"), "arrow"),
}
_COMPRESSIONS = {"gz": "gzip", "gzip": "gzip", "zst": "zstd", "zstd": "zstd"}


def _through_pandas(call: str) -> str:
    return f'Convert it with pandas.{call}.to_parquet("FILE.parquet").'


_CONVERSIONS = {
    "csv": _through_pandas('read_csv("FILE")'),
    "tsv": _through_pandas('read_table("FILE")'),
    "orc": _through_pandas('read_orc("FILE")'),
    **dict.fromkeys(("xlsx", "xls", "ods"), _through_pandas('read_excel("FILE")')),
    **dict.fromkeys(("pkl", "pickle"), _through_pandas('read_pickle("FILE")')),
    **dict.fromkeys(("h5", "hdf5"), _through_pandas('read_hdf("FILE")')),
    "avro": "Convert it with `fastavro FILE > FILE.jsonl`.",
    **dict.fromkeys(("zip", "tar", "tgz", "7z", "rar"), "Unpack the archive first."),
    **dict.fromkeys(
        ("bz2", "xz", "lzma", "lz4", "br", "snappy", "deflate"),
        "Decompress it, or compress it again with gzip or zstd.",
    ),
    **dict.fromkeys(
        ("warc", "wet", "xml", "tfrecord", "mds", "lance", "sqlite", "db", "duckdb"),
        "Export its texts to Parquet or JSON Lines.",
    ),
}
_EXPORT = "Give it the extension of its format, or export its texts to Parquet or JSON Lines."

_PAPERWORK = re.compile(
    r"(readme|licen[cs]e|copying|notice|changelog|citation|authors|requirements|checksums?"
    r"|(md5|sha\d+)sums?)(\.(txt|md|rst|cff))?"
    r"|(dataset_infos?|dataset_dict|state|manifest|metadata|croissant)\.json"
    r"|_success|_(common_)?metadata|_(started|committed)_.*|\..*",
    re.IGNORECASE,
)
_JOB_OUTPUT = re.compile(r"part-.*|\d+_\d+(_copy_\d+)?")


def is_paperwork(name: str) -> bool:
    """Whether a file's name says that it describes a corpus and is no part of one."""
    return _PAPERWORK.fullmatch(name) is not None


def format_of(
    file: File,
    *,
    named: bool,
    reading: Reading = Reading(),  # noqa: B008
) -> tuple[str, str | None] | None:
    """A file's format and compression, or None if it is to be passed over.

    A file in a data format that cannot be read is refused, and so is any other unknown file that
    the user `named` on its own.
    """
    name = PurePosixPath(file.url).name.lower()
    suffixes = name.split(".")[1:]
    compression = _COMPRESSIONS.get(suffixes[-1]) if suffixes else None
    suffix = "".join(suffixes[-2:-1] if compression else suffixes[-1:])
    kind = _FORMATS.get(suffix)
    if is_paperwork(name) and not (named and kind):
        return None
    if not file.version and (kind or named):
        raise InputError(f"{file.url} is a broken link or a pipe. Give a regular file.")
    if kind in ("jsonl", "text"):
        return kind, compression
    # Hive leaves off the extension, and some writers put the pages' codec after it.
    may_be_parquet = not suffixes or suffixes[-2:-1] == ["parquet"]
    if may_be_parquet and file.size_bytes and read_bytes(file.url, 4) == b"PAR1":
        return "parquet", None
    if kind and not compression:
        return kind, None
    is_data = compression or suffix in _CONVERSIONS or (not suffix and _JOB_OUTPUT.fullmatch(name))
    if not (named or is_data):
        return None
    remedy = "Decompress it first." if kind else _CONVERSIONS.get(suffix, _EXPORT)
    aside = "" if named else " To leave it out, name the shards with a glob."
    raise InputError(
        f"{file.url} is not in a format that sixnd reads, which are {READABLE}. {remedy}{aside}"
    )
