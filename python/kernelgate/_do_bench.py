"""A stand-in for Triton's do_bench."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from . import _core
from ._arguments import Function, as_list, as_number, as_text, require_function
from ._measuring import call_first, exclusively
from ._result import Result
from ._session import surroundings

_FRACTIONS = {"min": 0.0, "median": 0.5, "max": 1.0}


def _warn_of(result: Result) -> None:
    """A bare number has no room for what it leaves out."""
    for message in result.to_dict()["kernelgate"].get("messages", []):
        if message["kind"] == "host_bound" or message["severity"] == "unsure":
            warnings.warn(f"do_bench: {message['text']}", stacklevel=3)


def do_bench(
    fn: Function,
    warmup: float | None = None,
    rep: float | None = None,
    grad_to_none: Iterable[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: Literal["min", "max", "mean", "median", "all"] = "mean",
    *,
    precision: float = 1,
) -> Any:
    """The gpu_time of `fn` from a cold cache, in milliseconds, as Triton's do_bench returns it.

    It adds no row and checks no limit. Where there is no time that can be trusted, it raises Error.
    A function that launches nothing, as on an empty tensor, takes 0.

    warmup, rep: for how many milliseconds to warm up, and at most to sample. Without them, it
        stops once the time is precise.
    grad_to_none: tensors whose `grad` is cleared before each call.
    quantiles: returns these, in a list if there are several, in place of `return_mode`.
    return_mode: "mean" leaves out one outlier.
    precision: in percent.
    """
    __tracebackhide__ = True
    require_function(fn, "fn")
    if as_text(return_mode, "return_mode") not in (*_FRACTIONS, "mean", "all"):
        raise ValueError(f"return_mode is {return_mode!r}. Choose min, max, mean, median or all.")
    options = _core.Options()
    options.name("do_bench")
    options.precision(as_number(precision, "precision"))
    if warmup is not None:
        options.warm_up(as_number(warmup, "warmup") / 1e3)
    if rep is not None:
        options.max_time(as_number(rep, "rep") / 1e3)
    tensors = [] if grad_to_none is None else as_list(grad_to_none, "grad_to_none", "a list")
    if quantiles is not None:
        given = as_list(quantiles, "quantiles", "a list")
        quantiles = [as_number(one, "Each of quantiles") for one in given]

    def clear_gradients() -> None:
        for tensor in tensors:
            tensor.grad = None

    around = surroundings()
    with exclusively(around):
        call_first(fn)
        reset = clear_gradients if tensors else None
        result = Result(_core.measure(fn, options, reset, [], [], None))
    around.note_do_bench()
    if result.verdict == "skipped":
        around.skip(result.problems[0])
    if result.warnings:
        _warn_of(result)
    did_work = result.metrics.get("gpu_time") != 0
    mean = 1e3 * result["gpu_time"] if did_work else 0.0

    def quantile(fraction: float) -> float:
        return 1e3 * result.quantile(fraction) if did_work else 0.0

    if quantiles is not None:
        times = [quantile(fraction) for fraction in quantiles]
        return times[0] if len(times) == 1 else times
    if return_mode == "all":
        samples = result.to_dict()["kernelgate"]["samples_ns"] if did_work else [0]
        return [time / 1e6 for time in samples]
    return mean if return_mode == "mean" else quantile(_FRACTIONS[return_mode])
