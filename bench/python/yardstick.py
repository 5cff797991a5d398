"""Prints the Python figures of docs/figures.md. Name sections to run only those.

It needs a GPU, PyTorch, Triton, ncu and build/yardstick, and exits with 1 if a target is missed.
"""

import functools
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import kernels
import models
import nsight
import torch
import triton
import triton.testing

import kernelgate

CPP_YARDSTICK = Path(__file__).parents[2] / "build" / "yardstick"


def report(is_met: bool, text: str) -> bool:
    print("met   " if is_met else "MISSED", text, flush=True)
    return is_met


def replayed(body: kernels.Body) -> float:
    """The seconds of one call within a graph, from events."""
    return float(triton.testing.do_bench_cudagraph(body, return_mode="median")) / 1e3


def bias() -> bool:
    body = kernels.idle_programs()
    truth = replayed(body)
    ours = kernelgate.measure(body, hot_cache=True)["gpu_time"]
    return report(
        abs(ours / truth - 1) <= 0.02,
        f"2^18 idle programs: {ours * 1e6:.1f} us; a graph replay: {truth * 1e6:.1f} us",
    )


def overhead() -> bool:
    # The wait for the GPU is part of host_time in any language.
    in_cpp = float(subprocess.check_output([CPP_YARDSTICK, "beyond-body"]))
    x = torch.ones(1024, device="cuda")
    length = 100e-6

    # Its kernel has ended before it returns, so whatever host_time has beyond its length is ours.
    def body() -> None:
        end = time.perf_counter() + length
        x.mul_(1)
        while time.perf_counter() < end:
            pass

    beyond = statistics.median(kernelgate.measure(body)["host_time"] - length for _ in range(9))
    return report(
        beyond - in_cpp <= 5e-6,
        f"Python adds {(beyond - in_cpp) * 1e6:.2f} us to host_time: {beyond * 1e6:.2f} us beyond "
        f"the body, where C++ has {in_cpp * 1e6:.2f} us",
    )


def speed() -> bool:
    def milliseconds(timer: Callable[..., object], body: kernels.Body, **settings: int) -> float:
        timer(body, **settings)
        waits = timeit.repeat(lambda: timer(body, **settings), number=1, repeat=7)
        return statistics.median(waits) * 1e3

    def is_quick(power: int) -> bool:
        x = torch.ones(1 << power, device="cuda")
        body = functools.partial(torch.add, x, x, out=torch.empty_like(x))
        ours = milliseconds(kernelgate.do_bench, body)
        theirs = milliseconds(triton.testing.do_bench, body, warmup=1, rep=5)
        measure = milliseconds(kernelgate.measure, body)
        return report(
            2 * ours <= theirs and measure <= 10,
            f"add2^{power}: do_bench {ours:.1f} ms, Triton's {theirs:.1f}; measure {measure:.1f}",
        )

    outcomes = [is_quick(power) for power in (10, 20, 22, 24)]
    return all(outcomes)


def explain() -> bool:
    def is_quick(make: Callable[[], kernels.Body]) -> bool:
        step = make()
        step()
        start = time.perf_counter()
        launches = kernelgate.measure(step, explain=True)["kernel_count"]
        wait = time.perf_counter() - start
        return report(wait <= 2, f"{make.__name__}, {launches:.0f} kernels: {wait:.1f} s")

    kernelgate.measure(kernels.idle_programs(), explain=True)  # Starts the profiler.
    outcomes = [is_quick(make) for make in (models.training_step, models.decode_step)]
    return all(outcomes)


def autotune() -> bool:
    size = 3072
    configs = kernels.matmul_configs()
    with ThreadPoolExecutor() as pool, triton.AsyncCompileMode(pool):
        for config in configs:
            kernels.matmul.warmup(*[torch.float16] * 3, size, grid=(1,), **config.all_kwargs())
    for config in configs:
        kernels.multiplying(kernels.matmul, size, **config.all_kwargs())()

    def tune(do_bench: Callable[..., Any]) -> tuple[float, Any]:
        tuned = triton.autotune(configs, key=[], do_bench=do_bench)(kernels.matmul)
        body = kernels.multiplying(tuned, size)
        time.sleep(1)  # The card cools.
        start = time.perf_counter()
        body()
        torch.cuda.synchronize()
        return time.perf_counter() - start, tuned.best_config

    our_wait, ours = tune(kernelgate.do_bench)
    their_wait, theirs = tune(triton.testing.do_bench)
    winners = [ours.all_kwargs(), theirs.all_kwargs()]
    bodies = [kernels.multiplying(kernels.matmul, size, **winner) for winner in winners]

    def in_turns(timer: Callable[[kernels.Body], float]) -> list[float]:
        turns = [[timer(body) / 1e3 for body in bodies] for _ in range(15)]
        return [statistics.median(side) for side in zip(*turns, strict=True)]

    # Each tuner's own timer favours its winner, so a third one judges.
    judged = nsight.cold_times(size, winners)
    print(f"  kernelgate chose {ours}\n  Triton chose {theirs}")
    for timer, (our_time, their_time) in {
        "Triton's do_bench": in_turns(lambda body: triton.testing.do_bench(body, 2, 10)),
        "a graph replay": in_turns(lambda body: triton.testing.do_bench_cudagraph(body, 3)),
    }.items():
        print(f"  by {timer}: {our_time * 1e6:.1f} us against {their_time * 1e6:.1f}")
    is_as_fast = report(
        ours is theirs or judged[0] <= judged[1],
        f"the winners by Nsight Compute: {judged[0] * 1e6:.1f} us against {judged[1] * 1e6:.1f}",
    )
    is_quick = report(
        10 * our_wait <= their_wait,
        f"tuning {len(configs)} configurations: {our_wait:.2f} s; by Triton: {their_wait:.2f} s",
    )
    return is_as_fast and is_quick


SUITE = """
import os, kernelgate, torch

def test_scale():
    x = torch.ones(int(float(os.environ["WORK"]) * 2**26), device="cuda")
    kernelgate.measure(lambda: x.mul_(1))

def test_softmax():
    x = torch.ones(4096, 4096, device="cuda")
    kernelgate.measure(lambda: x.softmax(1))
"""


def gate() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_suite.py").write_text(SUITE)

        def run(work: str, *flags: str) -> int:
            command = ["kernelgate", "run", "--baseline=base.json", *flags, "--", "pytest", "-q"]
            start = time.perf_counter()
            ended = subprocess.run(
                command, cwd=folder, env=os.environ | {"WORK": work}, capture_output=True, text=True
            )
            wait = time.perf_counter() - start
            print(f"  exit code {ended.returncode} after {wait:.1f} s", flush=True)
            if ended.returncode != 0 or "UNSURE" in ended.stdout:
                print(ended.stdout + ended.stderr)
            return ended.returncode

        run("1", "--update-baseline")
        passes = sum(run("1") == 0 for _ in range(10))
        is_caught = run("1.05", "--no-explain") == 1
    return report(
        passes == 10 and is_caught,
        f"pytest against its baseline: {passes} of 10 pass; 5% more work fails: {is_caught}",
    )


# The first two start processes that must have the GPU to themselves.
SECTIONS = {run.__name__: run for run in (gate, overhead, bias, speed, explain, autotune)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"There is no section {unknown.pop()}. Choose from {', '.join(SECTIONS)}.")
    met = [run() for name, run in SECTIONS.items() if name in (sys.argv[1:] or SECTIONS)]
    sys.exit(0 if all(met) else 1)
