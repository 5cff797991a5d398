"""Measures what CUDA code does on the GPU, and gates it.

Importing it does not start CUDA, and needs neither a GPU nor a toolkit.
"""

from ._core import Error
from ._do_bench import do_bench
from ._measuring import measure, require_gpu, trace
from ._result import Activity, CheckFailed, Estimate, Result, Verdict

__all__ = [
    "Activity",
    "CheckFailed",
    "Error",
    "Estimate",
    "Result",
    "Verdict",
    "do_bench",
    "measure",
    "require_gpu",
    "trace",
]
