"""Checks the types of arguments, which the native module could only refuse in C++ terms."""

import datetime
import inspect
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any, SupportsFloat, SupportsIndex

Function = Callable[[], object]
Duration = float | datetime.timedelta


def wrong_type(role: str, wanted: str, given: object, advice: str = "") -> TypeError:
    return TypeError(f"{role} must be {wanted}, not {type(given).__name__}. {advice}".rstrip())


def require_function(function: object, role: str) -> None:
    if not callable(function):
        advice = "Write `lambda: f(x)`, which leaves the calling to kernelgate."
        raise wrong_type(role, "a function", function, advice)
    # Calling one of these runs none of its code, so a check would always pass.
    lazy = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
    if any(is_lazy(function) for is_lazy in lazy):
        raise TypeError(f"{role} must do its work when it is called. Drop `async` and `yield`.")


def as_text(given: object, role: str) -> str:
    if not isinstance(given, str):
        raise wrong_type(role, "a str", given)
    return given


def as_number(given: object, role: str) -> float:
    if isinstance(given, bool) or not isinstance(given, SupportsFloat):
        raise wrong_type(role, "a number", given)
    return float(given)


def as_count(given: object, role: str) -> int:
    if isinstance(given, bool) or not isinstance(given, SupportsIndex):
        raise wrong_type(role, "an int", given)
    return operator.index(given)


def as_switch(given: object, role: str) -> bool:
    if given not in (True, False, None):
        raise wrong_type(role, "True or False", given)
    return bool(given)


def as_seconds(given: object, role: str) -> float:
    if isinstance(given, datetime.timedelta):
        return given.total_seconds()
    return as_number(given, f"{role}, unless it is a timedelta,")


def as_list(given: object, role: str, wanted: str) -> list[Any]:
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise wrong_type(role, wanted, given)
    return list(given)


def as_dict(given: object, role: str) -> dict[str, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise wrong_type(role, 'a dict such as {"n": 1024}', given)
    return {as_text(key, f"Each key of {role}"): value for key, value in given.items()}


def as_texts(given: object, role: str) -> list[str]:
    all_given = [given] if isinstance(given, str) else as_list(given, role, "a str or a list")
    return [as_text(one, f"Each of {role}") for one in all_given]
