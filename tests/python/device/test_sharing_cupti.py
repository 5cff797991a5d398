"""torch.profiler changes its process for good, so each test has a process of its own."""

import os
import subprocess
import sys

import pytest

pytest.importorskip("torch")

HEAD = """
import kernelgate, torch
x = torch.ones(1 << 24, device="cuda")

def profile():
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as it:
        x.mul_(1)
        torch.cuda.synchronize()
    assert any("elementwise" in event.name for event in it.events()), "an empty profile"

def measure():
    return kernelgate.measure(lambda: x.mul_(1)).check("kernel_count == 1")["gpu_time"]
"""


def run(script, **variables):
    inherited = {name: text for name, text in os.environ.items() if name != "TEARDOWN_CUPTI"}
    inherited["KERNELGATE_ALLOW_IDLE_PROCESSES"] = "1"  # pytest holds the GPU.
    return subprocess.run(
        [sys.executable, "-c", HEAD + script],
        env=inherited | variables,
        capture_output=True,
        text=True,
        timeout=100,
    )


def test_the_profiler_works_after_a_measurement_and_then_the_remedy_is_named():
    ended = run("measure(); profile(); profile(); print('profiled'); measure()")
    assert "profiled" in ended.stdout, ended.stderr
    assert "TEARDOWN_CUPTI=1" in ended.stderr


def test_with_the_remedy_they_take_turns():
    turns = (
        "first = measure()\nfor _ in range(3): profile(); assert abs(measure() / first - 1) < .03"
    )
    ended = run(turns, TEARDOWN_CUPTI="1")
    assert ended.returncode == 0, ended.stderr


@pytest.mark.parametrize(
    "around", ["with kernelgate.trace(): profile()", "kernelgate.measure(late)"]
)
def test_a_first_profile_within_a_measurement_is_refused_and_later_ones_work(around):
    ended = run(f"""
calls = []
def late():  # CUPTI is free during the first call.
    calls.append(x.mul_(1))
    if len(calls) == 2:
        profile()
try:
    {around}
except kernelgate.Error as error:
    print(error)
measure(); profile(); profile()
""")
    assert "torch.profiler cannot start" in ended.stdout, ended.stderr
    assert ended.returncode == 0, ended.stderr
