"""Times configurations of the matmul with Nsight Compute, which runs this file as a script."""

import csv
import json
import statistics
import subprocess
import sys

import kernels

TURNS = 9


def cold_times(size: int, configs: list[dict[str, int]]) -> list[float]:
    """The median seconds of each configuration. They run in turns, from a cold cache."""
    flags = ["--clock-control=none", "--metrics=gpu__time_duration.sum", "--kernel-name=matmul"]
    script = [sys.executable, __file__, str(size), json.dumps(configs)]
    output = subprocess.check_output(
        ["ncu", *flags, "--csv", "--print-units=base", *script], text=True
    )
    rows = csv.DictReader(line for line in output.splitlines() if line.startswith('"'))
    times = [float(row["Metric Value"].replace(",", "")) / 1e9 for row in rows]
    return [statistics.median(times[first :: len(configs)]) for first in range(len(configs))]


if __name__ == "__main__":
    bodies = [
        kernels.multiplying(kernels.matmul, int(sys.argv[1]), **config)
        for config in json.loads(sys.argv[2])
    ]
    for body in TURNS * bodies:
        body()
