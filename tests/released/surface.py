"""What users can depend on, observed in the same way in the release and in today's code.

`released.json` is what this file printed, run in a copy of project/ with 0.1.0 (commit fad4309)
installed. That release also wrote project/cleaned, whose folder is given in it as /project:

    sixnd run shards --out cleaned --tokenizer words --against eval.jsonl --group-by source \\
        --sweep 0.5,0.9 --params 7B
"""

import contextlib
import dataclasses
import inspect
import io
import json
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

TEXTS = [
    "The quick brown fox jumps over the lazy dog.",
    "a 12 eightchr ninechars sixteen_letters_ abcdefghijklmnop abcdefghijklmnopq " + "long" * 20,
    "Straße İstanbul ΣΊΣΥΦΟΣ café cafe\u0301 ﬁne ½ Привет",
    "中文 かな ｶﾞ 한국어 ภาษาไทย हिन्दी مَرْحَبًا ﷺ 😀",
]
MINHASH = [{}, {"ngram": 2, "seed": 7}, {"preset": "bigcode"}]
_RUN = "shards --tokenizer words --against eval.jsonl --group-by source --sweep 0.5"
COMMANDS = {
    "run": f"{_RUN} --params 7B --epochs 2 --out again",
    "dedup": _RUN,
    "budget": "--params 7B --tokens 1T --epochs 2 --law hoffmann --goodput estimate --context 4096 "
    "--layers 32 --hidden-size 4096",
    "count": "shards --tokenizer words",
    "compare": "--texts first second",
    "pairs": "shards",
    "explain": "cleaned doc-07",
    "report": "cleaned",
    "accelerators": "--params 7B --tokens 1T",
    "demo": None,  # its JSON is run's
}


def printed(prefix, *arguments):
    """`prefix` is "sixnd." for today's code, and empty for the release."""
    command_line = import_module("sixnd.pipelines.cli.app" if prefix else "pipelines.cli")
    with contextlib.redirect_stdout(io.StringIO()) as out:
        try:
            command_line.main([*arguments])
        except SystemExit as stop:
            if stop.code:
                raise
    return out.getvalue()


def flags(prefix, command):
    options = re.findall(r"^  (-.*?)(?:  |$)", printed(prefix, command, "--help"), re.M)
    return sorted(set(re.findall(r"--[a-z][a-z-]*", " ".join(options))))


def keys(value, path=""):
    """The dotted path of every key in a JSON value."""
    if isinstance(value, dict):
        return {
            found
            for key in value
            for found in (f"{path}.{key}", *keys(value[key], f"{path}.{key}"))
        }
    return {found for item in value for found in keys(item, path)} if type(value) is list else set()


def json_keys(prefix, command):
    return sorted(keys(json.loads(printed(prefix, command, *COMMANDS[command].split(), "--json"))))


def exports(prefix):
    """For a function its parameters, and for a result its attributes."""
    found = {}
    for package in ("dedup", "budget", "pipelines"):
        module = import_module(prefix + package)
        for name in module.__all__:
            value = getattr(module, name)
            entry = found[f"{package}.{name}"] = {"positional": [], "named": []}
            if inspect.isfunction(value):
                for parameter in inspect.signature(value).parameters.values():
                    by_place = parameter.kind is parameter.POSITIONAL_OR_KEYWORD
                    entry["positional" if by_place else "named"].append(parameter.name)
            elif dataclasses.is_dataclass(value):
                names = {*dir(value), *(field.name for field in dataclasses.fields(value))}
                entry["named"] = sorted(name for name in names if not name.startswith("_"))
    return found


def defaults(prefix):
    """Every setting, which is also every TOML key, with its default."""
    dedup, budget = import_module(f"{prefix}dedup"), import_module(f"{prefix}budget")
    models = {"dedup": dedup.DedupSettings(), "budget": budget.BudgetSettings()}
    return {table: model.model_dump(mode="json") for table, model in models.items()}


def minhashes(prefix):
    dedup = import_module(f"{prefix}dedup")
    return [
        dedup.minhash(text, dedup.DedupSettings(**options)).hashvalues.astype(">u4").tobytes().hex()
        for options in MINHASH
        for text in TEXTS
    ]


def word_hashes(split, texts, shingles):
    """With one word to a shingle, a shingle's hash is its word's."""
    return " ".join(f"{h:016x}" for h in shingles.of(split(texts.of_strings(TEXTS)), 1).hashes())


if __name__ == "__main__":
    from dedup.sketch.shingles import Shingles
    from dedup.words.split import split
    from dedup.words.texts import Texts

    program = subprocess.check_output([sys.executable, Path(__file__).with_name("program.py")])
    surface = {
        "exports": exports(""),
        "defaults": defaults(""),
        "flags": {command: " ".join(flags("", command)) for command in COMMANDS},
        "json": {c: " ".join(json_keys("", c)) for c in COMMANDS if COMMANDS[c]},
        "word_hashes": word_hashes(split, Texts, Shingles),
        "minhashes": minhashes(""),
        "program": json.loads(program),
    }
    print(json.dumps(surface, indent=1))
