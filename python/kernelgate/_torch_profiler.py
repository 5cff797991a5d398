"""Keeps PyTorch's profiler from starting while we hold CUPTI.

It asks for CUPTI once, in its first profile, even if that is for the CPU alone. If it is turned
down, every later profile of the process lacks the GPU's events.
"""

import functools
import sys
from typing import Any

from . import _core


def guard_torch_profiler() -> None:
    """Call it before taking CUPTI. It does not import PyTorch."""
    # torch.profiler.profile works through this class too.
    profile: Any = getattr(sys.modules.get("torch.autograd.profiler"), "profile", None)
    prepare = getattr(profile, "_prepare_trace", None)
    if prepare is None or hasattr(prepare, "is_guarded_by_kernelgate"):
        return

    @functools.wraps(prepare)
    def guarded(*args: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        if _core.holds_cupti():
            raise _core.Error(
                "torch.profiler cannot start while kernelgate measures: both need CUPTI, and "
                "PyTorch would record no GPU work in later profiles either. Profile outside "
                "kernelgate.trace and kernelgate.measure. Where tests are traced whole, mark this "
                "one with @pytest.mark.gpu_untraced."
            )
        return prepare(*args, **keywords)

    vars(guarded)["is_guarded_by_kernelgate"] = True
    profile._prepare_trace = guarded
