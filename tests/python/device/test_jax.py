import os

import pytest

import kernelgate

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax = pytest.importorskip("jax")


def test_a_compiled_function():
    x = jax.numpy.ones(1 << 26)
    double = jax.jit(lambda v: v * 2 + 1)
    # JAX may launch after the call has returned, so the body waits for its result.
    result = kernelgate.measure(lambda: double(x).block_until_ready(), bytes=2 * x.nbytes)
    assert result["kernel_count"] == 1
    assert 50 < result["bandwidth_pct"] <= 100
    with pytest.raises(kernelgate.Error, match="JAX"):
        result["peak_bytes"]
