"""Where the process's Python code comes from."""

import os
import site
import sys
import sysconfig
from pathlib import Path

FIRST_FOLDER = Path.cwd()

# A line in one of these would not tell users which of their own lines to change.
_FRAMEWORKS = ("cupy", "cupyx", "jax", "numba", "numba_cuda", "torch", "triton")
_RUNNERS = ("_pytest", "pluggy", "pytest_kernelgate")


def package_folders() -> list[str]:
    on_path = [folder for folder in sys.path if folder.endswith("-packages")]
    return [*site.getsitepackages(), site.getusersitepackages(), *on_path]


def hidden_folders() -> list[str]:
    within = [f"{folder}/{name}" for folder in package_folders() for name in _FRAMEWORKS + _RUNNERS]
    return [*within, sysconfig.get_path("stdlib"), os.path.dirname(__file__)]
