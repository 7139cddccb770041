import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from huggingface_hub.errors import LocalEntryNotFoundError

from sixnd.pipelines.cli.app import main

CONFIGS = Path(__file__).parents[2] / "configs"


@dataclass(frozen=True)
class Ended:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def sixnd(capsys):
    """Run the command line in this process. A bug would raise, and so fail the test."""

    def call(*args):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([*map(str, args)])
        return Ended(stop.value.code, *capsys.readouterr())

    return call


@pytest.fixture
def sample():
    """Twelve rows: 3 and 6 copy 2 and 0; 7, 8 and 10 are near 1, 2 and 9; 4 is near question-0."""
    return [*map(json.loads, (CONFIGS / "sample/corpus.jsonl").read_text("utf-8").splitlines())]


@pytest.fixture
def project(tmp_path, monkeypatch, sample):
    """The current folder, with the sample as two Parquet shards and a copy of configs/."""
    folder = tmp_path / "project"
    (folder / "shards").mkdir(parents=True)
    for name, rows in {"a": sample[:6], "b": sample[6:]}.items():
        pq.write_table(pa.Table.from_pylist(rows), folder / f"shards/{name}.parquet")
    shutil.copytree(CONFIGS, folder / "configs")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return folder


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Stands in for the Hub: its one tokenizer makes a token of each run of non-spaces."""
    path = tmp_path / "hub-tokenizer.json"
    model = {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}
    definition = {"version": "1.0", "pre_tokenizer": {"type": "WhitespaceSplit"}, "model": model}
    path.write_text(json.dumps(definition))

    def download(name, file):
        if (name, file) != ("openai-community/gpt2", "tokenizer.json"):
            raise LocalEntryNotFoundError(f"no {file} in {name}")
        return str(path)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "no-downloads"))
    return path


@pytest.fixture
def offline_datasets(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "datasets-cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    return datasets
