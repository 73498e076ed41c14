"""Trains the model solution, and writes weights.pt beside this file. Run it with Python."""

import contextlib
import importlib
import runpy
import sys
from pathlib import Path

if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    sys.path[0] = str(here.parents[1] / "assignments" / here.name)
    # The model's modules go before the stubs.
    importlib.import_module("network").__path__.insert(0, str(here / "network"))
    with contextlib.chdir(here):
        runpy.run_module("network", run_name="__main__")
