import json

import pytest
import simulated as gpu

import kernelgate


@pytest.fixture(autouse=True)
def as_in_a_script(monkeypatch):
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)


def measure(name, us, **keywords):
    return kernelgate.measure(lambda: gpu.launch(us=us), name=name, **keywords)


def test_a_sweep_is_ranked_at_each_size():
    report = kernelgate.report(
        measure(name, n * cost, params={"n": n, "dtype": "fp16"}, bytes=n * 1e6)
        for n in (10, 40)
        for name, cost in (("slow", 3), ("quick", 1))
    )
    assert [(one["name"], one["n"], round(one["time_vs_best"], 2)) for one in report.records] == [
        ("slow", 10, 3),
        ("quick", 10, 1),
        ("slow", 40, 3),
        ("quick", 40, 1),
    ]
    assert report.records[1]["bytes_per_second"] == pytest.approx(1e12)
    assert "1 TB/s" in report.text
    ranking = report.text.partition("Ranking by gpu_time")[2].splitlines()
    assert ranking[1].split() == ["n:10/dtype:fp16", "n:40/dtype:fp16"]
    assert ranking[2].split() == ["quick", "10", "us", "*", "40", "us", "*"]
    assert '"sizes":["n:10/dtype:fp16","n:40/dtype:fp16"]' in report.html


def test_one_variant_and_results_without_parameters_are_ranked_too():
    alone = kernelgate.report(measure("only", n, params={"n": n}) for n in (10, 20))
    assert '"sizes":["n:10","n:20"]' in alone.html
    assert [one["time_vs_best"] for one in alone.records] == [None, None]
    assert "us *" not in alone.text
    plain = kernelgate.report([measure("a", 10), measure("b", 20), measure("b", 40)])
    assert [round(one["time_vs_best"], 2) for one in plain.records] == [1, 2, 4]
    assert [one["name"] for one in plain.records] == ["a", "b", "b#2"]


def test_parameters_match_in_any_order_and_what_has_no_rival_is_named():
    report = kernelgate.report(
        [
            measure("a", 10, params={"m": 1, "n": 2}),
            measure("b", 20, params={"n": 2, "m": 1}, own_counters={"error": 0.25}),
            measure("c", 20, params={"n": 2}),
        ]
    )
    assert [one["ranked_by"] for one in report.records] == ["gpu_time", "gpu_time", None]
    assert "Not ranked: c/n:2" in report.text
    assert "error 0.25" in report.text
    with pytest.raises(kernelgate.Error, match="its own 'name'"):
        kernelgate.report([measure("a", 10, params={"name": "x"})])


def test_a_counter_that_changes_meanwhile_passes_no_limit():
    counters = {"error": 0}
    with (
        pytest.raises(kernelgate.Error, match="own_counters changed"),
        kernelgate.trace(own_counters=counters, limits="error < 1"),
    ):
        counters["error"] = 9
    with pytest.raises(kernelgate.Error, match="own_counters changed"):
        measure("a", 10, own_counters=counters, verify=lambda: counters.update(error=10))


def test_cases_of_a_test_that_differ_in_more_than_params_are_ranked_apart(project):
    project.suite("""
        import pytest
        @pytest.mark.parametrize("us", [10, 30])
        def test_it(us):
            for cost in (1, 2):
                body = lambda: gpu.launch(us=us * cost)
                kernelgate.measure(body, name=f"v{cost}", params={"n": 1})
        """)
    assert "test_it[30]/v2 60 us 2x" in project.run("pytest")


@pytest.mark.parametrize(
    "flaw", [{"verify": lambda: False}, {"own_counters": {"error": 1}, "limits": "error < 0.1"}]
)
def test_a_wrong_result_wins_nothing(flaw):
    wrong = measure("wrong", 1, params={"n": 1}, **flaw)
    report = kernelgate.report([wrong, measure("right", 10, params={"n": 1})])
    assert [(one["verdict"], one["time_vs_best"]) for one in report.records] == [
        ("fail", None),
        ("pass", 1),
    ]
    assert not wrong


def test_a_report_does_not_stand_for_asking_the_verdict(project):
    project.write(
        "sweep.py",
        "import kernelgate, simulated as gpu\n"
        "kernelgate.report([kernelgate.measure(gpu.launch, limits='gpu_time < 1us')])",
    )
    assert "never asked" in project.run("python", "sweep.py", exits=1)


def test_names_stay_text_in_a_notebook():
    page = kernelgate.report([measure('"></iframe><b>', 10)])._repr_html_()
    assert page.count("<") == 2


@pytest.mark.parametrize("results", [[1], {"a": 1}, None])
def test_only_results_are_reported(results):
    with pytest.raises(TypeError, match="results must be"):
        kernelgate.report(results)


@pytest.mark.parametrize("params", [{"f": object()}, {"f": measure}, {"s": {1}}, {1: 2}, [1]])
def test_a_parameter_must_read_the_same_in_every_process(params):
    with pytest.raises(TypeError, match="must be"):
        measure("a", 10, params=params)


def test_parameters_rank_the_rows_of_several_tests_and_are_stored(project):
    project.suite("""
        import pytest
        @pytest.mark.parametrize("n", [10, 20])
        @pytest.mark.parametrize("cost", [1, 2])
        def test_it(n, cost):
            kernelgate.measure(lambda: gpu.launch(us=n * cost), name=f"v{cost}", params={"n": n})
        """)
    project.run("pytest", "--gpu-out=out.json")
    rows = json.loads((project.folder / "out.json").read_text())["benchmarks"]
    assert rows[0]["kernelgate"]["params"] == [["n", "10"]]
    assert "v2 20 us 2x 40 us 2x" in project.run("kernelgate", "check", "out.json")


def test_own_counters_are_metrics():
    result = measure("a", 10, own_counters={"error": 0.5}, limits="error < 1")
    assert result["error"] == 0.5
    assert result.check("error > 0")
    assert not measure("a", 10, own_counters={"error": 2}, limits="error < 1")
    assert not measure("a", 10, own_counters={"error": float("nan")}, limits="error < 1")
    with pytest.raises(kernelgate.Error, match="another name"):
        measure("a", 10, own_counters={"gpu_time": 0})


def test_activities_have_their_times():
    first, second = kernelgate.measure(lambda: (gpu.launch(us=10), gpu.launch(us=30))).activities
    assert (first.start, first.duration) == (0, pytest.approx(10e-6))
    assert second.start >= first.duration
    assert second.duration == pytest.approx(30e-6)


def test_a_failed_check_gives_its_reason_first():
    with pytest.raises(kernelgate.CheckFailed, match=r"^gpu_time 10 us, limit < 5 us"):
        measure("a", 10, limits="gpu_time < 5us").check()
    with pytest.raises(kernelgate.CheckFailed, match=r"^kernel_count 1, limit == 2"):
        measure("a", 10).check("kernel_count == 2")
