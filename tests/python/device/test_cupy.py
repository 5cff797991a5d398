from concurrent.futures import ThreadPoolExecutor

import pytest

import kernelgate

cupy = pytest.importorskip("cupy")

SPIN = r"""
extern "C" __global__ void spin(unsigned long long length) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)); while (now - start < length);
}"""


def test_a_kernel_of_known_length_on_any_stream():
    spin = cupy.RawKernel(SPIN, "spin")
    for stream in (cupy.cuda.Stream.null, cupy.cuda.Stream(non_blocking=True)):
        with stream:
            result = kernelgate.measure(lambda: spin((1,), (1,), (cupy.uint64(50_000),)))
        assert 50e-6 < result["gpu_time"] < 51.5e-6
        assert result["kernel_count[spin]"] == 1


def test_a_read_names_its_line():
    x = cupy.ones(1000)
    with kernelgate.trace() as work:
        float(x.sum())
    assert work["sync_count"] >= 1
    with pytest.raises(kernelgate.CheckFailed, match=r"test_cupy\.py:\d+"):
        work.check("sync_count == 0")


def test_its_pool_counts_on_any_thread_and_gets_its_allocator_back():
    x = cupy.ones(1 << 20, dtype="float32")
    allocator = cupy.cuda.get_allocator()
    with ThreadPoolExecutor(1) as helper:
        for body in (lambda: (x + 1).size, lambda: helper.submit(lambda: (x + 1).size).result()):
            result = kernelgate.measure(body)
            assert (result["peak_bytes"], result["leaked_bytes"]) == (x.nbytes, 0)
    assert cupy.cuda.get_allocator() == allocator
