"""Measures what CUDA code does on the GPU, and gates it.

Importing it does not start CUDA, and needs neither a GPU nor a toolkit.
"""

from ._core import Error
from ._do_bench import do_bench
from ._measuring import measure, require_gpu, trace
from ._report import Report, report
from ._result import Activity, CheckFailed, Estimate, Result, Verdict

__all__ = [
    "Activity",
    "CheckFailed",
    "Error",
    "Estimate",
    "Report",
    "Result",
    "Verdict",
    "do_bench",
    "measure",
    "report",
    "require_gpu",
    "trace",
]
