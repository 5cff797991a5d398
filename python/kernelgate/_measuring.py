"""measure and trace."""

import contextlib
import threading
from collections.abc import Awaitable, Iterable, Iterator, Mapping, Set
from types import TracebackType

from . import _core
from ._arguments import (
    Duration,
    Function,
    as_count,
    as_dict,
    as_number,
    as_seconds,
    as_switch,
    as_text,
    as_texts,
    require_function,
    wrong_type,
)
from ._result import Result, Verdict
from ._session import Surroundings, surroundings
from ._torch_profiler import guard_torch_profiler

_one_thread = threading.RLock()


@contextlib.contextmanager
def exclusively(around: Surroundings) -> Iterator[None]:
    if not _one_thread.acquire(blocking=False):
        raise _core.Error(
            "Another thread is measuring, and their work could not be told apart. "
            "Measure on one thread at a time."
        )
    try:
        guard_torch_profiler()
        with around.alone_on_gpu():
            yield
    finally:
        _one_thread.release()


def call_first(
    function: Function,
    reset: Function | None = None,
    checks: Iterable["_Check"] = (),
    *,
    options: _core.Options | None = None,
    of_rival: bool = False,
) -> None:
    """A first call compiles and autotunes, which may itself measure.

    Only the memory that it keeps counts, and that only in a row with `options`.
    """
    __tracebackhide__ = True
    if _core.check_gpu() is not None:
        return
    aside = _core.begin_aside()
    try:
        if reset is not None:
            reset()
        if options is None:
            function()
        else:
            call = _core.begin_first_call(of_rival, options)
            try:
                function()
            finally:
                _core.drop_trace(call)
        for check in checks:
            _core.await_gpu()
            check()
    finally:
        _core.drop_trace(aside)


class _Check:
    """A function of `verify`. Once it has failed it stays so, for the core to report."""

    def __init__(self, function: Function) -> None:
        require_function(function, "verify")
        self._function = function
        self._has_failed = False

    def __call__(self) -> bool:
        __tracebackhide__ = True
        if not self._has_failed:
            answer = self._function()
            # These are true whatever they hold, and a float is likely the size of an error.
            misleading = (Awaitable, Iterator, list, tuple, dict, set, str, float)
            if isinstance(answer, misleading) or callable(answer):
                raise TypeError(f"verify returned a {type(answer).__name__}. Return a bool.")
            # Functions such as assert_close return None where all is well.
            self._has_failed = answer is not None and not answer
        return not self._has_failed


def _row_options(
    limits: str | Iterable[str],
    name: str,
    time: str | None,
    flops: float | None,
    bytes: float | None,
    explain: bool,
) -> _core.Options:
    options = _core.Options()
    for limit in as_texts(limits, "limits"):
        options.limit(limit)
    options.name(as_text(name, "name"))
    if time is not None:
        options.time(as_text(time, "time"))
    if flops is not None:
        options.flops(as_number(flops, "flops"))
    if bytes is not None:
        options.bytes(as_number(bytes, "bytes"))
    if as_switch(explain, "explain"):
        options.explain()
    return options


def _param_text(name: str, value: object) -> str:
    """It is part of the row's name, which must be the same in every process."""
    if isinstance(value, Set) or " at 0x" in str(value) or "\n" in str(value):
        raise wrong_type(f"The parameter {name}", "a number, a text or the like", value)
    return str(value)


def _annotation(params: object, own_counters: object) -> _core.Annotation:
    counters = as_dict(own_counters, "own_counters")
    return _core.Annotation(
        [(name, _param_text(name, value)) for name, value in as_dict(params, "params").items()],
        {name: as_number(value, f"The counter {name}") for name, value in counters.items()},
    )


def _require_unchanged(own_counters: object, text_before: str) -> None:
    if repr(own_counters) != text_before:
        raise _core.Error(
            "own_counters changed during the work, but its limits saw the earlier values. "
            "Compute them before you measure."
        )


def _rivals(versus: Function | tuple[str, Function] | None) -> list[tuple[str, Function]]:
    if versus is None:
        return []
    if callable(versus):
        name = getattr(versus, "__name__", "<lambda>")
        versus = ("the other body" if name == "<lambda>" else name, versus)
    if not (isinstance(versus, tuple) and len(versus) == 2 and isinstance(versus[0], str)):
        advice = "A row has one speedup, so measure once for each rival."
        raise wrong_type("versus", 'a function or a pair such as ("torch", f)', versus, advice)
    require_function(versus[1], "versus")
    return [versus]


def measure(
    body: Function,
    *,
    limits: str | Iterable[str] = (),
    reset: Function | None = None,
    verify: Function | list[Function] | None = None,
    versus: Function | tuple[str, Function] | None = None,
    flops: float | None = None,
    bytes: float | None = None,
    explain: bool = False,
    counters: str | Iterable[str] = (),
    hot_cache: bool = False,
    warm_up: Duration | None = None,
    max_time: Duration | None = None,
    precision: float | None = None,
    samples: int | None = None,
    name: str = "",
    params: Mapping[str, object] | None = None,
    own_counters: Mapping[str, float] | None = None,
    time: str | None = None,
) -> Result:
    """Warms the body up, repeats it until its time is precise, and reports per call.

    A broken limit is the result's verdict, and under pytest also fails the test. What the given
    functions raise comes out unchanged.

    limits: such as "gpu_time < 30us" or "sync_count == 0".
    reset: runs before each call. Its work appears in no metric.
    verify: checks the output. It fails by returning something false other than None, or by raising.
    versus: a second body, or (name, body), measured in turns with the first for `speedup`.
    flops, bytes: of one call, for flops_per_second and bytes_per_second.
    explain: says what bounds each kernel, and what to try.
    counters: hardware counters such as "instructions", or "all".
    hot_cache: leaves L2 as the previous call left it, instead of flushing it.
    warm_up, max_time: in seconds.
    precision: stops once the time is known to within this many percent; 0.5 by default.
    samples: takes this many instead of stopping on precision.
    name: of the row, for reports and the limits file.
    params: such as {"n": 1024}. Rows with the same ones are ranked against each other.
    own_counters: your own numbers, such as {"error": 1e-6}, known beforehand, for limits.
    time: the metric that is the row's time; gpu_time by default.
    """
    __tracebackhide__ = True
    options = _row_options(limits, name, time, flops, bytes, explain)
    row = _annotation(params, own_counters)
    counters_before = repr(own_counters)
    options.counters(as_texts(counters, "counters"))
    if as_switch(hot_cache, "hot_cache"):
        options.hot_cache()
    if warm_up is not None:
        options.warm_up(as_seconds(warm_up, "warm_up"))
    if max_time is not None:
        options.max_time(as_seconds(max_time, "max_time"))
    if precision is not None:
        options.precision(as_number(precision, "precision"))
    if samples is not None:
        options.samples(as_count(samples, "samples"))
    given = [] if verify is None else verify if isinstance(verify, list) else [verify]
    checks = [_Check(function) for function in given]
    rivals = _rivals(versus)
    require_function(body, "The body")
    if reset is not None:
        require_function(reset, "reset")

    around = surroundings()
    with exclusively(around):
        try:
            call_first(body, reset, checks, options=options)
            for _, rival in rivals:
                call_first(rival, reset, options=options, of_rival=True)
            result = Result(_core.measure(body, options, reset, checks, rivals, row), params)
        finally:
            _core.drop_first_calls()
    around.conclude(result, raises=False)
    _require_unchanged(own_counters, counters_before)
    return result


class trace:
    """Tells what the GPU did in a `with` block, and raises CheckFailed if that breaks a limit.

    Its counts are exact. Its times include the costs of first use and of tracing. The keywords are
    those of `measure`.
    """

    def __init__(
        self,
        *,
        limits: str | Iterable[str] = (),
        flops: float | None = None,
        bytes: float | None = None,
        explain: bool = False,
        name: str = "",
        params: Mapping[str, object] | None = None,
        own_counters: Mapping[str, float] | None = None,
        time: str | None = None,
    ) -> None:
        self._annotation = _annotation(params, own_counters)
        self._params = params
        self._counters = own_counters, repr(own_counters)
        self._options = _row_options(limits, name, time, flops, bytes, explain)
        self._open: list[tuple[int, Result, contextlib.ExitStack]] = []

    def __enter__(self) -> Result:
        __tracebackhide__ = True
        around = surroundings()
        obstacle = _core.check_gpu()
        if obstacle and obstacle.kind == _core.Kind.NOT_TRACED:
            around.skip(obstacle.message)
        with contextlib.ExitStack() as held:
            held.enter_context(exclusively(around))
            result = Result(params=self._params)
            number = _core.begin_trace(self._options, self._annotation)
            self._open.append((number, result, held.pop_all()))
        return result

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        __tracebackhide__ = True
        number, result, held = self._open.pop()
        with held:
            if kind is not None:
                _core.drop_trace(number)
                return
            result._finished = _core.end_trace(number)
        _require_unchanged(*self._counters)
        if result.verdict != Verdict.SKIPPED:
            surroundings().conclude(result, raises=True)
            try:
                result.check()
            finally:
                # What is raised on another thread does not end the script.
                result._was_read = threading.current_thread() is threading.main_thread()
        elif _core.check_gpu() is None:  # The lack of a GPU was told at the start.
            surroundings().skip(result.problems[0])


def require_gpu() -> None:
    """Skips the test or its module where there is no GPU.

    It raises Error in place of that outside pytest, and where a GPU is required or does not work.
    """
    __tracebackhide__ = True
    around = surroundings()
    obstacle = _core.check_gpu()
    if obstacle is None:
        return
    if obstacle.kind == _core.Kind.NOT_TRACED:
        around.skip(obstacle.message)
    raise _core.Error(obstacle.message)
