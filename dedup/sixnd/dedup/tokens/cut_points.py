"""Where a text can be cut without changing its tokens.

A model sees one match of the pre-tokenizer's pattern at a time. In GPT-2's pattern and those
below, nothing looks behind and only white space looks ahead. A space comes only first in a match
or among other white space, and after a letter or a digit a match takes no symbol but an
apostrophe. So a match starts at each of the `CutPoints`, whatever lies further off on either side.
"""

import re
import string
import unicodedata
from dataclasses import dataclass
from typing import Any

# Fragments are tokenized together, with this between. It has a cut, so none contains it.
SEPARATOR = "\x7f "

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SYMBOLS, _SPACES = r" ?[^\s\p{L}\p{N}]+", r"\s*[\r\n]+|\s+(?!\S)|\s+"

_ISOLATING = ("Isolated", False), ("Removed", True)

GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
# Symbols take the line feeds after them in these: Llama 3's and OLMo 2's, Qwen's, and gpt-oss's.
PATTERNS = (
    rf"{_CONTRACTION}|{_LEAD}\p{{L}}+|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n]*|{_SPACES}",
    rf"{_CONTRACTION}|{_LEAD}\p{{L}}+|\p{{N}}|{_SYMBOLS}[\r\n]*|{_SPACES}",
    rf"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}?|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}?"
    rf"|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n/]*|{_SPACES}",
)


@dataclass(frozen=True)
class CutPoints:
    """Before a space that follows a visible character, and at these places too."""

    pattern: str  # GPT2 also allows a cut before a line feed that follows a visible character
    openers: str  # before any of these that follows an ASCII letter or digit
    added: str  # the added tokens in every form, with spaces between
    model: dict[str, Any]  # as tokenizer.json has it


def _stands_alone(added: dict[str, Any]) -> bool:
    """Whether an added token has no white space, and is matched without regard to what is near."""
    looks_around = any(added.get(flag) for flag in ("lstrip", "rstrip", "single_word"))
    return not looks_around and not any(c.isspace() or c in SEPARATOR for c in added["content"])


def _steps(definition: dict[str, Any]) -> list[Any]:
    """A byte-level tokenizer's pre-tokenizers, with each that keeps matches apart as its pattern.
    tokenizers 1.0 saves them in another form than its forerunners."""
    whole, steps = definition.get("pre_tokenizer") or {}, list[Any]()
    *given, last = whole.get("pretokenizers") or [whole]
    if last.get("type") == "ByteLevel" and last.get("add_prefix_space") is False:
        given += [{"type": "Split", "pattern": {"Regex": GPT2}}] * last.get("use_regex", True)
    elif definition.get("model", {}).get("byte_level"):
        given.append(last)
    else:
        return []
    for step in given:
        isolates = (step.get("behavior", "Isolated"), step.get("invert", False)) in _ISOLATING
        match step:
            case {"type": "Split", "pattern": {"Regex": {"pattern": found} | found}} if isolates:
                steps.append(found)
            case _:
                steps.append(step)
    return steps


def cuts_of(definition: dict[str, Any]) -> CutPoints | None:
    """Where a tokenizer.json lets texts be cut. None unless all of it is known to allow that."""
    if definition.get("normalizer") not in (None, {"type": "NFC"}):
        return None
    if definition.get("piece_normalizer"):  # it would rewrite the start of every fragment
        return None
    added = definition.get("added_tokens") or ()
    if not all(map(_stands_alone, added)):
        return None
    names, model = " ".join(each["content"] for each in added), definition.get("model", {})
    names = " ".join([names, *(unicodedata.normalize(form, names) for form in ("NFC", "NFD"))])
    inside = {"'", *re.findall(r"(?<=[A-Za-z0-9])\S", names)}
    openers = " \n" + "".join(symbol for symbol in string.punctuation if symbol not in inside)
    match _steps(definition):
        case [str(pattern)] if pattern in (GPT2, *PATTERNS):
            return CutPoints(pattern, openers, names, model)
        case [{"type": "Digits"}, pattern] if pattern == GPT2:
            return CutPoints(pattern, openers, names, model)
    return None
