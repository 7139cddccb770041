import json
import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def released():
    return json.loads((HERE / "released.json").read_text())


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The current folder: two shards, a reference, and the output that 0.1.0 made of them here."""
    folder = shutil.copytree(HERE / "project", tmp_path / "project")
    report = folder / "cleaned/report.json"
    report.write_text(report.read_text().replace('"/project', f'"{folder}'))
    monkeypatch.chdir(folder)
    return folder
