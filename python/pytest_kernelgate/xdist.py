"""Under xdist, the workers take turns on the GPU and the controller gathers their rows."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from .run import Run, Wrapper

_FOLDER = "kernelgate_folder"


class GpuLock:
    """Many workers may run tests at once, or one may measure."""

    # Bytes of the file. Whoever waits holds the door, so that later tests cannot starve it.
    _DOOR, _GPU = 0, 1

    def __init__(self, path: Path) -> None:
        self._file = os.open(path, os.O_RDWR | os.O_CREAT)

    def take(self, how: int) -> None:
        self.release()
        fcntl.lockf(self._file, fcntl.LOCK_EX, 1, self._DOOR)
        try:
            fcntl.lockf(self._file, how, 1, self._GPU)
        finally:
            fcntl.lockf(self._file, fcntl.LOCK_UN, 1, self._DOOR)

    def release(self) -> None:
        fcntl.lockf(self._file, fcntl.LOCK_UN, 1, self._GPU)


class Worker:
    def __init__(self, run: Run, config: Any) -> None:
        self._run = run
        self._output = config.workeroutput
        self._depth = 0
        self._lock: GpuLock | None = None
        self._folder = Path(config.workerinput[_FOLDER])
        run.is_worker = True
        # A worker on another machine has no such folder, and no GPU in common with the others.
        if self._folder.is_dir():
            self._lock = GpuLock(self._folder / "lock")
            (self._folder / f"{os.getpid()}.pid").touch()
            run.alone_on_gpu = self._alone_on_gpu
        if run.gate:
            from kernelgate import _core

            _core.send_rows()

    def _await_own_work(self) -> None:
        # A test may return while its kernels still run.
        if (self._folder / "measuring").exists():
            from kernelgate import _core

            _core.await_gpu()

    @contextlib.contextmanager
    def _alone_on_gpu(self) -> Iterator[None]:
        from kernelgate import _core

        assert self._lock
        if self._depth == 0:
            (self._folder / "measuring").touch()
            self._await_own_work()
            self._lock.take(fcntl.LOCK_EX)
            ids = {int(file.stem) for file in self._folder.glob("*.pid")}
            _core.set_companions(sorted(ids - {os.getpid()}))
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
            if self._depth == 0 and self._run.item:
                self._lock.take(fcntl.LOCK_SH)
            elif self._depth == 0:
                self._lock.release()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self) -> Wrapper:
        with self._sharing_gpu():  # Importing a module may run kernels.
            yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self) -> None:
        if self._run.gate and self._lock:
            names = json.dumps([self._run.all_tests, self._run.chosen_tests])
            (self._folder / f"{os.getpid()}.tests").write_text(names)
            (self._folder / f"{os.getpid()}.tests").replace(self._folder / "tests")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self) -> Wrapper:
        with self._sharing_gpu():
            yield

    @contextlib.contextmanager
    def _sharing_gpu(self) -> Iterator[None]:
        # The trace of a shared fixture holds the GPU across tests.
        if self._lock and self._depth == 0:
            self._lock.take(fcntl.LOCK_SH)
        try:
            yield
        finally:
            if self._lock and self._depth == 0:
                self._await_own_work()
                self._lock.release()

    # Another plugin's hook may still measure.
    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_sessionfinish(self) -> Wrapper:
        outcome = yield
        if self._run.gate:
            from kernelgate._old_side import find_new_code

            self._output["kernelgate_problem"] = find_new_code()
            news = self._output["kernelgate_news"] = self._run.gate.take_news()
            # xdist would take a row's failure for a crash, and let the run pass.
            raised = outcome.excinfo[1] if outcome.excinfo else None
            if news["any_failed"] and isinstance(raised, pytest.fail.Exception):
                outcome.force_result(None)


class Controller:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._is_planned = False

    def pytest_configure_node(self, node: Any) -> None:
        if self._folder is None:
            self._folder = tempfile.TemporaryDirectory(prefix="kernelgate-")
            node.config.add_cleanup(self._folder.cleanup)
        node.workerinput[_FOLDER] = self._folder.name

    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        if self._run.gate and self._folder and not self._is_planned:
            self._is_planned = True
            names = Path(self._folder.name, "tests")
            self._run.gate.plan(*(json.loads(names.read_text()) if names.exists() else (ids, ids)))

    def pytest_testnodedown(self, node: Any) -> None:
        output = getattr(node, "workeroutput", {})
        if news := output.get("kernelgate_news"):
            self._run.use().receive(news)
        if problem := output.get("kernelgate_problem"):
            from kernelgate import _core

            _core.add_failure(_core.Failure(_core.Kind.INVALID, problem))
