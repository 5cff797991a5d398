"""Removes the result file of an earlier run, which must not stand for this one.

The core does so when it starts, but pytest may refuse its command line or settings before that.
"""

import contextlib
import itertools
import os
import re
import shlex
from pathlib import Path
from typing import Any


def remove_earlier_result(config: Any) -> None:
    # `kernelgate run` starts pytest again and again, and only the first run writes.
    if os.environ.get("KERNELGATE_RUN_FOLDER"):
        return
    words = [
        f"--gpu-out={os.environ.get('KERNELGATE_OUT', '')}",
        *config.getini("addopts"),
        *shlex.split(os.environ.get("PYTEST_ADDOPTS", "")),
        *map(str, config.invocation_params.args),
    ]
    path = ""
    for word, following in itertools.pairwise([*words, ""]):
        flag, equals, value = word.partition("=")
        if flag in ("--gpu-out", "--gpu_out"):
            path = value if equals else following
    with contextlib.suppress(OSError):  # The core reports a file that it cannot replace.
        if _is_result(Path(path)):
            os.remove(path)


def _is_result(path: Path) -> bool:
    """A command line that has yet to be checked may name any file, even a test."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.match(rb'(?s)\s*\{\s*"context":.*"kernelgate":', file.read(1 << 16)))
