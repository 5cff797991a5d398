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


@pytest.mark.parametrize("clears_first", [True, False])
def test_the_peak_of_a_training_step_is_pytorchs_own(clears_first):
    layers = (torch.nn.Linear(1024, 4096), torch.nn.GELU(), torch.nn.Linear(4096, 1024))
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.ones(2048, 1024, device="cuda")

    # cuBLAS takes memory outside the pool for each thread, which PyTorch does not count.
    model(batch).sum().backward()
    optimizer.zero_grad()

    def step():
        if clears_first:
            optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
        if not clears_first:
            optimizer.zero_grad()

    for _ in range(2):  # The first time, it also makes the optimizer's state.
        torch.cuda.reset_peak_memory_stats()
        start = torch.cuda.memory_allocated()
        result = kernelgate.measure(step)
        assert result["peak_bytes"] == torch.cuda.max_memory_allocated() - start
        assert result["leaked_bytes"] == 0


def test_a_peak_in_the_pool_is_named_and_leaves_the_users_statistics(x):
    torch.empty(1 << 30, dtype=torch.uint8, device="cuda")
    most = torch.cuda.max_memory_allocated()
    line = inspect.currentframe().f_lineno + 1
    result = kernelgate.measure(lambda: x + 1)
    assert result["peak_bytes"] == x.nbytes
    assert torch.cuda.max_memory_allocated() == most
    with pytest.raises(kernelgate.CheckFailed, match=f"1 x 64 MiB, from .*test_torch.py:{line}"):
        result.check("peak_bytes < 1MiB")


def test_the_workspace_of_cublas_is_set_up():
    a = torch.ones(512, 512, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()), kernelgate.trace() as result:
        a @ a
    assert result["peak_bytes"] - result["set_up_bytes"] == a.nbytes
    assert result["leaked_bytes"] == 0
