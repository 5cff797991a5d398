"""Suites of pytest-benchmark, traced whole."""

import json

import pytest

PYTEST = ["pytest", "-p", "no:randomly", "--gpu-out=out.json", "--benchmark-max-time=0.01"]

SUITE = """
    def work(us, name="work"):
        gpu.launch(name, us)
        return "answer"

    def other(*args, **keywords):
        gpu.launch("other", 500)
        gpu.wait()

    def test_plain(benchmark):
        other()
        assert benchmark(work, 30, name="mine") == "answer"
        other()

    def test_rounds(benchmark):
        inputs = [30] * 5
        def setup():
            other()
            return (inputs.pop(),), {}
        assert benchmark.pedantic(work, setup=setup, teardown=other, rounds=3, warmup_rounds=2)
        other()

    def test_iterations(benchmark):
        assert benchmark.pedantic(work, (30,), iterations=4, rounds=3) == "answer"

    def test_one_round(benchmark):
        inputs = [30]
        benchmark.pedantic(lambda: work(inputs.pop()))

    def test_in_a_trace(benchmark):
        with kernelgate.trace():
            benchmark(work, 30)

    def test_unused(benchmark):
        work(30)
"""


@pytest.fixture(autouse=True)
def plugins(project):
    project.install("plugins")


@pytest.mark.parametrize("option", ["--benchmark-warmup=on", "--benchmark-disable", "-n2"])
def test_a_row_is_one_call_of_the_function(project, option):
    project.suite(SUITE)
    project.run(*PYTEST, option)
    rows = project.rows()
    assert len(rows) == 7
    for name, row in rows.items():
        assert row["kernel_count"] == 1, name
        assert row["sync_count"] == 0, name
        assert row["gpu_time"] == pytest.approx(30e-6), name


def test_its_own_results_come_from_untraced_rounds(project):
    project.suite("""
        def test_a(benchmark):
            traced = []
            benchmark(lambda: traced.append(gpu.holds_cupti()))
            assert traced.count(True) == 1 and traced[-1]
        def test_b(benchmark): benchmark.pedantic(gpu.launch, rounds=7)
    """)
    assert "benchmark: 2 tests" in project.run(*PYTEST, "--benchmark-json=own.json")
    own = json.loads((project.folder / "own.json").read_text())["benchmarks"]
    assert own[1]["stats"]["rounds"] == 7


def test_the_function_still_fails_its_test_and_its_limits(project):
    project.suite("""
        def test_raises(benchmark): benchmark(lambda: 1 / 0)
        def test_waits(benchmark): benchmark(gpu.read_back)
        def test_good(benchmark): benchmark(gpu.launch)
    """)
    output = project.run(*PYTEST, "--gpu-limit=sync_count == 0", exits=1)
    assert "ZeroDivisionError" in output
    assert "sync_count 1, limit == 0" in output
    assert "2 failed, 1 passed" in output
