"""What a run loads, and what it waits for."""

import subprocess
import sys
import threading
from importlib import import_module

import pytest

from sixnd.dedup import DedupError, DedupSettings, deduplicate
from sixnd.dedup.engine.kernels.jit import Kernel
from sixnd.dedup.stages.foreseen import kernel_modules
from tests.dedup.reference import mixed_rows, write_shards, write_texts
from tests.dedup.tokens.test_fragments import saved

PROGRAM = """
import gc, sys
from sixnd.pipelines.cli import app
try:
    app.main(["dedup", *sys.argv[1:], "--quiet"])
finally:
    print(*sys.modules)
    print(*{k.__module__ for k in gc.get_objects() if type(k).__name__ == "Kernel" and k._compiled})
"""


@pytest.fixture
def downloaded(tmp_path, monkeypatch):
    """The Hub's cache, with a tokenizer under the default's name."""
    model = tmp_path / "hub/models--openai-community--gpt2"
    (snapshot := model / "snapshots" / ("a" * 40)).mkdir(parents=True)
    (model / "refs").mkdir()
    (model / "refs/main").write_text(snapshot.name)
    (snapshot / "tokenizer.json").symlink_to(saved(tmp_path, {}))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def test_a_default_run_loads_what_it_uses_and_foresees_its_kernels(tmp_path, downloaded):
    source = write_shards(tmp_path / "in", mixed_rows(200, 1), 1)
    for out in ("may-compile", "warm"):
        command = [sys.executable, "-c", PROGRAM, source, "--out", tmp_path / out]
        ended = subprocess.run(command, capture_output=True, text=True, check=True)
    modules, with_kernels = (set(line.split()) for line in ended.stdout.splitlines())
    assert not modules & {"numba", "fsspec", "pandas", "rich", "huggingface_hub.file_download"}
    assert not modules & {f"sixnd.dedup.stages.{n}.stage" for n in ("index", "decontaminate")}
    assert "sixnd.dedup.stages.near.verify.rule" in with_kernels
    assert with_kernels <= {*kernel_modules(DedupSettings())}


def test_a_run_with_a_budget_begins_its_tokenizer_before_it_imports_the_stages(tmp_path):
    program = """
import sys, sixnd, sixnd.dedup.start
sixnd.dedup.start.begin_loading = lambda _: sys.exit("sixnd.dedup.stages.order" in sys.modules)
sixnd.run("missing", params="7B")
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == 0


def test_with_nowhere_to_keep_kernels_a_run_says_what_to_set(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", "/dev/null/cache")
    source = write_texts(tmp_path / "in", ["a"])
    command = [sys.executable, "-c", PROGRAM, source, "--tokenizer", "words", "--exact-only"]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "as every run will until NUMBA_CACHE_DIR is" in ended.stderr


def test_each_foreseen_module_has_a_kernel():
    for name in kernel_modules(DedupSettings(benchmark="quiz", passages=10)):
        values = vars(import_module(name)).values()
        assert any(type(each) is Kernel and each.__module__ == name for each in values), name


def test_the_input_is_listed_while_the_hub_is_asked(tmp_path, monkeypatch):
    asked, answer = threading.Event(), threading.Event()

    def download(*_):
        asked.set()
        answer.wait(60)
        raise OSError("no such model")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(DedupError, match="missing"):
        deduplicate(tmp_path / "missing", tokenizer="some/model")
    assert asked.wait(60)
    answer.set()
    with pytest.raises(DedupError, match="Cannot load the tokenizer 'some/model': no such model"):
        deduplicate(write_texts(tmp_path / "in", ["a"]), tmp_path / "out", tokenizer="some/model")
    assert not (tmp_path / "out").exists()
