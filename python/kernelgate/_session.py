"""Starts the process's one session, and tells what surrounds it: a script, or pytest."""

import atexit
import contextlib
import os
import site
import sys
import sysconfig
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from . import _core
from ._result import Result, Verdict

# A line in one of these would not tell users which of their own lines to change.
_FRAMEWORKS = ("cupy", "cupyx", "jax", "numba", "numba_cuda", "torch", "triton")
_RUNNERS = ("_pytest", "pluggy", "pytest_kernelgate")

_first_folder = Path.cwd()
started = False


class Surroundings(Protocol):
    def alone_on_gpu(self) -> contextlib.AbstractContextManager[object]:
        """Encloses each measurement."""

    def skip(self, reason: str) -> None:
        """Ends the test, if there is one."""

    def conclude(self, result: Result, *, raises: bool) -> None:
        """Takes each row. With `raises`, the caller is about to raise for any failure of it."""


def _package_folders() -> list[str]:
    on_path = [folder for folder in sys.path if folder.endswith("-packages")]
    return [*site.getsitepackages(), site.getusersitepackages(), *on_path]


def _hidden_folders() -> list[str]:
    within = [
        f"{folder}/{name}" for folder in _package_folders() for name in _FRAMEWORKS + _RUNNERS
    ]
    return [*within, sysconfig.get_path("stdlib"), os.path.dirname(__file__)]


def start(program: str, flags: Sequence[str] = ()) -> None:
    """Reads the flags and the environment. It does not start CUDA. Raises Error."""
    global started

    def folders(paths: Sequence[str]) -> list[bytes]:
        return [os.fsencode(os.path.join(path, "")) for path in paths]

    failure = _core.start(
        [os.fsencode(word) for word in (program, *flags)],
        folders(sys.path),
        os.fsencode(os.path.join(_first_folder, "")),
        folders(_package_folders()),
        folders(_hidden_folders()),
    )
    if failure:
        raise _core.Error(failure.message)
    started = True


def find_new_code_on_old_side() -> str | None:
    """Under `--against CHECKOUT`, an editable install could make both sides run the same code."""
    new = os.environ.get("KERNELGATE_NEW_CHECKOUT")
    if not new:
        return None
    shared = [*_package_folders(), *_hidden_folders(), sysconfig.get_path("scripts")]
    if not Path(new).is_relative_to(_first_folder):
        shared.append(str(_first_folder))
    allowed = tuple(os.path.join(os.path.realpath(folder), "") for folder in shared)
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        path = os.path.realpath(file) if isinstance(file, str) and os.path.isabs(file) else ""
        if path.startswith(os.path.join(new, "")) and not path.startswith(allowed):
            return (
                f"The old checkout's run imported '{name}' from the new one, {path}. Give paths "
                "relative to the checkout, or install the old code into an environment of its own."
            )
    return None


class _Script:
    def __init__(self) -> None:
        self._process = os.getpid()
        if not started:
            script = os.path.basename(sys.argv[0]) if sys.argv else ""
            start(script if script.endswith(".py") else "python")
            atexit.register(self._finish)

    def alone_on_gpu(self) -> contextlib.AbstractContextManager[object]:
        return contextlib.nullcontext()

    def skip(self, reason: str) -> None:
        warnings.warn(f"kernelgate measured nothing. {reason}", RuntimeWarning, stacklevel=4)

    def conclude(self, result: Result, *, raises: bool) -> None:
        if result.verdict == Verdict.SKIPPED:
            self.skip(result.problems[0])

    def _finish(self) -> None:
        if os.getpid() != self._process:
            return
        failure = _core.finish_at_exit()
        problem = failure.message if failure else find_new_code_on_old_side()
        if problem:
            sys.stdout.flush()
            print(f"kernelgate: {problem}", file=sys.stderr, flush=True)
            os._exit(2)  # Python offers no other way to change the exit code by now.


def surroundings() -> Surroundings:
    """Starts the session, unless that is done."""
    run = getattr(sys.modules.get("pytest_kernelgate"), "current_run", None)
    found: Surroundings = run.use() if run else _Script()
    return found
