"""A linear layer whose product runs in 8-bit integers, on x86 CPUs.

Each token is quantised over its own range, so no calibration is needed. Weights take 7 bits:
without VNNI, the processor adds pairs of products in 16 bits, where 8 would overflow.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from sam3d.common.arrays import Array
from sam3d.masks.inference.fused import fast_kernel, gelu

_F32 = np.float32
_LARGEST_WEIGHT = 63


class Int8Linear:
    """Stands in for an `nn.Linear`, and with `activate` for the GELU after it. Gives float32."""

    def __init__(self, linear: Any, activate: bool = False) -> None:
        weight = linear.weight
        self._steps = weight.abs().amax(1).clamp_(min=1e-12) / _LARGEST_WEIGHT
        levels = (weight / self._steps[:, None]).round_()
        self._packed = torch.ops.onednn.qlinear_prepack(levels.to(torch.int8), None)
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        self._sums = (levels.sum(1) * self._steps).numpy()
        self._bias = linear.bias.numpy().copy()
        self._activate = activate

    def __call__(self, x: Tensor) -> Tensor:
        tokens = x.float().contiguous().view(-1, x.shape[-1])
        levels = torch.empty_like(tokens, dtype=torch.uint8)
        lows, steps = _quantise(tokens.numpy(), levels.numpy())
        weights = self._packed, self._steps, self._zeros
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, *weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        _restore(product.numpy(), lows, steps, self._sums, self._bias, self._activate)
        return product.view(*x.shape[:-1], -1)


@fast_kernel
def _ordered(bits: np.int32) -> np.int32:
    """A float's bits as an integer that sorts like it, or back. Only their range vectorises."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@fast_kernel
def _quantise(x: Array, levels: Array) -> tuple[Array, Array]:
    """Fill `levels` so that a row of `x` is about its low plus its step times its levels."""
    lows, steps = np.empty(len(x), _F32), np.empty(len(x), _F32)
    bits = x.view(np.int32)
    for i in range(len(x)):
        row, target = x[i], levels[i]
        least = most = _ordered(bits[i, 0])
        for c in range(len(row)):
            least, most = min(least, _ordered(bits[i, c])), max(most, _ordered(bits[i, c]))
        low, high = np.int32(_ordered(least)).view(_F32), np.int32(_ordered(most)).view(_F32)
        lows[i], steps[i] = low, max(high - low, _F32(1e-12)) / _F32(255)
        scale = _F32(1) / steps[i]
        for c in range(len(row)):
            target[c] = np.int32((row[c] - low) * scale + _F32(0.5))
    return lows, steps


@fast_kernel
def _restore(x: Array, lows: Array, steps: Array, sums: Array, bias: Array, activate: bool) -> None:
    for i in range(len(x)):
        row, low, step = x[i], lows[i], steps[i]
        if activate:
            for c in range(len(row)):
                row[c] = gelu(row[c] * step + low * sums[c] + bias[c])
        else:
            for c in range(len(row)):
                row[c] = row[c] * step + low * sums[c] + bias[c]
