"""Exact token counts: no special tokens, truncation, padding or dropout."""

import json
import logging
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from os.path import expanduser
from typing import Any

import numpy as np
import pyarrow as pa
import tokenizers
import xxhash

from sixnd.dedup.engine.fingerprint import NOT_IN_KEY
from sixnd.dedup.engine.kernels.arrays import Array, from_numpy
from sixnd.dedup.engine.storage.folder import Folder
from sixnd.dedup.errors import InputError
from sixnd.dedup.progress import Progress
from sixnd.dedup.settings.tokens import GPT2, WORDS
from sixnd.dedup.tokens.cut_points import SEPARATOR, cuts_of
from sixnd.shared.errors import Message
from sixnd.shared.hub import downloaded, hub_file

# The tokens of an array's wanted rows.
Counter = Callable[[pa.Array, Array], Array | list[int]]

_FILE_NAME = "tokenizer.json"
# transformers holds tokenizers at 0.23, which gives the same counts through another interface.
_BEFORE_1_0 = not hasattr(tokenizers.Tokenizer, "compile")
_counters: dict[str, tuple[Counter, bool]] = {}
_thread_limits: list[int] = []
_changing = threading.Lock()
_not_yet_said = threading.Lock()


@contextmanager
def _one_thread_each() -> Iterator[None]:
    """The run's own workers fill the cores, so tokenizers' pool would only crowd them."""
    with _changing:
        _thread_limits.append(tokenizers.get_max_threads())
        tokenizers.set_max_threads(1)
    try:
        yield
    finally:
        with _changing:  # the last to leave puts back what the first found
            tokenizers.set_max_threads(_thread_limits.pop())


def _strings(array: pa.Array, wanted: Array) -> list[str]:
    """tokenizers takes only Python strings. Making them holds the GIL, so none is made in vain."""
    return list((array if wanted.all() else array.filter(from_numpy(wanted))).to_pylist())


def _count(compiled: "tokenizers.CompiledTokenizer", array: pa.Array, wanted: Array) -> list[int]:
    with _one_thread_each():
        encodings = compiled.encode_batch(_strings(array, wanted), add_special_tokens=False)
        return list(map(len, encodings))


def _encode_before_1_0(tokenizer: Any, text: str, special: bool = False) -> Any:
    """A batch of one text gives up the GIL, stays on this thread, and holds one large encoding."""
    return tokenizer.encode_batch_fast([text], add_special_tokens=special)[0]


def _count_before_1_0(tokenizer: Any, array: pa.Array, wanted: Array) -> list[int]:
    return [len(_encode_before_1_0(tokenizer, text)) for text in _strings(array, wanted)]


def _ids(tokenizer: Any, text: str, special: bool = False) -> Array:
    if _BEFORE_1_0:
        return np.array(_encode_before_1_0(tokenizer, text, special).ids, np.int64)
    with _one_thread_each():
        return np.from_dlpack(tokenizer.encode(text, add_special_tokens=special).ids_dlpack)


def _loaded(text: str, *added: str) -> Any:
    tokenizer: Any = tokenizers.Tokenizer.from_str(text)
    tokenizer.add_tokens([tokenizers.AddedToken(each, normalized=False) for each in added])
    if _BEFORE_1_0:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        return tokenizer
    tokenizer.truncation = tokenizer.padding = None
    return tokenizer.compile()


def encoder(definition: bytes) -> Callable[[str], Array]:
    """The ids of a text as a model takes them, with its special tokens."""
    return partial(_ids, _loaded(definition.decode("utf-8-sig")), special=True)


def _built(definition: bytes) -> tuple[Counter, bool]:
    """A counter, and whether it goes by fragments."""
    text = definition.decode("utf-8-sig")
    parsed = json.loads(text)
    model = parsed.get("model", {})
    if model.get("dropout"):  # which makes counts random
        text = json.dumps(parsed | {"model": model | {"dropout": None}})
    if cuts := cuts_of(parsed):
        tokenizer = _loaded(text, SEPARATOR)
        separator, vocab = tokenizer.token_to_id(SEPARATOR), model.get("vocab")
        # Where a vocabulary's ids have gaps, the library may hand out one that is taken.
        if not isinstance(vocab, dict) or separator not in vocab.values():
            from sixnd.dedup.tokens.fragments import FragmentCounter  # after the load has begun

            return FragmentCounter(partial(_ids, tokenizer), separator, cuts), True
    return partial(_count_before_1_0 if _BEFORE_1_0 else _count, _loaded(text)), False


def _counter(checksum: str, definition: bytes) -> tuple[Counter, bool]:
    """Build it once in each process, and keep only the latest."""
    with _changing:
        if checksum not in _counters:
            _counters.clear()
            _counters[checksum] = _built(definition)
        return _counters[checksum]


@dataclass(frozen=True)
class Tokenizer:
    """A tokenizer that is known to load. Workers get it from the driver, never from the Hub."""

    checksum: str  # of `definition`, which is its tokenizer.json
    definition: bytes = field(repr=False, metadata=NOT_IN_KEY)

    @property
    def remembers(self) -> bool:
        """Whether it keeps the counts of fragments, so that a repeated text costs little."""
        return _counter(self.checksum, self.definition)[1]

    def count(self, arrays: Iterable[pa.Array], wanted: Array) -> Array:
        """The tokens of the wanted rows of the arrays, taken end to end; 0 for the others."""
        counter, _ = _counter(self.checksum, self.definition)
        counts, start = np.zeros(len(wanted), np.int64), 0
        for array in arrays:
            here = wanted[start : start + len(array)]
            try:
                counts[start : start + len(array)][here] = counter(array, here)
            except MemoryError:
                raise
            except Exception as error:  # 0.23 raises nothing narrower
                failure = Message("{tokenizer} cannot encode a text: {cause}", cause=str(error))
                raise InputError(failure) from error
            start += len(array)
        return counts


Loading = Future[Tokenizer]


def model_file(name: str, file: str) -> bytes | None:
    """A file of the folder, URL or Hub repository `name`, if it has it. A name may also be that of
    a tokenizer's own file, which has other files only if it is called tokenizer.json."""
    place, mark, query = name.partition("?") if "://" in name else (expanduser(name), "", "")
    if not (os.path.exists(place) or re.search(r"://|^[./]|\.json$", place)):
        # The default never changes, and asking the Hub whether it has takes half a second.
        path = (name == GPT2 and downloaded(name, file)) or hub_file(name, file)
        return path.read_bytes() if path else None
    if not os.path.isdir(place) and (os.path.exists(place) or place.endswith(".json")):
        place, own = os.path.split(place)
        if _FILE_NAME not in (file, own):
            return None
        file = own if file == _FILE_NAME else file
    return Folder.at(place or ".").read(f"{file}{mark}{query}")


def _say_once_that_it_is_slow(progress: Progress | None, remembers: bool) -> None:
    if not _not_yet_said.acquire(blocking=False):
        return
    # A caller who takes no notes would wait without knowing why.
    listens = progress is not None and type(progress).note is not Progress.note
    (progress.note if progress and listens else logging.getLogger("sixnd").warning)(
        f"tokenizers {tokenizers.__version__} gives the same counts as 1.0, but counting takes "
        f"{'several' if remembers else 'tens of'} times as long. If transformers holds it back, "
        "give sixnd an environment of its own: `pipx install .` or `uv tool install .` in its "
        "clone."
    )


def _load(name: str) -> Tokenizer:
    if (definition := model_file(name, _FILE_NAME)) is None:
        lacks = "that folder has no" if os.path.isdir(expanduser(name)) else "it leads to no"
        raise FileNotFoundError(f"{lacks} {_FILE_NAME}")
    _counter(checksum := xxhash.xxh3_128_hexdigest(definition), definition)
    return Tokenizer(checksum, definition)


def begin_loading(name: str) -> Loading | None:
    """Load it on a thread, for which a run that is refused meanwhile does not wait."""
    if name == WORDS:
        return None
    loading = Loading()

    def load() -> None:
        try:
            loading.set_result(_load(name))
        except BaseException as error:
            loading.set_exception(error)

    threading.Thread(target=load, daemon=True).start()
    return loading


def load_tokenizer(
    name: str, progress: Progress | None = None, loading: Loading | None = None
) -> Tokenizer | None:
    """Load a file, a folder's file or a Hub repository's. None stands for the rule's words."""
    if name == WORDS:
        return None
    try:
        tokenizer = loading.result() if loading else _load(name)
    except Exception as error:  # the Hub client's errors have no common base
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        failure = (
            "Cannot load the tokenizer {name!r}: {cause}. Give {tokenizer} a local tokenizer.json, "
            "or words, which counts words and needs no download."
        )
        raise InputError(Message(failure, name=name, cause=cause)) from error
    if _BEFORE_1_0:
        _say_once_that_it_is_slow(progress, tokenizer.remembers)
    return tokenizer
