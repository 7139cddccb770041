"""The front matter of a dataset card, which tells `datasets` where the survivors are."""

import json
import re
from collections.abc import Sequence

from sixnd.dedup.corpus.shard import Shard

# `datasets` reads every config with the loader of the first, so the strictest comes first: the
# text loader would take any file without complaint.
_EXTENSIONS = {"parquet": ".parquet", "arrow": ".arrow", "jsonl": ".jsonl", "text": ".txt"}
_COMPRESSIONS = {None: "", "gzip": ".gz", "zstd": ".zst"}
_ALSO_LOADED = {"jsonl": (".json", ".ndjson")}
_MAX_LISTED = 100


def card_configs(shards: Sequence[Shard]) -> str:
    """YAML, without its `---` lines, under which `load_dataset` gives these shards in order.

    The folder must also hold the `card_links` of the same shards.
    """
    links = {target: link for link, target in card_links(shards).items()}
    formats = [kind for kind in _EXTENSIONS if any(shard.format == kind for shard in shards)]
    lines = ["configs:"]
    for kind in formats:
        paths = [f"data/{shard.name}" for shard in shards if shard.format == kind]
        lines.append(f"- config_name: {kind if len(formats) > 1 else 'default'}")
        if kind == "text":
            lines.append("  encoding: utf-8-sig")
        lines += ["  data_files:", "  - split: train", "    path:"]
        lines += [f"    - {_quoted(each)}" for each in _patterns([links.get(p, p) for p in paths])]
    return "\n".join(lines) + "\n"


def card_links(shards: Sequence[Shard]) -> dict[str, str]:
    """Second names for files that `datasets` would overlook, such as A.PARQUET; usually none.

    Each key is to be made a link to, or a copy of, its value. Both are relative to the folder.
    """
    return {
        f"links/{place:05d}{_EXTENSIONS[shard.format]}{_COMPRESSIONS[shard.compression]}": (
            f"data/{shard.name}"
        )
        for place, shard in enumerate(shards)
        if not _loads(shard)
    }


def _loads(shard: Shard) -> bool:
    """`datasets` goes by lower-case extensions, and takes some characters for parts of a URL."""
    extensions = (_EXTENSIONS[shard.format], *_ALSO_LOADED.get(shard.format, ()))
    endings = tuple(extension + _COMPRESSIONS[shard.compression] for extension in extensions)
    name = shard.name.rpartition("/")[2]
    is_hidden = name.startswith((".", "__"))
    is_odd = re.search(r"::|[\\\[\]*?#%]", shard.name)
    return name.endswith(endings) and not is_hidden and not is_odd


def _patterns(paths: list[str]) -> list[str]:
    """Each file by name, or one pattern for many Parquet files that sort as they should."""
    plain = all(re.fullmatch(r"data(/[^\W_][^/]*)+\.parquet", path) for path in paths)
    if plain and len(paths) > _MAX_LISTED and paths == sorted(paths):
        return ["data/**/*.parquet"]
    return paths


def _quoted(text: str) -> str:
    """JSON's strings are YAML's too, but for the pairs of surrogates that it escapes emoji as."""
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in quoted)
