import inspect

import pytest

import kernelgate

torch = pytest.importorskip("torch")


@pytest.fixture
def x():
    return torch.ones(1 << 24, device="cuda")


def test_counts_and_times_an_operator_on_any_stream(x):
    plain = kernelgate.measure(lambda: x.mul_(1), bytes=2 * x.nbytes)
    with torch.cuda.stream(torch.cuda.Stream()):
        aside = kernelgate.measure(lambda: x.mul_(1))
    assert plain["kernel_count"] == aside["kernel_count"] == 1
    assert plain["sync_count"] == 0
    assert aside["gpu_time"] == pytest.approx(plain["gpu_time"], rel=0.03)


def test_counts_the_work_of_autograds_thread(x):
    x.requires_grad_()
    forward = kernelgate.measure(lambda: x.sin().sum())
    both = kernelgate.measure(lambda: torch.autograd.grad(x.sin().sum(), x))
    assert forward["kernel_count[*cos*]"] == 0
    assert both["kernel_count[*cos*]"] == 1


def test_a_range_holds_the_work_of_autograds_thread(x):
    x.requires_grad_()

    def step():
        with torch.cuda.nvtx.range("step"):
            torch.autograd.grad(x.sin().sum(), x)

    measured = kernelgate.measure(step)
    with kernelgate.trace() as traced:
        step()
    for result in (measured, traced):
        assert result["range_time[step]"] == pytest.approx(result["gpu_time"], rel=0.01)


def test_torch_compile_fuses_into_one_kernel(x):
    def chain(v):
        return (v + 1).relu() * 2

    compiled = torch.compile(chain)
    result = kernelgate.measure(lambda: compiled(x), versus=("eager", lambda: chain(x)))
    assert result["kernel_count"] == 1
    assert result["speedup"] > 2


def test_a_graph_counts_whole_each_time(x):
    y = torch.empty_like(x)

    def step():
        y.copy_(x)
        y.add_(1)
        torch.sum(y)

    eager = kernelgate.measure(step, hot_cache=True)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    for _ in range(3):
        graph.replay()
        replayed = kernelgate.measure(graph.replay, hot_cache=True)
        for count in ("kernel_count", "memcpy_count", "memset_count"):
            assert replayed[count] == eager[count]
        assert replayed["gpu_time"] == pytest.approx(eager["gpu_time"], rel=0.1)
    assert y[0].item() == 2


def test_verifies_and_explains(x):
    y = torch.empty_like(x)
    result = kernelgate.measure(
        lambda: torch.add(x, x, out=y),
        reset=y.zero_,
        verify=lambda: torch.testing.assert_close(y, 2 * x),
        explain=True,
    )
    assert result["kernel_count"] == 1
    assert result["memory_pct"] > 60


def test_do_bench_gives_zero_for_an_empty_tensor(x):
    assert kernelgate.do_bench(lambda: x[:0].mul_(1)) == 0


def test_torchs_exceptions_keep_their_type():
    with pytest.raises(torch.OutOfMemoryError):
        kernelgate.measure(lambda: torch.empty(1 << 45, device="cuda"))


class Layer(torch.nn.TransformerEncoderLayer):
    def forward(self, tokens, checks=False):
        if checks and tokens.isnan().any().item():
            raise ValueError
        return super().forward(tokens)


def test_a_hidden_item_fails_with_its_line():
    layer = Layer(512, 8, batch_first=True, device="cuda")
    tokens = torch.ones(8, 128, 512, device="cuda")
    layer(tokens, checks=True)
    with kernelgate.trace(limits="sync_count == 0"):
        layer(tokens)
    with kernelgate.trace() as work:
        layer(tokens, checks=True)
    with pytest.raises(AssertionError) as caught:
        work.check("sync_count == 0")
    line = inspect.getsourcelines(Layer.forward)[1] + 1
    assert f"test_torch.py:{line})" in str(caught.value)
    assert "forward (" in str(caught.value)
