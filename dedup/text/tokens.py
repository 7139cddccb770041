"""Exact token counts: no special tokens, truncation, padding or dropout."""

import json
import os
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

import numpy as np
import pyarrow as pa
import tokenizers
import xxhash

from sixnd.dedup.errors import InputError
from sixnd.dedup.kernels.arrays import Array
from sixnd.dedup.settings import WORDS
from sixnd.dedup.storage.folder import Folder

_FILE_NAME = "tokenizer.json"
_compiled: dict[str, tokenizers.CompiledTokenizer] = {}
_thread_limits: list[int] = []
_changing = threading.Lock()


def _without_dropout(definition: str) -> str:
    """BPE dropout makes counts random. Few files have it, and parsing one takes a while."""
    if not re.search(r'"dropout":\s*[01]\.', definition):
        return definition
    parsed = json.loads(definition)
    parsed["model"]["dropout"] = None
    return json.dumps(parsed)


def _compile(checksum: str, definition: bytes) -> tokenizers.CompiledTokenizer:
    """Compile once in each process, and keep only the latest."""
    with _changing:
        if checksum not in _compiled:
            text = _without_dropout(definition.decode("utf-8-sig"))
            tokenizer = tokenizers.Tokenizer.from_str(text)
            tokenizer.truncation = tokenizer.padding = None
            _compiled.clear()
            _compiled[checksum] = tokenizer.compile()
        return _compiled[checksum]


@dataclass(frozen=True)
class Tokenizer:
    """A tokenizer that is known to load. Workers get it from the driver, never from the Hub."""

    checksum: str
    definition: bytes = field(repr=False)

    def count(self, arrays: Iterable[pa.Array], wanted: Array) -> Array:
        """The tokens of the wanted rows of the arrays, taken end to end; 0 for the others."""
        compiled = _compile(self.checksum, self.definition)
        counts, start = np.zeros(len(wanted), np.int64), 0
        for array in arrays:
            here = wanted[start : start + len(array)]
            texts = list(compress(array.to_pylist(), here.tolist()))
            try:
                with one_thread_each():
                    encodings = compiled.encode_batch(texts, add_special_tokens=False)
            except ValueError as error:
                raise InputError(f"--tokenizer cannot encode a text: {error}") from error
            counts[start : start + len(array)][here] = list(map(len, encodings))
            start += len(array)
        return counts


def _definition(name: str) -> bytes:
    if "://" in name:
        folder, _, file = name.rpartition("/")
        if (content := Folder(folder).read(file)) is None:
            raise FileNotFoundError("there is no such file")
        return content
    path = Path(name).expanduser()
    if (path / _FILE_NAME).exists():
        path /= _FILE_NAME
    elif not (path.is_file() or path.suffix == ".json" or os.path.isabs(path) or name[0] == "."):
        from huggingface_hub import hf_hub_download

        path = Path(hf_hub_download(name, _FILE_NAME))
    return path.read_bytes()


def load_tokenizer(name: str) -> Tokenizer | None:
    """Load a file, a folder's file or a Hub repository's. None stands for the rule's words."""
    if name == WORDS:
        return None
    try:
        definition = _definition(name)
        checksum = xxhash.xxh3_128_hexdigest(definition)
        _compile(checksum, definition)
    except Exception as error:  # the Hub client's errors have no common base
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise InputError(
            f"Cannot load the tokenizer {name!r}: {cause}. Give --tokenizer a local "
            f"{_FILE_NAME}, or {WORDS}, which counts words and needs no download."
        ) from error
    return Tokenizer(checksum, definition)


@contextmanager
def one_thread_each() -> Iterator[None]:
    """The run's own workers fill the cores, so tokenizers' pool would only crowd them."""
    with _changing:
        _thread_limits.append(tokenizers.get_max_threads())
        tokenizers.set_max_threads(1)
    try:
        yield
    finally:
        with _changing:  # the last to leave puts back what the first found
            tokenizers.set_max_threads(_thread_limits.pop())
