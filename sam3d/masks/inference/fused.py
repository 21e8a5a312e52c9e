"""The decoder's element-wise steps on bfloat16 CPU tensors, each chain in one pass over memory.

numba has no bfloat16, so the kernels take its bits, which are the top half of a float32's.
"""

from typing import Any, cast

import numba
import numpy as np
import torch
from torch import Tensor

from sam3d.common.arrays import Array
from sam3d.common.parallel import F

_F32 = np.float32
_ERF = tuple(
    np.array(
        [
            -1.27469372e-09,
            1.02770544e-07,
            -3.62659532e-06,
            7.45211953e-05,
            -0.0010045246,
            0.0094994076,
            -0.0658798228,
            0.398670709,
        ],
        _F32,
    )
)
"""A least-squares fit of (Φ(x) − ½) / x in powers of x², for |x| ≤ 4. GELU is off by under 2e-4."""


def add_and_normalise(update: Tensor, image: Tensor, norm: Any) -> Tensor:
    """`norm(update + image)`, written over `update`: B×N×256, where `image` may be N×256."""
    gain, shift = norm.weight.numpy(), norm.bias.numpy()
    for own, other in zip(_bits(update), _bits(image.expand_as(update)), strict=True):
        _add_and_normalise(own, other, gain, shift, _F32(norm.eps))
    return update


def upscale(
    image: Tensor,
    grow: list[Any],
    skips: tuple[Tensor, Tensor] | None,
    norm: Any,
    filters: Tensor,
    wanted: Tensor,
) -> Tensor:
    """N×4h×4w logits from a B×h×w×256 image. Prompt by prompt, which stays in the cache."""
    (first, first_bias), (second, second_bias) = grow
    _, rows, columns, _ = image.shape
    logits = np.empty((int(wanted.sum()), 4 * rows, 4 * columns), _F32)
    constants = first_bias.float().numpy(), norm.weight.numpy(), norm.bias.numpy(), _F32(norm.eps)
    last_bias, done = second_bias.float().numpy(), 0
    for patches, own_filters, flags in zip(image, filters.numpy(), wanted.numpy(), strict=True):
        if count := flags.sum():
            x = patches.flatten(0, 1) @ first.T
            x = (x.add_(skips[0]) if skips else x).view(-1, 64)
            _normalise_and_gelu(_bits(x), *constants)
            out = logits[done : done + count]
            x = second @ x.T
            _gelu_and_filter(
                _bits(x.add_(skips[1]) if skips else x), last_bias, own_filters, flags, out
            )
            done += count
    return torch.from_numpy(logits)


def fast_kernel(function: F) -> F:
    """Like `parallel.kernel`, but sums may be reordered, or they would not vectorise."""
    return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=True)(function))


def _bits(x: Tensor) -> Array:
    return x.view(torch.uint16).numpy()


@fast_kernel
def _widen(bits: np.uint16) -> np.float32:
    return np.uint32(np.uint32(bits) << np.uint32(16)).view(_F32)


@fast_kernel
def _narrow(value: np.float32) -> np.uint16:
    return np.uint16(np.uint32(_F32(value).view(np.uint32) + np.uint32(0x8000)) >> np.uint32(16))


@fast_kernel
def gelu(x: np.float32) -> np.float32:
    t = min(max(x, _F32(-4)), _F32(4))
    s = t * t
    a, b, c, d, e, f, g, h = _ERF
    series = ((((((a * s + b) * s + c) * s + d) * s + e) * s + f) * s + g) * s + h
    return _F32(x * (t * series + _F32(0.5)))


@fast_kernel
def _add_and_normalise(x: Array, other: Array, gain: Array, shift: Array, eps: np.float32) -> None:
    row = np.empty(256, _F32)
    for i in range(len(x)):
        total = squares = _F32(0)
        for c in range(256):
            row[c] = value = _widen(x[i, c]) + _widen(other[i, c])
            total += value
            squares += value * value
        mean = total / _F32(256)
        scale = _F32(1) / np.sqrt(max(squares / _F32(256) - mean * mean, _F32(0)) + eps)
        for c in range(256):
            x[i, c] = _narrow((row[c] - mean) * scale * gain[c] + shift[c])


@fast_kernel
def _normalise_and_gelu(x: Array, bias: Array, gain: Array, shift: Array, eps: np.float32) -> None:
    means, scales = np.empty(len(x), _F32), np.empty(len(x), _F32)
    for i in range(len(x)):
        total = squares = _F32(0)
        for c in range(64):
            value = _widen(x[i, c]) + bias[c]
            total += value
            squares += value * value
        means[i], scales[i] = total / _F32(64), squares / _F32(64)
    for i in range(len(x)):
        scales[i] = _F32(1) / np.sqrt(max(scales[i] - means[i] * means[i], _F32(0)) + eps)
    for i in range(len(x)):
        mean, scale = means[i], scales[i]
        for c in range(x.shape[1]):
            value = (_widen(x[i, c]) + bias[c] - mean) * scale * gain[c] + shift[c]
            x[i, c] = _narrow(gelu(value))


@fast_kernel
def _gelu_and_filter(x: Array, bias: Array, filters: Array, wanted: Array, out: Array) -> None:
    """`x` has a row for each sub-pixel and channel, and a column for each quarter of a patch."""
    sums = np.empty((3, x.shape[1]), _F32)
    first, second, third = sums[0], sums[1], sums[2]
    columns = out.shape[2] // 4
    for sub in range(4):
        sums[:] = 0
        for c in range(32):
            line, shift = x[32 * sub + c], bias[c]
            f, g, h = filters[0, c], filters[1, c], filters[2, c]
            for i in range(len(line)):
                value = gelu(_widen(line[i]) + shift)
                first[i] += f * value
                second[i] += g * value
                third[i] += h * value
        for place, mask in enumerate(np.flatnonzero(wanted)):
            for half_row in range(out.shape[1] // 2):
                target = out[place, 2 * half_row + sub // 2, sub % 2 :]
                source = sums[mask, half_row // 2 * columns * 4 + half_row % 2 * 2 :]
                for column in range(columns):
                    target[4 * column] = source[4 * column]
                    target[4 * column + 2] = source[4 * column + 1]
