"""Makes the row of a pytest-benchmark test one call of its function.

pytest-benchmark calls that as often as time allows, so the sum of its calls would mean nothing.
"""

import contextlib
import inspect
import sys
from collections.abc import Callable, Iterator
from typing import Any

import pytest

from kernelgate import _core

AnyFunction = Callable[..., Any]


class _Row:
    """Decides which parts of a test count, once it has begun to benchmark."""

    def __init__(self, test: str) -> None:
        self._test = test
        self._aside: int | None = None
        self._is_untraced = False
        self._is_only_for_calls = False

    def count(self) -> None:
        if self._aside is not None:
            _core.drop_trace(self._aside)
        if self._is_untraced:
            _core.begin_case(self._test)
        self._aside, self._is_untraced = None, False

    def leave_out(self) -> None:
        if self._aside is None and not self._is_untraced:
            self._aside = _core.begin_aside()

    @contextlib.contextmanager
    def benchmarking(self) -> Iterator[None]:
        # Without a trace, pytest-benchmark's own times stay what they were.
        if not self._is_only_for_calls:
            self._is_only_for_calls = self._is_untraced = _core.drop_case_trace()
        self.leave_out()
        try:
            yield
        finally:
            # After an exception, or within a trace of the user's, the rest of the test counts.
            if self._is_untraced or not self._is_only_for_calls:
                self.count()

    def count_call(self, function: AnyFunction, args: Any, keywords: Any) -> Any:
        __tracebackhide__ = True
        self.count()
        result = function(*args, **keywords)
        self.leave_out()
        return result


def _count_last_round(row: _Row, given: dict[str, Any], is_disabled: bool) -> None:
    """Starts and stops in pedantic's setup and teardown, which its timer leaves out."""
    setup = given["setup"]
    teardown: Any = given.get("teardown")  # Older releases have none.
    last = 1 if is_disabled else given["warmup_rounds"] + given["rounds"]
    rounds = 0

    def before() -> Any:
        nonlocal rounds
        row.leave_out()
        arguments = setup() if setup else None
        rounds += 1
        if rounds == last:
            row.count()
        return arguments

    def after(*args: Any, **keywords: Any) -> None:
        row.leave_out()
        teardown(*args, **keywords)

    given["setup"] = before
    if teardown:
        given["teardown"] = after


@contextlib.contextmanager
def one_call_of_benchmarks(test: str) -> Iterator[None]:
    """Encloses a test that is traced whole."""
    module = sys.modules.get("pytest_benchmark.fixture")
    if module is None:
        yield
        return
    row = _Row(test)
    plain, pedantic = module.BenchmarkFixture.__call__, module.BenchmarkFixture.pedantic

    def our_plain(
        fixture: Any, /, function_to_benchmark: AnyFunction, *args: Any, **kw: Any
    ) -> Any:
        __tracebackhide__ = True
        with row.benchmarking():
            if fixture.disabled:  # It makes one call, and tests rely on that.
                return row.count_call(plain, (fixture, function_to_benchmark, *args), kw)
            plain(fixture, function_to_benchmark, *args, **kw)
            return row.count_call(function_to_benchmark, args, kw)

    def our_pedantic(fixture: Any, /, *args: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        call = inspect.signature(pedantic).bind(fixture, *args, **keywords)
        call.apply_defaults()
        given = call.arguments
        if fixture.disabled:  # It then makes one call in all.
            given["iterations"] = 1
        # A round of one iteration may use up its input, so no call is added to those.
        repeats = given["iterations"] != 1
        if not repeats:
            _count_last_round(row, given, fixture.disabled)
        with row.benchmarking():
            result = pedantic(*call.args, **call.kwargs)
            if repeats:
                result = row.count_call(given["target"], given["args"], given["kwargs"] or {})
            row.leave_out()
        return result

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module.BenchmarkFixture, "__call__", our_plain)
        patch.setattr(module.BenchmarkFixture, "pedantic", our_pedantic)
        try:
            yield
        finally:
            row.count()
