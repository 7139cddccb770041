"""Finds a tokenizer's chat template where transformers does, and gives it to the examples."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any

from sixnd.dedup.chat_template import ChatTemplate
from sixnd.dedup.errors import InputError
from sixnd.dedup.rows.shard import Columns, Piece, Role, Shard
from sixnd.dedup.settings import DedupSettings
from sixnd.dedup.settings.tokens import GPT2
from sixnd.dedup.tokens.tokenizer import Tokenizer, model_file
from sixnd.shared.errors import Message, Setting


def takes_template(role: Role, columns: Columns) -> bool:
    """An example that has a text of its own to count is rendered already."""
    return role is Role.CORPUS and columns.layout.is_example and not columns.count


def with_template(shard: Shard, template: ChatTemplate | None) -> Shard:
    if not (template and takes_template(shard.role, shard.columns)):
        return shard
    return replace(shard, columns=replace(shard.columns, template=template))


def templated(pieces: Iterable[Piece], template: ChatTemplate | None) -> tuple[Piece, ...]:
    return tuple(replace(piece, shard=with_template(piece.shard, template)) for piece in pieces)


def load_template(
    settings: DedupSettings, tokenizer: Tokenizer | None, shards: Iterable[Shard]
) -> ChatTemplate | None:
    """None if the tokenizer has none, or none of these shards would use it."""
    wanted = any(takes_template(shard.role, shard.columns) for shard in shards)
    if not (tokenizer and settings.chat_template and wanted):
        return None
    from sixnd.dedup.rows.rendering import renderer_of  # loads Jinja

    try:
        if template := _read(settings.tokenizer, json.loads(tokenizer.definition)):
            renderer_of(template)
    except Exception as error:  # the Hub client's errors have no common base
        failure = "Cannot use the chat template of {name!r}: {cause}. Mend it, or give {without}."
        name, without = settings.tokenizer, Setting("chat_template", False)
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(Message(failure, name=name, cause=cause, without=without)) from error
    return template


def _read(name: str, definition: dict[str, Any]) -> ChatTemplate | None:
    def read(file: str, needed: bool = False) -> str:
        """Offline, only a file without which there may be no template must have been downloaded."""
        with suppress(*[] if needed else [FileNotFoundError]):
            return (model_file(name, file) or b"").decode("utf-8-sig")
        return ""

    if name == GPT2 and not os.path.exists(name):  # it has none, and must work offline
        return None
    config = json.loads(read("tokenizer_config.json", needed=True) or "{}")
    own = config.get("chat_template")
    listed = read("chat_template.jinja", needed=not own) or own or []
    if isinstance(listed, str):
        sources = {"default": listed, "tool_use": read("additional_chat_templates/tool_use.jinja")}
    else:
        sources = {each["name"]: each["template"] for each in listed}
    source, tool_use = sources.get("default"), sources.get("tool_use") or None
    if not source:
        return None
    if "added_tokens_decoder" not in config:  # as transformers once saved them
        config |= json.loads(read("special_tokens_map.json") or "{}")
    named = {k: v.get("content") if isinstance(v, dict) else v for k, v in config.items()}
    special = {k: v for k, v in named.items() if k.endswith("_token") and isinstance(v, str)}
    printed = " ".join([source, tool_use or "", *special.values()])
    day = date.today().isoformat() if "strftime_now" in printed else None
    return ChatTemplate(source, tool_use, special, _cut_before(definition, printed), day)


def _cut_before(definition: dict[str, Any], printed: str) -> tuple[str, ...]:
    """A tokenizer first splits a text at its added tokens, and takes each part on its own. These
    are found whatever comes before them, and cannot start inside another."""
    added = definition.get("added_tokens") or ()
    inside = {character for each in added for character in each["content"][1:]}
    return tuple(
        each["content"]
        for each in added
        if each["content"] in printed and each["content"][:1] not in inside
        if not any(each.get(flag) for flag in ("normalized", "lstrip", "single_word"))
    )
