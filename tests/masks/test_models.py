import errno
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import filelock
import huggingface_hub
import pytest
from huggingface_hub import constants

from sam3d.errors import Cancelled, Sam3dError
from sam3d.masks import hardware
from sam3d.masks.models import choose_model, remember_rate
from sam3d.masks.weights import fetch_weights
from sam3d.progress import silent

PAYLOAD = bytes(range(256)) * 12


@pytest.fixture(autouse=True)
def empty_caches(monkeypatch, tmp_path):
    monkeypatch.setenv("SAM3D_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))


@pytest.fixture
def hub(monkeypatch):
    """A local server in the hub's place, which has PAYLOAD under every name."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", '"payload"')
            self.send_header("Content-Length", str(len(PAYLOAD)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(PAYLOAD)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 1024)
        yield
        server.shutdown()


@pytest.mark.parametrize(
    ("device", "bfloat16", "gigabytes", "expected"),
    [
        ("cpu", True, 16, ("vit_h", "bfloat16")),
        ("cpu", True, 4, ("vit_b", "bfloat16")),
        ("cpu", False, 64, ("vit_b", "float32")),
        ("cuda:1", False, 8, ("vit_h", "float16")),
        ("mps", False, 16, ("vit_h", "float16")),
    ],
)
def test_the_default_follows_the_hardware(monkeypatch, device, bfloat16, gigabytes, expected):
    monkeypatch.setattr(hardware, "best_device", lambda: device)
    monkeypatch.setattr(hardware, "has_bfloat16", lambda: bfloat16)
    monkeypatch.setattr(hardware, "memory_bytes", lambda device: gigabytes << 30)
    model = choose_model()
    assert (model.name, model.precision, model.device) == (*expected, device)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("vit_x",), "vit_x.*Use vit_b, vit_l, vit_h"),
        ((None, "gpu"), "no device 'gpu'"),
        ((None, None, "int8"), "no precision 'int8'"),
    ],
)
def test_a_bad_choice_names_the_good_ones(arguments, message):
    with pytest.raises(Sam3dError, match=message):
        choose_model(*arguments)


def test_a_measured_rate_replaces_the_guess():
    model = choose_model("ViT-B")
    remember_rate(model, 123.5)
    assert choose_model("vit_b").seconds_per_frame == 123.5
    assert choose_model("vit_b") == model
    assert choose_model("vit_h").seconds_per_frame != 123.5


def test_a_file_of_weights_is_known_by_its_content(tmp_path):
    first, second = tmp_path / "a.pth", tmp_path / "b.pth"
    first.write_bytes(b"one")
    second.write_bytes(b"one")
    assert choose_model(str(first)).key == choose_model(str(second)).key
    second.write_bytes(b"other")
    assert choose_model(str(first)).key != choose_model(str(second)).key


def test_a_download_states_its_size_first_counts_bytes_and_happens_once(hub):
    assert choose_model("vit_b").download_bytes == 374_979_480
    reports = []
    assert fetch_weights("vit_b", lambda *report: reports.append(report)).read_bytes() == PAYLOAD
    fetch_weights("vit_b", lambda *report: reports.append(report))
    assert reports[0] == ("Downloading SAM ViT-B (0.4 GB)", 0, 374_979_480)
    assert [done for _, done, _ in reports] == [0, 1024, 2048, 3072]
    assert choose_model("vit_b").download_bytes == 0


def test_a_cancelled_download_leaves_no_weights(hub):
    def cancel(task, done, total):
        if done:
            raise Cancelled

    with pytest.raises(Cancelled):
        fetch_weights("vit_b", cancel)
    assert choose_model("vit_b").download_bytes > 0
    assert fetch_weights("vit_b", silent).read_bytes() == PAYLOAD


def test_with_no_network_the_message_names_a_place_that_works(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    place = tmp_path / "cache" / "weights" / "vit_h.safetensors"
    with pytest.raises(Sam3dError, match=r"ViT-H \(2.6 GB\).*cannot be reached") as raised:
        fetch_weights("vit_h", silent)
    assert str(place) in str(raised.value)
    place.parent.mkdir(parents=True)
    place.touch()
    assert fetch_weights("vit_h", silent) == place


def test_a_full_disk_is_not_blamed_on_the_network(monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fail)
    with pytest.raises(Sam3dError, match=r"No space left.*HF_HOME"):
        fetch_weights("vit_b", silent)


def test_partial_downloads_are_removed_unless_one_is_under_way(hub, tmp_path):
    repository = "models--facebook--sam-vit-base"
    blobs = tmp_path / "hub" / repository / "blobs"
    blobs.mkdir(parents=True)
    for name in ("killed.1a2b.incomplete", "running.3c4d.incomplete"):
        (blobs / name).write_bytes(PAYLOAD)
    with filelock.FileLock(tmp_path / "hub/.locks" / repository / "running.lock"):
        fetch_weights("vit_b", silent)
    assert [path.name for path in blobs.glob("*.incomplete")] == ["running.3c4d.incomplete"]


def test_other_sizes_get_their_own_key_and_sams_own_keep_the_old_one():
    assert choose_model("vit_h", input_size=512, prompts=1024).key == "vit_h"
    assert choose_model("vit_h", prompts=64).key == "vit_h-1024px-64"
    assert choose_model("SAM2.1-large", input_size=512).key == "sam2.1_large-512px-1024"
    with pytest.raises(Sam3dError, match=r"input_size cannot be 500.*multiple of 32"):
        choose_model("sam2.1_large", input_size=500)


def test_without_bfloat16_only_sam2_runs_in_int8(monkeypatch, tmp_path):
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
    monkeypatch.setattr(hardware, "has_int8", lambda: True)
    assert choose_model("sam2.1_large", "cpu").precision == "int8"
    assert choose_model("vit_h", "cpu").precision == "float32"
    assert choose_model("sam2.1_large", "mps").precision == "float16"
    (file := tmp_path / "weights.pt").write_bytes(b"small, but of any kind")
    assert choose_model(str(file), "cpu").precision == "float32"
    assert choose_model(str(file), "cpu", input_size=512).precision == "int8"
