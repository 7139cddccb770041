import csv
import json
from pathlib import Path

import pytest

DATA = Path(__file__).parent / "data"
NEWER_MODELS = json.loads((DATA / "newer_models.json").read_text())


def vectors(name):
    return list(csv.DictReader((DATA / name).read_text().splitlines()))


@pytest.fixture
def config_of(tmp_path):
    """Save one of the newer models' configs, and give its path."""

    def save(name, **changes):
        path = tmp_path / f"{name}.json"
        path.write_text(json.dumps(NEWER_MODELS[name]["config"] | changes))
        return str(path)

    return save


@pytest.fixture
def llama(config_of):
    return config_of("Meta-Llama-3.1-8B")
