"""Tells the session of each test, and turns the session's rows into the outcome of their test."""

import contextlib
import threading
import warnings
from typing import Any, TypedDict

import pytest

from kernelgate import Error, Result, Verdict, _core, _session
from kernelgate._old_side import find_new_code
from kernelgate._torch_profiler import guard_torch_profiler

from .benchmark import one_call_of_benchmarks
from .state import RunState


class News(TypedDict):
    """Travels with a test's report, also from a worker of xdist to its controller."""

    rows: list[str]
    any_failed: bool
    any_test_failed: bool
    texts: list[tuple[str, bool]]  # Each row as it prints, and whether it has a warning or advice.


def _own_failure(report: pytest.TestReport) -> _core.Failure | None:
    if report.failed:
        return _core.Failure(_core.Kind.FAILED, "The test failed, as pytest reports above.")
    if report.skipped:
        return _core.Failure(_core.Kind.SKIPPED, "The test was skipped, or failed as expected.")
    return None


class Gate:
    def __init__(self, run: RunState) -> None:
        if _session.started and run.flags:
            raise pytest.UsageError(
                "kernelgate has already started in this process, so the --gpu flags would have no "
                "effect. Run pytest in a process of its own."
            )
        try:
            _session.start("pytest", run.flags)
        except Error as error:
            raise pytest.UsageError(f"kernelgate: {error}") from None
        _core.keep_rows()
        self.summary = ""
        self._run = run
        self._is_planned = False
        self._test_thread = run.thread
        self._problems: list[str] = []  # Of rows that have yet to fail their test.
        self._new_texts: list[tuple[str, bool]] = []
        self._texts: list[tuple[str, bool]] = []
        self._any_failed = False  # Of the rows. A plugin may yet let their tests pass.
        self._any_test_failed = False  # As its row says.
        self._has_called_do_bench = False  # In the current test.
        self._whole_test = contextlib.ExitStack()
        self._benchmarks = contextlib.ExitStack()
        self._needs_restart = False
        if run.is_worker:
            _core.send_rows()
        if run.item and run.shared_fixture:
            self.enter_shared_fixture(run.shared_fixture, run.item)
        elif run.item:
            self.enter(run.item)

    # What measure and trace ask of their surroundings.

    def alone_on_gpu(self) -> contextlib.AbstractContextManager[object]:
        return self._run.alone_on_gpu()

    def skip(self, reason: str) -> None:
        __tracebackhide__ = True
        pytest.skip(reason, allow_module_level=True)

    def conclude(self, result: Result, *, raises: bool) -> None:
        __tracebackhide__ = True
        if result.verdict == Verdict.SKIPPED:
            self.skip(result.problems[0])
        has_advice = bool(result.warnings) or "explanation" in result.to_dict()["kernelgate"]
        self._new_texts.append((str(result), has_advice and bool(result)))
        if not self._fails(result.verdict, result.problems):
            return
        self._any_failed = True
        # What is raised on another thread does not reach the test.
        if result or not raises or threading.current_thread() is not self._test_thread:
            if self._run.item is None:
                pytest.fail(result._reason_first(), pytrace=False)
            self._problems.append(result._reason_first())

    def note_do_bench(self) -> None:
        self._has_called_do_bench = True

    def _fails(self, verdict: Verdict, problems: list[str]) -> bool:
        if verdict == Verdict.UNSURE and not _core.strict():
            warnings.warn(f"kernelgate is unsure: {' '.join(problems)}", stacklevel=4)
            return False
        return verdict not in (Verdict.PASS, Verdict.SKIPPED)

    # The run.

    def keep_reruns_quiet(self, config: pytest.Config) -> None:
        """Only the first run of `kernelgate run` writes a JUnit file."""
        if not _core.quiet():
            return
        for plugin in config.pluginmanager.get_plugins():
            if type(plugin).__name__ == "LogXML":
                config.pluginmanager.unregister(plugin)

    def plan(self, all_tests: list[str], chosen: list[str]) -> set[str]:
        """Returns the tests that this process should run."""
        if not _core.wants_every_case():
            return set(chosen)
        self._is_planned = True
        if not chosen:
            message = "No test ran, so no limit was checked. --collect-only shows the names."
            _core.add_failure(_core.Failure(_core.Kind.EMPTY_FILTER, message))
        return _core.plan(all_tests, chosen)

    def take_news(self) -> News:
        texts, self._new_texts = self._new_texts, []
        return News(
            rows=_core.take_sent_rows(),
            any_failed=self._any_failed,
            any_test_failed=self._any_test_failed,
            texts=texts,
        )

    def receive(self, news: News) -> None:
        for row in news["rows"]:
            _core.receive_row(row)
        self._texts += news["texts"]
        self._any_failed = self._any_failed or news["any_failed"]
        self._any_test_failed = self._any_test_failed or news["any_test_failed"]

    def account_for_skips(self) -> None:
        """A test may skip by its own look for a GPU, as with torch.cuda.is_available()."""
        if lack := _core.check_required_gpu():
            _core.add_failure(lack)
            self.summary = f"Tests were skipped. {lack.message}\n"

    def finish(self, session: pytest.Session) -> None:
        self._benchmarks.close()
        self._whole_test.close()
        if problem := find_new_code():
            _core.add_failure(_core.Failure(_core.Kind.INVALID, problem))
        self._account_for_exit(session.exitstatus)
        # After a request for a restart, the command runs the remaining tests.
        if (self._is_planned or self._texts) and not self._needs_restart:
            is_verbose = session.config.getoption("verbose", 0) > 0
            shown = [f"{text}\n\n" for text, has_advice in self._texts if has_advice or is_verbose]
            self.summary = "".join(shown) + _core.finish()
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and _core.supervised():
            session.exitstatus = pytest.ExitCode.OK  # The command judges that itself.
        if session.exitstatus == pytest.ExitCode.OK and (self._any_failed or _core.failure()):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def _account_for_exit(self, status: int) -> None:
        """A failed run must not write a file that passes. `kernelgate run` sees the exit itself."""
        is_explained = self._any_failed or self._any_test_failed or _core.failure()
        if (
            status != pytest.ExitCode.OK
            and self._is_planned
            and not (is_explained or _core.supervised())
        ):
            message = (
                f"pytest ends with exit code {int(status)}, though no row failed. "
                "Fix what it reports, and run again."
            )
            _core.add_failure(_core.Failure(_core.Kind.INVALID, message))

    # Each test.

    def enter(self, item: pytest.Item) -> None:
        _core.enter_case(item.nodeid, "")

    def enter_shared_fixture(self, name: str, item: pytest.Item) -> None:
        """Its rows must have one name, whichever test comes first."""
        _core.enter_case(name, item.nodeid)

    def begin_call(self, item: pytest.Item) -> None:
        self._has_called_do_bench = False
        if _core.wants_every_case() and not item.get_closest_marker("gpu_untraced"):
            self._whole_test.enter_context(self.alone_on_gpu())
            guard_torch_profiler()
            _core.begin_case(item.nodeid)
            self._benchmarks.enter_context(one_call_of_benchmarks(item.nodeid))

    def fail_for_rows(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        if not self._problems:
            return
        text = "\n".join(self._problems)
        self._problems = []
        excuses = (pytest.skip.Exception, pytest.xfail.Exception)
        if call.excinfo is None or call.excinfo.errisinstance(excuses):
            failing: Any = pytest.CallInfo.from_call(
                lambda: pytest.fail(text, pytrace=False), call.when
            )
            call.excinfo = failing.excinfo
        else:
            item.add_report_section(call.when, "kernelgate", text)

    def end_phase(self, item: pytest.Item, report: pytest.TestReport) -> None:
        if report.when == "call" or (report.when == "setup" and not report.passed):
            with self._whole_test:
                self._benchmarks.close()
                self._end_case(item, report)
            self.enter(item)  # Its fixtures may yet add rows.
        news = self.take_news()
        if news["rows"] or news["texts"]:
            setattr(report, "kernelgate", news)  # noqa: B010

    def _end_case(self, item: pytest.Item, report: pytest.TestReport) -> None:
        own = _own_failure(report)
        if own is None and item.get_closest_marker("gpu_untraced"):
            own = _core.Failure(_core.Kind.SKIPPED, "The test is marked gpu_untraced.")
        row = _core.end_case(own)
        if row is None:
            return
        item.user_properties += row.values.items()
        if self._has_called_do_bench and row.values.get("gpu_time", 0) == 0:
            advice = "The calls of do_bench count in no row. To gate them, use kernelgate.measure."
            self._new_texts.append((f"{item.nodeid}: {advice}", True))
        has_faulted = row.failure is not None and row.failure.kind == _core.Kind.FAULT
        verdict = Verdict[row.verdict.name]
        self._any_test_failed = self._any_test_failed or report.failed
        # A test of an error path may make a launch fail on purpose, which matters only to a limit.
        matters = row.limited or has_faulted or _core.check_gpu() is not None
        is_excused = verdict == Verdict.UNSURE and not _core.strict()
        if own is None and matters and verdict not in ("pass", "skipped") and not is_excused:
            self._any_failed = True
            report.outcome = "failed"
            vars(report).pop("wasxfail", None)  # pytest would not count the failure.
            report.longrepr = "\n".join([*row.problems, row.breakdown])
        if has_faulted and _core.supervised() and not self._run.is_worker:
            self._needs_restart = True

    def leave(self) -> None:
        _core.enter_case("", "")
        if self._needs_restart:
            _core.ask_for_restart()
            pytest.exit("The other tests go on in a fresh process.", returncode=2)
