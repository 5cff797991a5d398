"""Tells the core of the blocks that CuPy's pools hand out, while it follows memory."""

import functools
import sys
import threading
from typing import Any

from . import _core

_thread = threading.local()
_users_allocator: Any = None


@functools.cache
def _hook() -> Any:
    def on_allocate(_: Any, *, mem_ptr: int, mem_size: int, **others: Any) -> None:
        if mem_ptr:  # It is called after a failure too.
            _core.on_allocate(mem_ptr, mem_size)

    def on_free(_: Any, *, mem_ptr: int, **others: Any) -> None:
        _core.on_free(mem_ptr)

    members = {"name": "kernelgate", "malloc_postprocess": on_allocate, "free_preprocess": on_free}
    return type("Hook", (sys.modules["cupy"].cuda.MemoryHook,), members)()


def _hook_this_thread(on: bool) -> None:
    if getattr(_thread, "is_hooked", False) != on:
        _thread.is_hooked = on
        _hook().__enter__() if on else _hook().__exit__(None, None, None)


def _allocate(size: int) -> Any:
    """A hook sees only its own thread, so each thread gets it with its first allocation."""
    _hook_this_thread(True)
    return _users_allocator(size)


def follow(on: bool) -> bool:
    global _users_allocator
    cuda = getattr(sys.modules.get("cupy"), "cuda", None)
    if cuda is None:
        return False
    _hook_this_thread(on)
    current = cuda.get_allocator()
    try:
        if on and current is not _allocate:
            cuda.set_allocator(_allocate)
            _users_allocator = current
        elif not on and current is _allocate:
            cuda.set_allocator(_users_allocator)
    except ValueError:
        pass  # Within using_allocator, which is for this thread alone.
    return on
