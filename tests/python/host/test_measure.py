import datetime
import itertools
import json
import threading

import pytest
import simulated as gpu

import kernelgate

US = 1e-6


@pytest.fixture(autouse=True)
def as_in_a_script(monkeypatch):
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)


def test_reports_one_call():
    result = kernelgate.measure(lambda: (gpu.launch("a", 10), gpu.launch("b", 30)))
    assert result["gpu_time"] == pytest.approx(40 * US)
    assert result["kernel_time[b]"] == pytest.approx(30 * US)
    assert result.metrics["kernel_count"] == 2
    assert [one.name for one in result.activities] == ["a", "b"]
    assert result.verdict == "pass"


def test_a_time_has_an_interval():
    result = kernelgate.measure(gpu.launch)
    host = result.read("host_time")
    assert host.low < host.value == result["host_time"] <= host.high
    assert result.read("kernel_count") == (1, 1, 1)


def test_do_bench_warns_where_the_host_is_the_bound():
    with pytest.warns(UserWarning, match="The host is the bound"):
        kernelgate.do_bench(lambda: [gpu.launch("tiny", 1) for _ in range(100)])


def test_a_broken_limit_is_the_verdict_and_false():
    result = kernelgate.measure(gpu.launch, limits="gpu_time < 5us")
    assert result.verdict == "fail"
    assert not result
    assert not result.verdict
    with pytest.raises(kernelgate.CheckFailed, match="limit < 5 us"):
        result.check()


def test_check_takes_further_limits():
    result = kernelgate.measure(gpu.launch)
    assert result.check("kernel_count == 1") is result
    for limit in ("kernel_count == 2", "no_such_metric < 1", "speedup > 1"):
        with pytest.raises((kernelgate.CheckFailed, kernelgate.Error)):
            result.check(limit)


def test_a_misspelt_limit_never_passes():
    result = kernelgate.measure(gpu.launch, limits=["gpu_tme < 1s"])
    assert result.verdict == "invalid"
    assert "gpu_time" in result.problems[0]


def test_an_absent_metric_raises_its_reason():
    result = kernelgate.measure(gpu.launch)
    assert "flops_per_second" not in result
    with pytest.raises(kernelgate.Error, match=r"(?i)flops"):
        result["flops_per_second"]


def test_takes_every_option():
    gpu.plant_conflicts(b"tiled")
    result = kernelgate.measure(
        lambda: gpu.launch("tiled", 100),
        reset=lambda: gpu.launch("reset", 500),
        verify=lambda: True,
        versus=("library", lambda: gpu.launch("theirs", 50)),
        flops=1e6,
        bytes=2e6,
        explain=True,
        counters="instructions",
        hot_cache=True,
        warm_up=datetime.timedelta(milliseconds=1),
        max_time=1,
        precision=1,
        samples=20,
        name="mine",
    )
    assert result.name == "mine"
    assert result["kernel_count"] == 1
    assert result["speedup"] == pytest.approx(0.5)
    assert result["flops_per_second"] == pytest.approx(1e10)
    assert result["bytes_per_second"] == pytest.approx(2e10)
    assert result["instructions"] > 0
    for part in ("20 samples", "hot", "library", "bank conflicts"):
        assert part in str(result)


@pytest.mark.parametrize(
    ("answer", "verdict"), [(True, "pass"), (None, "pass"), (False, "fail"), (0, "fail")]
)
def test_verify_decides_the_row(answer, verdict):
    assert kernelgate.measure(gpu.launch, verify=lambda: answer).verdict == verdict


class OutOfResources(Exception):
    pass


@pytest.mark.parametrize("role", ["body", "reset", "verify", "versus"])
@pytest.mark.parametrize("kind", [OutOfResources, KeyboardInterrupt, SystemExit])
def test_exceptions_keep_their_type(role, kind):
    calls = itertools.count()

    def raises_later():
        gpu.launch()
        if next(calls) == 2:
            raise kind("mine")

    given = {"body": gpu.launch, role: raises_later}
    with pytest.raises(kind, match="mine"):
        kernelgate.measure(given.pop("body"), **given)
    assert not gpu.holds_cupti()
    assert kernelgate.measure(gpu.launch)


async def never_runs():
    return False


WRONG_FOR_TRACE = [
    ("limits", {"sync_count": 0}),
    ("limits", [1]),
    ("limits", None),
    ("name", 3),
    ("time", 3),
    ("flops", "1e9"),
    ("bytes", [4]),
    ("explain", "no"),
]
WRONG_FOR_MEASURE = [
    ("body", 3),
    ("reset", 3),
    ("verify", never_runs),
    ("verify", [True]),
    ("versus", {"a": print}),
    ("versus", {"a": print, "b": print}),
    ("versus", [print, print]),
    ("versus", (print, "a")),
    ("versus", ("a", 3)),
    ("counters", True),
    ("hot_cache", "cold"),
    ("warm_up", "1s"),
    ("max_time", "1s"),
    ("precision", "1%"),
    ("samples", 2.5),
    ("samples", True),
]
WRONG_FOR_DO_BENCH = [
    ("fn", 3),
    ("warmup", "25"),
    ("rep", "100"),
    ("grad_to_none", 3),
    ("quantiles", 0.5),
    ("quantiles", ["median"]),
    ("return_mode", None),
    ("precision", None),
]


@pytest.mark.parametrize(
    ("function", "right", "wrongs"),
    [
        (kernelgate.trace, {}, WRONG_FOR_TRACE),
        (kernelgate.measure, {"body": pytest.fail}, WRONG_FOR_TRACE + WRONG_FOR_MEASURE),
        (kernelgate.do_bench, {"fn": pytest.fail}, WRONG_FOR_DO_BENCH),
    ],
)
def test_a_wrong_type_is_named_before_anything_runs(function, right, wrongs):
    for keyword, value in wrongs:
        with pytest.raises(TypeError, match=rf"^(The |Each of )?{keyword}\b.* must "):
            function(**right | {keyword: value})


def test_prints_and_converts():
    result = kernelgate.measure(lambda: gpu.launch("<script>"), name="a<b")
    assert "10 us" in str(result)
    assert "<script>" not in result._repr_html_()
    assert "a&lt;b" in result._repr_html_()
    assert json.loads(json.dumps(result.to_dict()))["name"] == "a<b"


def test_holds_cupti_only_while_it_measures():
    with kernelgate.trace():
        gpu.launch()
        assert gpu.holds_cupti()
    assert not gpu.holds_cupti()


def test_a_second_thread_is_refused():
    errors = []

    def other():
        with pytest.raises(kernelgate.Error, match="one thread") as caught:
            kernelgate.measure(lambda: None)
        errors.append(caught)

    with kernelgate.trace():
        thread = threading.Thread(target=other)
        thread.start()
        thread.join()
    assert errors


def test_trace_has_values_after_its_block():
    with kernelgate.trace(limits=["sync_count == 0"]) as work:
        gpu.launch()
        with pytest.raises(kernelgate.Error, match="has run to its end"):
            work["kernel_count"]
    assert work["kernel_count"] == 1


def test_trace_names_the_line_that_waits():
    def forward():
        gpu.launch()
        gpu.read_back()

    with pytest.raises(AssertionError) as caught, kernelgate.trace(limits="sync_count == 0"):
        forward()
    line = forward.__code__.co_firstlineno + 2
    assert f"test_measure.py:{line})" in str(caught.value)
    assert "forward (" in str(caught.value)


def test_traces_nest_and_count_a_measurement_once():
    with kernelgate.trace() as outer:
        with kernelgate.trace() as inner:
            gpu.launch()
        gpu.launch()
    assert (inner["kernel_count"], outer["kernel_count"]) == (1, 2)


def test_an_exception_in_a_trace_is_not_replaced():
    with pytest.raises(ZeroDivisionError), kernelgate.trace(limits="kernel_count == 5"):
        gpu.launch(us=1 / 0)
    assert not gpu.holds_cupti()


def test_do_bench_answers_as_tritons_does():
    lengths = itertools.cycle([10, 11, 12])

    def body():
        gpu.launch(us=next(lengths))

    median, low, high = kernelgate.do_bench(body, quantiles=(0.5, 0.2, 0.8))
    assert (median, low, high) == pytest.approx((0.011, 0.010, 0.012))
    assert kernelgate.do_bench(body, quantiles=[0.5]) == pytest.approx(0.011)
    assert kernelgate.do_bench(body, return_mode="max") == pytest.approx(0.012)
    assert min(kernelgate.do_bench(body, return_mode="all")) == pytest.approx(0.010)
    assert kernelgate.do_bench(gpu.launch, warmup=1, rep=10) == pytest.approx(0.010)


def test_do_bench_gives_zero_for_no_work():
    assert kernelgate.do_bench(lambda: None, quantiles=(0.5, 0.2, 0.8)) == [0, 0, 0]
    assert kernelgate.do_bench(lambda: None, return_mode="all") == [0]
    for mode in ("mean", "median", "min", "max"):
        assert kernelgate.do_bench(lambda: None, return_mode=mode) == 0


def test_do_bench_does_not_take_lost_records_for_no_work():
    with pytest.raises(kernelgate.Error):
        kernelgate.do_bench(gpu.drop_record)


def test_do_bench_does_not_take_rare_work_for_no_work():
    calls = itertools.count()
    with pytest.raises(kernelgate.Error, match="Most calls"):
        kernelgate.do_bench(lambda: next(calls) % 4 or gpu.launch())


def test_measure_refuses_a_body_without_work():
    assert kernelgate.measure(lambda: None).verdict == "invalid"


def test_verify_sees_the_very_first_call():
    calls = []
    result = kernelgate.measure(lambda: calls.append(gpu.launch()), verify=lambda: len(calls) > 1)
    assert "after the first call" in result.problems[0]


@pytest.mark.parametrize("answer", [[False], iter([False]), "wrong", float("nan"), bool])
def test_verify_must_not_return_what_is_always_true(answer):
    with pytest.raises(TypeError, match="Return a bool"):
        kernelgate.measure(gpu.launch, verify=lambda: answer)
