import pytest

import kernelgate

torch = pytest.importorskip("torch")
triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")


@triton.jit
def fill(out, size, block: tl.constexpr):
    places = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(out + places, 1.0, mask=places < size)


def test_the_autotuner_finds_the_quick_configuration():
    configs = [triton.Config({"block": block}) for block in (16, 1024, 32)]
    tuned = triton.autotune(configs, key=["size"], do_bench=kernelgate.do_bench)(fill)
    out = torch.zeros(1 << 24, device="cuda")

    def body():
        tuned[lambda meta: (out.numel() // meta["block"],)](out, out.numel())

    result = kernelgate.measure(body, verify=lambda: out.all())
    assert tuned.best_config.kwargs == {"block": 1024}
    assert result["kernel_count[fill]"] == 1


def test_the_autotuner_takes_an_empty_tensor():
    configs = [triton.Config({"block": block}) for block in (16, 32)]
    tuned = triton.autotune(configs, key=["size"], do_bench=kernelgate.do_bench)(fill)
    out = torch.zeros(0, device="cuda")
    tuned[lambda meta: (triton.cdiv(out.numel(), meta["block"]),)](out, out.numel())
    assert list(tuned.configs_timings.values()) == [[0, 0, 0], [0, 0, 0]]


@triton.jit
def add_transposed(x, y, out, side: tl.constexpr):
    row = tl.program_id(0)
    columns = tl.arange(0, side)
    along = tl.load(x + row * side + columns)
    down = tl.load(y + columns * side + row)
    tl.store(out + row * side + columns, along + down)


def test_an_explanation_names_the_slow_load_and_the_launch_and_speaks_triton():
    x, y, out = (torch.ones(4096, 4096, device="cuda") for _ in range(3))
    result = kernelgate.measure(lambda: add_transposed[(4096,)](x, y, out, 4096), explain=True)
    row = result.to_dict()["kernelgate"]
    finding = row["explanation"][0]["findings"][0]
    lines = {line["at"]: line["text"].strip() for line in row["explanation"][0]["lines"]}
    assert lines[finding["at"]] == "down = tl.load(y + columns * side + row)"
    assert "2D block" in finding["advice"]
    assert "test_triton.py" in row["breakdown"][0]["launched_from"]
