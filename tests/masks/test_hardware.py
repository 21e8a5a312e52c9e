"""Finding GPUs, with mocks of NVML and of torch.cuda."""

import json
from types import SimpleNamespace

import pynvml
import pytest
import torch

from sam3d.masks import gpu_probe, hardware
from sam3d.masks.inference.encoder import _attend
from sam3d.masks.models import choose_model


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Two working cards, until a test changes something."""
    state = SimpleNamespace(driver=13000, built_for="13.0", gigabytes=8, error="", probes=0)

    def ones(*_, device):
        if state.error:
            raise RuntimeError(f"CUDA error: {state.error}\nMore text")
        return torch.zeros(1)

    def run_probe():
        state.probes += 1
        return json.dumps(gpu_probe.probe())

    def properties(index):
        return SimpleNamespace(name=f"Card {index}", total_memory=state.gigabytes << 30)

    for owner, name, value in [
        (pynvml, "nvmlInit", lambda: None),
        (pynvml, "nvmlShutdown", lambda: None),
        (pynvml, "nvmlDeviceGetCount", lambda: 2),
        (pynvml, "nvmlDeviceGetHandleByIndex", int),
        (pynvml, "nvmlDeviceGetName", "Card {}".format),
        (pynvml, "nvmlSystemGetDriverVersion", lambda: "555.1"),
        (pynvml, "nvmlSystemGetCudaDriverVersion", lambda: state.driver),
        (torch, "ones", ones),
        (torch.backends.mps, "is_built", lambda: False),
        (torch.cuda, "device_count", lambda: 2),
        (torch.cuda, "get_device_properties", properties),
        (torch.cuda, "get_device_capability", lambda index: (6, 1)),
        (hardware.platform, "machine", lambda: "x86_64"),
        (hardware, "_torch_build", lambda: ("2.9", state.built_for)),
        (hardware, "_run_probe", run_probe),
        (hardware, "survey", hardware.survey.__wrapped__),
    ]:
        monkeypatch.setattr(owner, name, value)
    monkeypatch.setenv("SAM3D_CACHE", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return state


def test_a_working_card_is_used_and_torch_is_asked_once_per_driver(machine):
    model = choose_model()
    assert (model.name, model.device, model.device_note) == ("vit_h", "cuda", "")
    assert hardware.memory_bytes("cuda:1") == hardware.memory_bytes("cuda:0") == 8 << 30
    assert machine.probes == 1
    machine.driver = 14000
    assert choose_model().device == "cuda" and machine.probes == 2


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"built_for": None}, "for CPUs only"),
        ({"driver": 12040}, "CUDA 13.0, and driver 555.1 runs CUDA 12"),
        ({"error": "no kernel image is available"}, "compute capability, 6.1"),
        ({"error": "out of memory"}, "out of memory"),
        ({"gigabytes": 2}, "under 3 GB"),
    ],
)
def test_an_unusable_card_gives_way_to_the_cpu_with_the_reason(machine, change, reason):
    vars(machine).update(change)
    model = choose_model()
    assert model.device == "cpu" and model.precision != "float16"
    assert "Card 0 is not used" in model.device_note and reason in model.device_note
    assert choose_model(device="cpu").device_note == ""


def test_a_busy_card_is_tried_again(machine):
    machine.error = "busy or unavailable"
    assert choose_model().device == "cpu"
    machine.error = ""
    assert choose_model().device == "cuda"


@pytest.mark.parametrize(
    ("code", "is_told"),
    [
        (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, False),
        (pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH, True),
    ],
)
def test_a_broken_driver_is_reported_and_an_absent_one_is_not(machine, monkeypatch, code, is_told):
    def fail():
        raise pynvml.NVMLError(code)

    monkeypatch.setattr(pynvml, "nvmlInit", fail)
    model = choose_model()
    assert (model.device, bool(model.device_note), machine.probes) == ("cpu", is_told, 0)


def test_the_real_probe_gives_gpus_or_a_reason():
    answer = json.loads(hardware._run_probe())
    assert bool(answer["gpus"]) != bool(answer["problem"])


def test_attention_off_the_cpu_writes_no_product_into_a_slice(monkeypatch):
    q, k, v = torch.randn(3, 2, 600, 8)
    expected = torch.nn.functional.scaled_dot_product_attention(q, k, v, scale=1)
    monkeypatch.setattr(torch.Tensor, "is_cpu", False, raising=False)
    monkeypatch.delattr(torch, "mm")
    assert torch.allclose(_attend(q, k, v), expected, atol=1e-4)
