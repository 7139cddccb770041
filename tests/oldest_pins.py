"""Print pyproject.toml's lower bounds as exact pins, for `make test-oldest`."""

import re
import tomllib
from pathlib import Path

# transformers, which is installed beside them, needs later ones.
LEFT_TO_TRANSFORMERS = ("huggingface-hub", "regex")

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = [pins for extra, pins in project["optional-dependencies"].items() if extra != "test"]
for pins in (project["dependencies"], *extras):
    for name, version in re.findall(r"^([\w.-]+)>=([\d.]+)", "\n".join(pins), re.M):
        if name not in LEFT_TO_TRANSFORMERS:
            print(f"{name}=={version}")
