"""Starts the process's one session, and tells what surrounds it: a script, or pytest."""

import atexit
import contextlib
import multiprocessing
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Protocol

from . import _core
from ._folders import FIRST_FOLDER, hidden_folders, package_folders
from ._old_side import find_new_code
from ._result import Result, Verdict

started = False


class Surroundings(Protocol):
    def alone_on_gpu(self) -> contextlib.AbstractContextManager[object]:
        """Encloses each measurement."""

    def skip(self, reason: str) -> None:
        """Ends the test, if there is one."""

    def conclude(self, result: Result, *, raises: bool) -> None:
        """Takes each row. With `raises`, the caller is about to raise for any failure of it."""

    def note_do_bench(self) -> None:
        """Work has run that counts in no row."""


def start(program: str, flags: Sequence[str] = ()) -> None:
    """Reads the flags and the environment. It does not start CUDA. Raises Error."""
    global started

    def folders(paths: Sequence[str]) -> list[bytes]:
        return [os.fsencode(os.path.join(path, "")) for path in paths]

    failure = _core.start(
        [os.fsencode(word) for word in (program, *flags)],
        folders(sys.path),
        os.fsencode(os.path.join(FIRST_FOLDER, "")),
        folders(package_folders()),
        folders(hidden_folders()),
    )
    if failure:
        raise _core.Error(failure.message)
    started = True


def _fail_at_exit(code: int, message: str) -> None:
    sys.stdout.flush()
    print(f"kernelgate: {message}", file=sys.stderr, flush=True)
    _core.set_exit_code(code)


def _is_worker() -> bool:
    """Whether this is a process whose exit code nobody reads."""
    is_of_xdist = "xdist" in sys.modules and "PYTEST_XDIST_WORKER" in os.environ
    return is_of_xdist or multiprocessing.parent_process() is not None


class _Script:
    def __init__(self) -> None:
        self._process = os.getpid()
        self._failed: list[Result] = []
        if not started:
            script = os.path.basename(sys.argv[0]) if sys.argv else ""
            start(script if script.endswith(".py") else "python")
        atexit.register(self._finish)

    def alone_on_gpu(self) -> contextlib.AbstractContextManager[object]:
        return contextlib.nullcontext()

    def skip(self, reason: str) -> None:
        warnings.warn(f"kernelgate measured nothing. {reason}", RuntimeWarning, stacklevel=4)

    def conclude(self, result: Result, *, raises: bool) -> None:
        __tracebackhide__ = True
        verdict = result._peek()
        if verdict == Verdict.SKIPPED:
            self.skip(result.problems[0])
        elif verdict or _core.supervised():
            return
        elif _is_worker():
            result.check()
        else:
            self._failed = [*(it for it in self._failed if not it._was_read), result]

    def note_do_bench(self) -> None:
        pass

    def _finish(self) -> None:
        if os.getpid() != self._process:
            return
        failure = _core.finish_at_exit()
        if problem := failure.message if failure else find_new_code():
            _fail_at_exit(2, problem)
            return
        unread = [result for result in self._failed if not result._was_read]
        if unread and not hasattr(sys, "ps1"):  # A prompt or notebook has shown them.
            code = 2 if any(result.verdict == Verdict.INVALID for result in unread) else 1
            texts = "\n".join(map(str, unread))
            _fail_at_exit(code, f"These rows did not pass, and the script never asked.\n{texts}")


_script: _Script | None = None


def surroundings() -> Surroundings:
    """Starts the session, unless that is done."""
    global _script
    run = getattr(sys.modules.get("pytest_kernelgate"), "current_run", None)
    if run and run.process == os.getpid():
        gate: Surroundings = run.use()
        return gate
    _script = _script or _Script()
    return _script
