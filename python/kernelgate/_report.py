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
        self.text, self.html, ratios = _core.report([result._row for result in results])
        self.records = [_record(*pair) for pair in zip(results, ratios, strict=True)]

    def __repr__(self) -> str:
        return self.text.rstrip("\n")

    def _repr_html_(self) -> str:
        return (
            '<iframe sandbox="allow-scripts" style="width: 100%; height: 640px; border: 0" '
            f'srcdoc="{html.escape(self.html)}"></iframe>'
        )


def _record(result: Result, ratio: float | None) -> dict[str, object]:
    suffix = "".join(f"/{name}:{value!s}" for name, value in result.params.items())
    variant = "".join(result.name.rsplit(suffix, 1)) if suffix else result.name
    facts = {"verdict": result._peek().value, "ratio": ratio, **result.metrics}
    return {"name": variant, **result.params, **facts, **result.params}


def report(results: Iterable[Result]) -> Report:
    """Ranks results against each other, at each value of their `params`."""
    rows = as_list(results, "results", "a list of results")
    for row in rows:
        if not isinstance(row, Result):
            raise wrong_type("Each of results", "what measure or trace gives", row)
    if not rows:
        raise _core.Error("There are no results to report. Give it those of measure.")
    return Report(rows)
