PYTHON ?= python3

.PHONY: demo test bench clean

demo: .venv/installed
	.venv/bin/sixnd demo --out demo-out

test: .venv-test/installed
	.venv-test/bin/ruff check .
	.venv-test/bin/ruff format --check .
	.venv-test/bin/mypy
	.venv-test/bin/pytest

bench:
	$(PYTHON) benchmarks/speed.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable .
	touch $@

.venv-test/installed: pyproject.toml
	$(PYTHON) -m venv .venv-test
	.venv-test/bin/pip install --quiet --editable ".[test]"
	touch $@

clean:
	rm -rf .venv .venv-test demo-out
