"""The installed plugin under pytest's common options and versions, and beside other plugins."""

import json
import signal
import time

import pytest

PYTEST = ["python", "-m", "pytest"]
OUT = "--gpu-out=out.json"
LIMIT = "--gpu-limit=sync_count == 0"
NO_XDIST = ["-p", "no:xdist", "-p", "no:xdist.looponfail"]

SUITE = '''
    def documented():
        """
        >>> gpu.launch()
        """

    def test_lean(): kernelgate.measure(gpu.launch)
    def test_waits(): gpu.launch(); gpu.wait()
'''
PLAIN = "import sys\ndef test_a(): assert 'kernelgate' not in sys.modules"


def assert_no_passing_result(project):
    out = project.folder / "out.json"
    assert not out.exists() or json.loads(out.read_text())["kernelgate"]["verdict"] == "invalid"


def verdicts(project):
    return {name: row["kernelgate"]["verdict"] for name, row in project.rows().items()}


@pytest.mark.parametrize("flags", [[], [OUT, LIMIT]], ids=["idle", "asked"])
@pytest.mark.parametrize(
    ("option", "shown"),
    [
        ("--help", "--gpu-max-time"),
        ("--version", "pytest"),
        ("-VV", "kernelgate-"),
        ("--markers", "gpu_untraced"),
        ("--co", "test_waits"),
        ("--fixtures", "tmp_path"),
        ("--fixtures-per-test", "no tests ran"),
        ("--setup-only", "test_waits"),
        ("--setup-plan", "test_waits"),
        ("--cache-show", "cache is empty"),
    ],
)
def test_an_option_that_runs_no_test_writes_no_passing_result(project, option, shown, flags):
    project.suite(SUITE)
    assert shown in project.run(*PYTEST, option, *flags)
    assert_no_passing_result(project)


@pytest.mark.parametrize(
    "options",
    [
        "-x --lf --strict-markers --strict-config -W error --junitxml=junit.xml --durations=3",
        "-p no:cacheprovider --import-mode=importlib --doctest-modules -vv -rA --setup-show",
        "-p no:terminal",
        "-q -s --ff --tb=native --assert=plain -p no:xdist",
    ],
)
def test_limits_hold_under_common_options(project, options):
    project.suite(SUITE)
    project.run(*PYTEST, *options.split(), OUT, LIMIT, exits=1)
    assert verdicts(project)["test_it.py::test_lean"] == "pass"
    assert verdicts(project)["test_it.py::test_waits"] == "fail"
    project.run(*PYTEST, *options.split(), OUT)
    project.run("kernelgate", "check", "out.json")


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_limits_hold_beside_common_plugins(project, workers):
    project.install("plugins")
    project.suite("""
        @pytest.mark.asyncio
        async def test_async(): gpu.launch()
        def test_mocked(mocker): mocker.patch("time.sleep"); kernelgate.measure(gpu.launch)
        def test_benchmark(benchmark): benchmark.pedantic(gpu.launch, rounds=3)
        def test_waits(): gpu.launch(); gpu.wait()
    """)
    options = [workers, "--cov=.", "--timeout=100", "--reruns=1", "--randomly-seed=1", OUT]
    assert "--gpu-out" in project.run(*PYTEST, "--help")
    assert "1 failed, 3 passed" in project.run(*PYTEST, *options, LIMIT, exits=1)
    assert "4 passed" in project.run(*PYTEST, *options)
    assert [row["kernel_count"] for row in project.rows().values()] == [1] * 5


def test_the_oldest_pytest_gates(project):
    project.install("oldest_pytest")
    project.suite(SUITE)
    assert "--gpu-out" in project.run(*PYTEST, "--help")
    output = project.run(*PYTEST, OUT, LIMIT, exits=1)
    assert "pytest-7.0.0" in output
    assert "1 failed, 1 passed" in output


def test_an_older_pytest_runs_tests_but_refuses_to_measure(project):
    project.install("too_old_pytest")
    project.write("test_plain.py", PLAIN)
    project.suite(SUITE)
    old = [*PYTEST, *NO_XDIST]
    refusal = "kernelgate needs pytest 7 or later, and this is 6.2.5"
    assert "--gpu-out" in project.run(*old, "--help")
    assert "1 passed" in project.run(*old, "test_plain.py", PYTEST_PLUGINS="")
    assert refusal in project.run(*old, "test_plain.py", LIMIT, exits=4)
    assert refusal in project.run(*old, "test_plain.py", KERNELGATE_OUT="out.json", exits=4)
    assert refusal in project.run(*old, "test_it.py", exits=1)


def test_a_run_that_pytest_refuses_leaves_no_earlier_result(project):
    project.suite(SUITE)
    project.write("bad.yaml", "rules: [")
    project.run(*PYTEST, OUT)
    out = project.folder / "out.json"
    earlier = out.read_text()
    for words, variables in [
        ([OUT, "--gpu-limits=bad.yaml"], {}),
        ([OUT, "--gpu-report=report.md"], {}),
        ([OUT, "no_such_test.py"], {}),
        (["-n", "many", "--gpu_out", "out.json"], {}),
        (["--gpu-cache", "-o", f"addopts={OUT}"], {}),
        (["--gpu-cache"], {"PYTEST_ADDOPTS": OUT}),
        (["--gpu-cache"], {"KERNELGATE_OUT": "out.json"}),
    ]:
        out.write_text(earlier)
        project.run(*PYTEST, *words, exits=4, **variables)
        assert_no_passing_result(project)


def test_a_refused_run_removes_only_a_result_file(project):
    project.suite(SUITE)
    project.run(*PYTEST, "--gpu-out", "test_it.py", "--gpu-cache", exits=4)
    assert (project.folder / "test_it.py").exists()


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
@pytest.mark.parametrize(
    "trouble",
    [
        "import no_such_module",
        "@pytest.fixture\ndef it(): yield; 1 / 0\ndef test_a(it): gpu.launch()",
    ],
    ids=["collection", "teardown"],
)
def test_a_failure_outside_the_rows_does_not_write_a_passing_result(project, workers, trouble):
    project.suite(SUITE)
    project.suite(trouble, "test_trouble.py")
    project.run(*PYTEST, OUT, workers, "--continue-on-collection-errors", exits=1)
    assert "exit code 1" in project.run("kernelgate", "check", "out.json", exits=2)


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_a_failed_test_is_a_failure_and_no_more(project, workers):
    project.suite("def test_a(): assert False")
    assert "no row failed" not in project.run(*PYTEST, OUT, workers, exits=1)
    project.run("kernelgate", "check", "out.json", exits=1)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_passing_result(project, how):
    project.suite(SUITE)
    project.run(*PYTEST, OUT)
    project.suite("def test_a(): os.mkdir('begun'); time.sleep(100)", "test_long.py")
    with project.start(*PYTEST, OUT) as process:
        while process.poll() is None and not (project.folder / "begun").exists():
            time.sleep(0.01)
        process.send_signal(how)
        process.communicate()
    assert_no_passing_result(project)
