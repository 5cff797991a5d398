"""What a measurement gives."""

import enum
import html
import json
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from . import _core
from ._arguments import as_number, as_text


class Verdict(str, enum.Enum):
    """Equal to its text, and true only where a gate would let it through."""

    PASS = "pass"
    UNSURE = "unsure"
    SKIPPED = "skipped"
    FAIL = "fail"
    INVALID = "invalid"

    def __bool__(self) -> bool:
        return self in (Verdict.PASS, Verdict.UNSURE)

    def __str__(self) -> str:
        return self.value


class Estimate(NamedTuple):
    """A measured value, and the interval that holds the truth."""

    value: float
    low: float
    high: float


class Activity(NamedTuple):
    """One kernel, copy or memset that ran on a device."""

    kind: Literal["kernel", "copy", "memset"]
    name: str
    stream: int
    ranges: list[str]
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    bytes: int
    start: float
    """In seconds after the first activity's. Tracing widens the gaps between launches."""
    duration: float
    """In seconds, as traced, which slows some kernels."""


class CheckFailed(AssertionError):
    """A limit is broken, or the measurement cannot be trusted."""

    __module__ = "kernelgate"


class Result:
    """What the GPU did in one call. Times are in seconds."""

    def __init__(
        self, core: _core.Result | None = None, params: Mapping[str, object] | None = None
    ) -> None:
        self.params = dict(params or {})
        self._finished = core
        self._was_read = False  # Whether the user has seen the verdict.

    @property
    def _row(self) -> _core.Result:
        if self._finished is None:
            raise _core.Error("A trace has values only once its `with` block has run to its end.")
        return self._finished

    def __getitem__(self, metric: str) -> float:
        """The value of a metric such as "gpu_time" or "kernel_count[*gemm*]".

        Raises Error where it is unknown, was not measured or cannot be trusted.
        """
        return self.read(metric).value

    def read(self, metric: str) -> Estimate:
        """The same, with the interval that holds the truth."""
        try:
            return Estimate(*self._row.read(as_text(metric, "A metric")))
        except _core.Error:
            self._was_read = self._was_read or self._peek() == Verdict.INVALID
            raise

    def __contains__(self, metric: str) -> bool:
        try:
            self[metric]
        except _core.Error:
            return False
        return True

    def keys(self) -> list[str]:
        """The metrics that have a value, so that `dict(result)` works."""
        return list(self.metrics)

    def __bool__(self) -> bool:
        return bool(self.verdict)

    @property
    def name(self) -> str:
        return self._row.name()

    @property
    def verdict(self) -> Verdict:
        self._was_read = True
        return self._peek()

    def _peek(self) -> Verdict:
        return Verdict[self._row.verdict().name]

    @property
    def metrics(self) -> dict[str, float]:
        """Every metric that has a value."""
        return self._row.values()

    @property
    def problems(self) -> list[str]:
        """Why the verdict is not a pass."""
        self._was_read = True
        return self._row.problems()

    @property
    def warnings(self) -> list[str]:
        """The notes, and what is unsure."""
        return self._row.warnings()

    @property
    def activities(self) -> list[Activity]:
        """The work in the order in which it started; of a repeated body, its fullest call's."""
        kinds: Any = ("kernel", "copy", "memset")
        return [Activity(kinds[one[0]], *one[1:]) for one in self._row.activities()]

    def quantile(self, fraction: float) -> float:
        """Of the calls' gpu_time; 0.5 gives the median."""
        return self._row.quantile(as_number(fraction, "fraction"))

    def check(self, *limits: str) -> "Result":
        """Raises CheckFailed unless the row has passed, and meets these further limits too."""
        __tracebackhide__ = True
        if not all(isinstance(limit, str) for limit in limits):
            raise TypeError('Give each limit as a text, as in check("sync_count == 0").')
        if not self:
            raise CheckFailed(self._reason_first())
        judged = [self._row.judge(limit) for limit in limits]
        broken = [text for verdict, text in judged if not Verdict[verdict.name]]
        if broken:
            raise CheckFailed(self._reason_first(broken))
        return self

    def _reason_first(self, reasons: list[str] | None = None) -> str:
        """A summary of failures shows only the first line of each."""
        return "\n".join([*(reasons or self._row.problems()), self._row.text_of_row().rstrip("\n")])

    def to_dict(self) -> dict[str, Any]:
        """Plain data: the row as a result file holds it."""
        row: dict[str, Any] = json.loads(self._row.json())
        return row

    def __repr__(self) -> str:
        if self._finished is None:
            return "<kernelgate.Result of a trace that has not ended>"
        return self._finished.text().rstrip("\n")

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"
