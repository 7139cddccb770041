"""Imports point one way, so that each part can be read and changed without those above it."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# The parts of dedup, lowest first. One that is not listed is on top, with `tools`.
LAYERS = [
    {"benchmarks", "errors", "findings", "progress", "reasons", "result", "settings"},
    {"kernels", "storage"},
    {"work"},
    {"corpus", "text"},
    {"stages", "outcome"},
    {"job"},
]
PACKAGES = ("dedup", "budget", "pipelines")
SHARED = ("display", "keywords", "lazy")


def layer(part):
    return next((n for n, parts in enumerate(LAYERS) if part in parts), len(LAYERS))


def imported(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{'.' * node.level}{node.module}.{alias.name}" for alias in node.names)


def objection(path, name):
    """Why the file at this path may not import this name, or None."""
    package, part, *_ = path.removesuffix(".py").split("/")
    top, target, inner, *_ = *name.split("."), "", ""
    if top in (*PACKAGES, ""):
        return "import by the long name, sixnd...."
    if top == "fsspec" and (package, part) != ("dedup", "storage"):
        return "only dedup/storage uses fsspec"
    if top != "sixnd" or target in SHARED:
        return None
    if package == "pipelines":
        private = target == "dedup" and inner != "tools" and (ROOT / "dedup" / inner).is_dir()
        return "pipelines uses dedup's top-level modules and tools" if private and inner else None
    if target != package:
        return f"{package} stands alone"
    if package == "dedup" and layer(inner) > layer(part):
        return f"{inner} is above {part}"
    return None


def test_the_code_keeps_to_it():
    files = [file for package in PACKAGES for file in (ROOT / package).rglob("*.py")]
    files += [ROOT / "sixnd" / f"{name}.py" for name in SHARED]
    assert [
        f"{path} imports {name}: {why}"
        for file in files
        for name in imported(file.read_text("utf-8"))
        if (why := objection(path := file.relative_to(ROOT).as_posix(), name))
    ] == []


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("dedup/job.py", "from dedup import corpus"),
        ("dedup/job.py", "from .corpus import survey"),
        ("dedup/job.py", "def f():\n  import sixnd.budget"),
        ("budget/laws.py", "from sixnd.dedup.errors import DedupError"),
        ("dedup/text/split.py", "from sixnd.dedup import stages"),
        ("dedup/corpus/shard.py", "from fsspec.core import url_to_fs"),
        ("pipelines/job.py", "from sixnd.dedup.storage.output import CARD"),
        ("sixnd/display.py", "from sixnd.pipelines import run"),
    ],
)
def test_a_wrong_import_is_seen(path, source):
    assert objection(path, *imported(source))
