import re

import pytest

from kernelgate import _core
from pytest_kernelgate import FLAGS

WORKERS = pytest.mark.parametrize("workers", ["-n0", "-n2"])


def test_has_every_flag_of_the_core():
    assert set(FLAGS) == set(re.findall(r"^ +--gpu_(\w+)", _core.flag_help(), re.MULTILINE))


def test_does_nothing_until_it_is_used(project):
    project.write("test_it.py", "import sys\ndef test_a(): assert 'kernelgate' not in sys.modules")
    assert "= kernelgate =" not in project.run("pytest", PYTEST_PLUGINS="")


@WORKERS
def test_rows_are_named_after_tests_and_end_in_a_table(project, workers):
    project.suite("""
        @pytest.mark.parametrize("us", [10, 20])
        def test_a(us):
            kernelgate.measure(lambda: gpu.launch(us=us))
            kernelgate.measure(lambda: gpu.launch(us=us))
    """)
    output = project.run("pytest", workers)
    assert re.search(r"20 us \S+ us 0 B 1 0 0 pass test_it.py::test_a\[20\]/measure#2", output)
    assert "Rows: 4 pass" in output


@WORKERS
def test_a_broken_limit_fails_its_test_whatever_the_test_does(project, workers):
    project.suite("""
        def slow():
            kernelgate.measure(gpu.launch, limits="gpu_time < 1us")

        @pytest.fixture
        def slow_afterwards():
            yield
            slow()

        def test_ignores(): slow()
        def test_skips(): slow(); pytest.skip()
        def test_fixture(slow_afterwards): pass
        def test_good(): kernelgate.measure(gpu.launch)
    """)
    assert "2 failed, 2 passed, 1 error" in project.run("pytest", workers, exits=1)


def test_skips_without_a_gpu_or_fails_where_one_is_required(project):
    project.write(
        "test_it.py",
        """
        import kernelgate
        def test_measure(): kernelgate.measure(print)
        def test_bench(): kernelgate.do_bench(print)
        def test_require(): kernelgate.require_gpu()
        def test_trace():
            with kernelgate.trace(): pass
        """,
    )
    assert "4 skipped" in project.run("pytest", PYTEST_PLUGINS="")
    assert "4 failed" in project.run("pytest", "--gpu-required", PYTEST_PLUGINS="", exits=1)


@pytest.mark.parametrize(
    "skip", ["pytestmark = pytest.mark.skipif(True, reason='')", "pytest.importorskip('absent')"]
)
def test_a_skip_of_the_suites_own_fails_only_where_a_required_gpu_is_missing(project, skip):
    project.write("test_it.py", f"import pytest\n{skip}\ndef test_gpu(): pass\n")
    project.write("test_other.py", "def test_host(): pass\n")
    project.write("test_known.py", "import pytest\ndef test_bug(): pytest.xfail()\n")
    for words in (["test_known.py"], ["--setup-plan"]):
        project.run("pytest", *words, PYTEST_PLUGINS="", KERNELGATE_REQUIRED="1")
    assert "1 skipped" in project.run("pytest", "--gpu-required")
    assert "1 skipped" in project.run("pytest", PYTEST_PLUGINS="")
    for flags in ([], ["-n2"]):
        output = project.run("pytest", "--gpu-required", *flags, PYTEST_PLUGINS="", exits=1)
        assert "There is no GPU" in output
    assert "no GPU" in project.run("pytest", PYTEST_PLUGINS="", KERNELGATE_REQUIRED="1", exits=1)
    command = ("kernelgate", "run", "--required", "--", "pytest", "test_it.py")
    assert "no GPU" in project.run(*command, PYTEST_PLUGINS="", exits=2)


UNCHANGED = """
    @pytest.fixture
    def weights(): gpu.launch("set_up")

    def test_lean(weights): gpu.launch()
    def test_waits():
        gpu.launch()
        gpu.read_back()
    def test_host(): pass
    @pytest.mark.skip
    def test_skipped(): pass
"""


@WORKERS
def test_out_traces_every_test_whole(project, workers):
    project.suite(UNCHANGED)
    project.run("pytest", workers, "--gpu-out=out.json")
    rows = project.rows()
    assert rows["test_it.py::test_lean"]["kernel_count"] == 1
    assert rows["test_it.py::test_waits"]["sync_count"] == 1


@WORKERS
def test_limits_fail_an_unchanged_test_with_its_line(project, workers):
    project.suite(UNCHANGED)
    project.write("limits.yaml", "rules:\n  - match: '*::test_*'\n    limits: [sync_count == 0]")
    output = project.run("pytest", workers, "--gpu-limits=limits.yaml", exits=1)
    assert "test_waits (test_it.py:8)" in output
    assert "1 failed, 2 passed" in output


@WORKERS
def test_a_rule_that_matches_no_test_is_pointed_out(project, workers):
    project.suite(UNCHANGED)
    project.write("limits.yaml", "rules:\n  - match: '*test_gone*'\n    limits: [sync_count == 0]")
    with project.start("pytest", workers, "--gpu-limits=limits.yaml") as process:
        assert "*test_gone*" in process.communicate()[0]


def test_a_bad_flag_is_a_usage_error(project):
    project.suite(UNCHANGED)
    assert "lukewarm" in project.run("pytest", "--gpu-cache=lukewarm", exits=4)


def test_a_test_counts_one_call_of_a_measurement_and_none_of_an_autotuner(project):
    project.suite("""
        def body():
            if not tuned:
                tuned.append(kernelgate.do_bench(gpu.launch))
                gpu.launch("compiling")
            gpu.launch()

        tuned = []
        def test_a(): kernelgate.measure(body)
    """)
    project.run("pytest", "--gpu-out=out.json")
    assert [row["kernel_count"] for row in project.rows().values()] == [1, 1]


def test_a_test_that_kills_its_worker_never_passes(project):
    project.suite("def test_a(): os._exit(0)\ndef test_b(): gpu.launch()")
    assert "test_a" in project.run("pytest", "-n2", "--gpu-out=out.json", exits=1)
    project.run("kernelgate", "check", "out.json", exits=2)


def test_workers_take_turns_and_are_no_strangers(project):
    project.suite("""
        def body():
            os.mkdir("on_gpu")
            time.sleep(0.002)
            gpu.launch()
            os.rmdir("on_gpu")

        @pytest.mark.parametrize("number", range(6))
        def test_a(number):
            open(f"{os.getpid()}.worker", "w").close()
            for other in os.listdir():
                if other.endswith(".worker") and int(other[:-7]) != os.getpid():
                    gpu.share(int(other[:-7]))
            with kernelgate.trace(limits="gpu_time < 1s"):
                for _ in range(20):
                    body()
    """)
    assert "6 passed" in project.run("pytest", "-n2")
    assert len(list(project.folder.glob("*.worker"))) == 2


def test_a_stranger_still_spoils_the_times(project):
    project.suite("def test_a(): gpu.share(1); kernelgate.measure(gpu.launch)")
    assert "process" in project.run("pytest", "-n2", exits=1)


SLOW = 'kernelgate.measure(gpu.launch, limits="gpu_time < 1us")'


@WORKERS
@pytest.mark.parametrize(
    "test",
    [
        f"@pytest.mark.xfail\ndef test_a(): {SLOW}",
        f"import unittest\nclass A(unittest.TestCase):\n def test_a(it): {SLOW}; it.skipTest('')",
        "def test_a():\n with pytest.raises(AssertionError):\n"
        "  with kernelgate.trace(limits=LIMIT): gpu.wait()",
        "def f():\n with kernelgate.trace(limits=LIMIT): gpu.wait()\n"
        "def test_a(): import threading; t = threading.Thread(target=f); t.start(); t.join()",
    ],
    ids=["xfail", "unittest", "caught", "thread"],
)
def test_a_failed_row_fails_the_run_even_where_its_test_is_excused(project, workers, test):
    project.suite(f"LIMIT = 'sync_count == 0'\n{test}")
    assert "kernelgate: fail" in project.run("pytest", workers, exits=1)


def test_a_test_that_passes_against_expectation_keeps_its_limits(project):
    project.suite("@pytest.mark.xfail\ndef test_a(): gpu.launch(); gpu.wait()")
    project.run("pytest", "--gpu-limit=sync_count == 0", exits=1)


def test_refuses_a_file_that_pytest_would_take_for_a_test(project):
    project.suite(UNCHANGED, "suite/test_it.py")
    project.write("limits.yaml", "rules: [{match: 'test_it.py::*', limits: [sync_count == 0]}]")
    project.folder /= "suite"
    output = project.run("pytest", "--gpu-limits", "../limits.yaml", exits=4)
    assert "Write --gpu-limits=../limits.yaml" in output
    project.run("pytest", "--gpu-limits=../limits.yaml", exits=1)


@pytest.mark.parametrize("chosen", ["test_a", "test_b"])
def test_a_shared_fixtures_rows_have_one_name(project, chosen):
    project.suite("""
        @pytest.fixture(scope="module")
        def model(): kernelgate.measure(gpu.launch, name="load")

        def test_a(model): pass
        def test_b(model): pass
    """)
    assert "pass test_it.py::model/load" in project.run("pytest", "-k", chosen)


def test_a_plugin_that_lets_a_test_pass_does_not_erase_its_broken_limit(project):
    project.suite("def test_a(): gpu.launch(); gpu.wait()")
    hook = """
        @pytest.hookimpl(tryfirst=True)
        def pytest_runtest_logreport(report): report.outcome = "passed"
    """
    project.suite(hook, "conftest.py")
    assert "1 passed" in project.run("pytest", "--gpu-limit=sync_count == 0", exits=1)


def test_a_worker_without_the_plugin_raises_for_a_broken_limit(project):
    project.suite("def test_a(): kernelgate.measure(gpu.launch, limits='gpu_time < 1us')")
    assert "CheckFailed" in project.run("pytest", "-p", "no:kernelgate", "-n1", exits=1)


def test_a_limit_that_breaks_after_a_workers_last_test_fails_the_run(project):
    project.suite("def test_a(): pass")
    hook = """
        def pytest_sessionfinish(session):
            if hasattr(session.config, "workerinput"):
                kernelgate.measure(gpu.launch, limits="gpu_time < 1us")
    """
    project.suite(hook, "conftest.py")
    assert "limit < 1 us" in project.run("pytest", "-n1", exits=1)


def test_a_test_that_only_calls_do_bench_is_told_that_it_is_not_gated(project):
    project.suite("""
        def test_bench(): kernelgate.do_bench(gpu.launch)
        def test_tuned(): kernelgate.do_bench(gpu.launch); gpu.launch()
    """)
    output = project.run("pytest", "--gpu-limit=sync_count == 0")
    assert "test_bench: The calls of do_bench count in no row" in output
    assert "test_tuned: The calls" not in output
