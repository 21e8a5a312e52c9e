"""What this machine offers SAM, found without importing torch, which takes seconds.

NVML says whether there is an NVIDIA card. Only PyTorch knows whether it can use a GPU, so a child
process asks it, once for each combination of card, driver and PyTorch.
"""

import functools
import hashlib
import importlib.util
import json
import os
import platform
import re
import runpy
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import llvmlite.binding  # type: ignore[import-untyped]
import psutil

from sam3d.common.storage import atomic_path, cache_folder
from sam3d.errors import Sam3dError

_LEAST_GPU_BYTES = 3 << 30
_PROBE_SECONDS = 120


class Gpu(NamedTuple):
    """A GPU that PyTorch can use. `memory_bytes` is 0 if it shares the machine's memory."""

    device: str
    name: str
    memory_bytes: int


@dataclass(frozen=True)
class GpuSurvey:
    """The usable GPUs, and a sentence on why one that is present is not used by default."""

    gpus: tuple[Gpu, ...] = ()
    problem: str = ""


class _Driver(NamedTuple):
    """NVIDIA's driver: its version, the newest CUDA that it runs, and its cards' names."""

    version: str
    cuda_major: int
    cards: list[str]


def has_bfloat16() -> bool:
    """Whether the processor multiplies bfloat16 in hardware. Without that it is the slower type."""
    limit = os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper()
    if re.fullmatch("SSE41|AVX|AVX2.*|AVX512_CORE(_VNNI)?", limit):
        return False
    features = llvmlite.binding.get_host_cpu_features()
    return bool(features.get("avx512bf16") or features.get("amx-bf16"))


def has_int8() -> bool:
    """Whether this is an x86 processor on which oneDNN multiplies int8 quickly."""
    return bool(llvmlite.binding.get_host_cpu_features().get("avx2"))


def cpu_float_type() -> str:
    return "bfloat16" if has_bfloat16() else "float32"


def memory_bytes(device: str) -> int:
    """All the memory of a device; 0 for an NVIDIA GPU that cannot be used."""
    if not device.startswith("cuda"):
        return int(psutil.virtual_memory().total)
    return {gpu.device: gpu.memory_bytes for gpu in survey().gpus}.get(device.removesuffix(":0"), 0)


def best_device() -> str:
    found = survey()
    return found.gpus[0].device if found.gpus and not found.problem else "cpu"


@functools.cache
def survey() -> GpuSurvey:
    if sys.platform == "darwin" and platform.machine() == "arm64":
        return _ask_torch("Apple GPU", platform.mac_ver())
    import pynvml

    try:
        driver = _nvidia_driver()
    except pynvml.NVMLError as error:
        if error.value in (
            pynvml.NVML_ERROR_LIBRARY_NOT_FOUND,
            pynvml.NVML_ERROR_DRIVER_NOT_LOADED,
        ):
            return GpuSurvey()
        return _unused("NVIDIA GPU", f"its driver reports: {error}. Check it with nvidia-smi.")
    if not driver.cards:
        return GpuSurvey()
    card, cuda = driver.cards[0], _torch_build()[1]
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible in ("", "-1"):
        return _unused(card, "CUDA_VISIBLE_DEVICES hides it.")
    if not cuda:
        return _unused(card, "this build of PyTorch is for CPUs only. Install one for CUDA.")
    if driver.cuda_major < int(cuda.partition(".")[0]):
        return _unused(
            card,
            f"PyTorch is built for CUDA {cuda}, and driver {driver.version} runs CUDA "
            f"{driver.cuda_major} at most. Update the driver, or install a build for that CUDA.",
        )
    return _ask_torch(card, (driver, visible))


def _unused(card: str, reason: str, gpus: tuple[Gpu, ...] = ()) -> GpuSurvey:
    return GpuSurvey(gpus, f"The {card} is not used: {reason}")


def _nvidia_driver() -> _Driver:
    import pynvml

    pynvml.nvmlInit()
    try:
        handles = map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount()))
        return _Driver(
            pynvml.nvmlSystemGetDriverVersion(),
            pynvml.nvmlSystemGetCudaDriverVersion() // 1000,
            [pynvml.nvmlDeviceGetName(handle) for handle in handles],
        )
    finally:
        pynvml.nvmlShutdown()


def _torch_build() -> tuple[str, str | None]:
    """PyTorch's version, and that of the CUDA it was built for."""
    torch = importlib.util.find_spec("torch")
    if torch is None or torch.origin is None:
        return "", None
    facts = runpy.run_path(str(Path(torch.origin).with_name("version.py")))
    return facts["__version__"], facts.get("cuda")


def _ask_torch(card: str, machine: object) -> GpuSurvey:
    """`machine` holds whatever else the answer depends on."""
    subject = f"gpus {_torch_build()} {machine}"
    try:
        answer = json.loads(recall_fact(subject, r"\{.*\}") or _run_probe())
    except (OSError, ValueError, subprocess.SubprocessError):
        return _unused(card, "PyTorch crashed or hung while trying it.")
    if answer["lasting"]:
        remember_fact(subject, json.dumps(answer))
    gpus = tuple(Gpu(*gpu) for gpu in answer["gpus"])
    if not gpus:
        return _unused(card, answer["problem"])
    if 0 < gpus[0].memory_bytes < _LEAST_GPU_BYTES:
        return _unused(gpus[0].name, "it has under 3 GB of memory.", gpus)
    return GpuSurvey(gpus)


def _run_probe() -> bytes:
    return subprocess.run(
        [sys.executable, "-P", Path(__file__).with_name("gpu_probe.py")],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
        timeout=_PROBE_SECONDS,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ).stdout


def recall_fact(subject: str, pattern: str) -> str | None:
    """A fact about this machine that is slow to find, if it is cached and matches `pattern`."""
    with suppress(OSError, ValueError):
        if re.fullmatch(pattern, text := _fact_path(subject).read_text("ascii")):
            return text
    return None


def remember_fact(subject: str, text: str) -> None:
    """Cache a fact. That only saves time, so a cache that cannot be written is no error."""
    with suppress(Sam3dError), atomic_path(_fact_path(subject)) as scratch:
        scratch.write_text(text, "ascii")


def _fact_path(subject: str) -> Path:
    return cache_folder() / "notes" / hashlib.sha256(ascii(subject).encode()).hexdigest()[:32]
