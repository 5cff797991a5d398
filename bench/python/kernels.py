"""The Triton kernels of the Python yardstick."""

from collections.abc import Callable
from typing import Any

import torch
import triton
import triton.language as tl

Body = Callable[[], object]
jit: Callable[[Callable[..., None]], Any] = triton.jit


@jit
def _idle(out: tl.tensor) -> None:
    if tl.program_id(0) < 0:
        tl.store(out, 0.0)


@jit
def matmul(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    size: tl.constexpr,
    rows: tl.constexpr,
    columns: tl.constexpr,
    depth: tl.constexpr,
) -> None:
    row = tl.program_id(0) * rows + tl.arange(0, rows)[:, None]
    column = tl.program_id(1) * columns + tl.arange(0, columns)[None, :]
    step = tl.arange(0, depth)
    total = tl.zeros((rows, columns), tl.float32)
    for start in range(0, size, depth):
        left = tl.load(a + row * size + start + step[None, :])
        right = tl.load(b + (start + step[:, None]) * size + column)
        total = tl.dot(left, right, total)
    tl.store(c + row * size + column, total.to(tl.float16))


def idle_programs() -> Body:
    """The worst case for any tracer."""
    out = torch.zeros(1, device="cuda")
    return lambda: _idle[(1 << 18,)](out, num_warps=32)


def matmul_configs() -> list[Any]:
    tiles = [(64, 128), (128, 64), (128, 128), (128, 256), (256, 128)]
    return [
        triton.Config({"rows": m, "columns": n, "depth": k}, num_warps=8, num_stages=stages)
        for m, n in tiles
        for k, most_stages in ((32, 7), (64, 4), (128, 2))
        for stages in range(2, most_stages + 1)
    ]


def multiplying(kernel: Any, size: int, **config: int) -> Body:
    a, b, c = torch.randn(3, size, size, device="cuda", dtype=torch.float16)
    launch = kernel[lambda meta: (size // meta["rows"], size // meta["columns"])]
    return lambda: launch(a, b, c, size, **config)
