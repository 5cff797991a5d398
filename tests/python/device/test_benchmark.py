import json
import subprocess
import sys

import pytest

pytest.importorskip("torch")
pytest.importorskip("pytest_benchmark")

SUITE = """
import torch

def spin():
    torch.cuda._sleep(1_000_000)
    torch.cuda.synchronize()

def fill():
    torch.ones(1024, device="cuda")

def test_plain(benchmark):
    fill()
    benchmark(spin)

def test_pedantic(benchmark):
    benchmark.pedantic(spin, setup=fill, rounds=20, warmup_rounds=2)

def test_reference():
    spin()
"""


@pytest.mark.parametrize("option", ["--benchmark-warmup=on", "--benchmark-disable"])
def test_a_row_is_one_call_of_the_function(tmp_path, option):
    (tmp_path / "test_it.py").write_text(SUITE)
    # This process holds the GPU too.
    flags = ["--gpu-out=out.json", "--gpu-allow-idle-processes", "--benchmark-max-time=0.1"]
    subprocess.run([sys.executable, "-m", "pytest", option, *flags], cwd=tmp_path, check=True)
    *rows, reference = json.loads((tmp_path / "out.json").read_text())["benchmarks"]
    assert [row["kernel_count"] for row in rows] == [1, 1]
    for row in rows:
        assert row["sync_count"] == reference["sync_count"]
        assert row["gpu_time"] == pytest.approx(reference["gpu_time"], rel=0.2)
