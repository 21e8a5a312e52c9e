"""What this machine offers SAM, found without importing torch, which takes seconds."""

import ctypes
import functools
import importlib.util
import platform
import runpy
import sys
from pathlib import Path

import llvmlite.binding  # type: ignore[import-untyped]
import psutil


def has_bfloat16() -> bool:
    """Whether the processor multiplies bfloat16 in hardware. Without that it is the slower type."""
    features = llvmlite.binding.get_host_cpu_features()
    return bool(features.get("avx512bf16") or features.get("amx-bf16"))


def memory_bytes(device: str) -> int:
    """All the memory of a device; 0 for a GPU that the driver does not list."""
    kind, _, index = device.partition(":")
    if kind == "cuda":
        return dict(enumerate(_cuda_memories())).get(int(index or 0), 0)
    return int(psutil.virtual_memory().total)


def best_device() -> str:
    if memory_bytes("cuda") >= 3 << 30:
        return "cuda"
    return "mps" if sys.platform == "darwin" and platform.machine() == "arm64" else "cpu"


@functools.cache
def _cuda_memories() -> tuple[int, ...]:
    """The memory of each NVIDIA GPU, if torch was built for a CUDA that the driver can run."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return ()
    torch = importlib.util.find_spec("torch")
    if torch is None or torch.origin is None:
        return ()
    built_for = runpy.run_path(str(Path(torch.origin).with_name("version.py"))).get("cuda")
    if not built_for or driver.cuInit(0):
        return ()
    version, count, device = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    driver.cuDriverGetVersion(ctypes.byref(version))
    if version.value // 1000 < int(built_for.partition(".")[0]):
        return ()
    driver.cuDeviceGetCount(ctypes.byref(count))
    memories = []
    for index in range(count.value):
        size = ctypes.c_size_t()
        driver.cuDeviceGet(ctypes.byref(device), index)
        driver.cuDeviceTotalMem_v2(ctypes.byref(size), device)
        memories.append(size.value)
    return tuple(memories)
