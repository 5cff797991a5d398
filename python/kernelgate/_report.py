"""The table and the plot of a sweep."""

import html
from collections.abc import Iterable

from . import _core
from ._arguments import as_list, wrong_type
from ._result import Result


class Report:
    """Prints as text, and shows as HTML in a notebook.

    text: each row with its rate and memory, and then the ranking.
    html: a page of its own, which also plots time against size.
    records: a dict for each result, for `pandas.DataFrame`. Times are in seconds.
    """

    def __init__(self, results: list[Result]) -> None:
        self.text, self.html, rows = _core.report([result._row for result in results])
        self.records = [_record(one, *row) for one, row in zip(results, rows, strict=True)]

    def __repr__(self) -> str:
        return self.text.rstrip("\n")

    def _repr_html_(self) -> str:
        return (
            '<iframe sandbox="allow-scripts" style="width: 100%; height: 640px; border: 0" '
            f'srcdoc="{html.escape(self.html)}"></iframe>'
        )


def _record(
    result: Result, name: str, time_vs_best: float | None, ranked_by: str | None
) -> dict[str, object]:
    ours = {"verdict": result._peek().value, "time_vs_best": time_vs_best, "ranked_by": ranked_by}
    if taken := {"name", *ours} & {*result.params, *result.metrics}:
        raise _core.Error(f"A report has its own '{taken.pop()}'. Give yours another name.")
    metrics = {key: value for key, value in result.metrics.items() if key not in result.params}
    return {"name": name, **result.params, **ours, **metrics}


def report(results: Iterable[Result]) -> Report:
    """Ranks results against each other, at each value of their `params`."""
    rows = as_list(results, "results", "a list of results")
    for row in rows:
        if not isinstance(row, Result):
            raise wrong_type("Each of results", "what measure or trace gives", row)
    if not rows:
        raise _core.Error("There are no results to report. Give it those of measure.")
    return Report(rows)
