"""Where a pytest run stands. The gate may wake at any point of it."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable

import pytest


class RunState:
    def __init__(self, flags: list[str]) -> None:
        self.flags = flags
        self.item: pytest.Item | None = None
        self.shared_fixture = ""  # The one that is being set up.
        self.thread = threading.current_thread()
        # A worker of xdist changes these.
        self.is_worker = False
        self.alone_on_gpu: Callable[[], contextlib.AbstractContextManager[object]] = (
            contextlib.nullcontext
        )
