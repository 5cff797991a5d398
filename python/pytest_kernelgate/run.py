"""Follows a pytest run, and wakes the gate when something asks for it."""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from .state import RunState

if TYPE_CHECKING:
    from .gate import Gate

Wrapper = Generator[None, Any, None]

_OLDEST_PYTEST = 7
# With these options, pytest collects tests but calls none.
_DRY_RUNS = ("collectonly", "setuponly", "showfixtures", "show_fixtures_per_test")


class Run(RunState):
    def __init__(self, config: pytest.Config, flags: list[str]) -> None:
        super().__init__(flags)
        self.config = config
        self.gate: Gate | None = None
        self.process = os.getpid()
        self.all_tests: list[str] = []
        self.chosen_tests: list[str] = []
        self._is_calling = False
        self._has_skipped = False

    def use(self) -> Gate:
        if self.gate is None:
            if getattr(pytest, "version_tuple", (0,))[0] < _OLDEST_PYTEST:
                raise pytest.UsageError(
                    f"kernelgate needs pytest {_OLDEST_PYTEST} or later, and this is "
                    f"{pytest.__version__}. Run: pip install --upgrade pytest"
                )
            from .gate import Gate

            self.gate = Gate(self)
        return self.gate

    def _is_dry(self) -> bool:
        return any(self.config.getoption(name, False) for name in _DRY_RUNS)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if self.gate and getattr(session.config.option, "forked", False):
            raise pytest.UsageError("kernelgate cannot gather rows under --forked. Leave it out.")
        if self.gate and not self.is_worker:
            self.gate.keep_reruns_quiet(session.config)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> Wrapper:
        collected = list(items)
        yield
        if self.gate is None or self._is_dry():
            return
        self.all_tests = [item.nodeid for item in collected]
        self.chosen_tests = [item.nodeid for item in items]
        wanted = self.gate.plan(self.all_tests, self.chosen_tests)
        left_out = [item for item in items if item.nodeid not in wanted]
        if left_out:
            config.hook.pytest_deselected(items=left_out)
            items[:] = [item for item in items if item.nodeid in wanted]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        self.item = item
        if self.gate:
            self.gate.enter(item)
        yield
        self.item = None
        if self.gate:
            self.gate.leave()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Wrapper:
        item = self.item
        if item is None or fixturedef.scope == "function" or self._is_calling:
            yield
            return
        variant = f"[{request.param_index}]" if hasattr(request, "param") else ""
        self.shared_fixture = f"{request.node.nodeid}::{fixturedef.argname}{variant}".lstrip(":")
        if self.gate:
            self.gate.enter_shared_fixture(self.shared_fixture, item)
        yield
        self.shared_fixture = ""
        if self.gate:
            self.gate.enter(item)

    # Fixtures are left out: a shared one runs for whichever test comes first.
    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Wrapper:
        if self.gate:
            self.gate.begin_call(item)
        self._is_calling = True
        yield
        self._is_calling = False

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Wrapper:
        # A subtest is reported while its test goes on.
        gate = None if self._is_calling else self.gate
        if gate:
            gate.fail_for_rows(item, call)
        outcome = yield
        if gate:
            gate.end_phase(item, outcome.get_result())

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._has_skipped |= report.skipped

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._has_skipped |= report.skipped and not hasattr(report, "wasxfail")
        if hasattr(report, "kernelgate") and not self.is_worker:
            self.use().receive(report.kernelgate)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.is_worker:
            return
        may_need_gpu = self.gate or os.environ.get("KERNELGATE_REQUIRED")
        if self._has_skipped and may_need_gpu and not self._is_dry():
            self.use().account_for_skips()
        if self.gate:
            self.gate.finish(session)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.gate and self.gate.summary:
            terminalreporter.section("kernelgate")
            terminalreporter.write(self.gate.summary)
