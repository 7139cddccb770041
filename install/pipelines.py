"""The name under which 0.1.0 released `sixnd.pipelines`."""

import runpy
from importlib import import_module

from sixnd.bare_names import resolve

if __name__ == "__main__":
    runpy.run_module(import_module("pipelines").__name__, run_name="__main__", alter_sys=True)
else:
    resolve(__name__, __file__)
