"""With a stand-in for PyTorch; tests/python/device has the real one."""

import pytest


@pytest.fixture(autouse=True)
def torch(project):
    project.write(
        "torch/autograd/profiler.py",
        "class profile:\n def _prepare_trace(self): return 'prepared'",
    )
    project.suite("""
        from torch.autograd.profiler import profile

        def start():
            gpu.launch()
            assert profile()._prepare_trace() == "prepared"

        def test_in_a_trace():
            with kernelgate.trace(): start()
        def test_in_a_measurement(): kernelgate.measure(start)
        def test_plain(): start()
        @pytest.mark.gpu_untraced
        def test_marked(): start()
    """)


@pytest.mark.parametrize(
    ("flags", "outcome"),
    [([], "2 failed, 2 passed"), (["--gpu-out=out.json"], "3 failed, 1 passed")],
)
def test_a_profile_is_refused_while_cupti_is_held(project, flags, outcome):
    output = project.run("pytest", *flags, exits=1)
    assert "torch.profiler cannot start" in output
    assert outcome in output


def test_a_profile_starts_where_tracing_is_off(project):
    assert "2 passed, 2 skipped" in project.run("pytest", "--gpu-trace=off")
