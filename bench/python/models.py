"""The model steps of the Python yardstick, in eager PyTorch."""

from typing import Any

import torch
from kernels import Body


def training_step() -> Body:
    """Forward and backward through two transformer layers."""
    layer = torch.nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 2).cuda().bfloat16()
    tokens = torch.randn(8, 512, 1024, device="cuda", dtype=torch.bfloat16)

    def step() -> None:
        model.zero_grad()
        model(tokens).sum().backward()

    return step


def decode_step() -> Body:
    """One token through a decoder of 16 layers, with 1,024 tokens in its cache."""
    width, heads, layers = 1024, 16, 16

    def random(*shape: int) -> Any:
        return torch.randn(*shape, device="cuda", dtype=torch.bfloat16) / 32

    def norm(x: Any) -> Any:
        wide = x.float()
        return (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype)

    attention = random(layers, 2, width, width)
    mlp = random(layers, 3, width, 4 * width)
    cache = random(layers, 2, 1, heads, 1024, width // heads)
    token = random(1, width)

    def step() -> None:
        x = token
        for (query, out), (gate, up, down), (keys, values) in zip(
            attention, mlp, cache, strict=True
        ):
            asked = (norm(x) @ query).view(1, heads, 1, -1)
            found = torch.nn.functional.scaled_dot_product_attention(asked, keys, values)
            x = x + found.reshape(1, width) @ out
            y = norm(x)
            x = x + (torch.nn.functional.silu(y @ gate) * (y @ up)) @ down.T

    return step
