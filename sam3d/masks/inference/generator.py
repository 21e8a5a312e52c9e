"""SAM's automatic mask generator up to its NMS: the same masks for far less work."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sam3d.common.arrays import Array, Colors
from sam3d.errors import Sam3dError
from sam3d.mask_sources import FULL_INPUT_SIZE
from sam3d.masks import hardware
from sam3d.masks.candidates import Candidates
from sam3d.masks.inference.decoder import Decoder
from sam3d.masks.inference.encoder import Encoder
from sam3d.masks.inference.hiera import HieraEncoder
from sam3d.masks.inference.logits_to_rle import RleMask, encode_masks
from sam3d.masks.inference.sam2_modules import Sam2
from sam3d.masks.prompts import prompt_points
from sam3d.masks.source import MaskModel
from sam3d.params import SamThresholds

_CPU_PATCHES = 4 * 64 * 64
"""A batch of prompts on a CPU has about this many patches in all, which stays in the cache."""
_MAX_BATCH = 128
_PROMPT_BYTES = 32 << 20
"""A generous bound on the device memory that one prompt of a batch needs, in float32."""


@contextmanager
def _memory_explained() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if "out of memory" not in str(error) and "can't allocate memory" not in str(error):
            raise
        raise Sam3dError(
            "SAM ran out of memory. Close other programs, or use --model vit_b or another "
            "--device. Finished frames are kept."
        ) from error


class Generator:
    """SAM's automatic mask generator, up to NMS. It modifies the network that it is given."""

    def __init__(self, sam: Any, model: MaskModel) -> None:
        self._device = torch.device(model.device)
        int8 = model.precision == "int8"
        self._dtype = getattr(torch, hardware.cpu_float_type() if int8 else model.precision)
        self._points = prompt_points(model.prompts)
        self._encoder: Encoder | HieraEncoder
        if isinstance(sam, Sam2):
            self._encoder = HieraEncoder(sam, self._device, self._dtype, model.input_size, int8)
            for layer in sam.mask_decoder.transformer.layers:
                layer.mlp.to(self._dtype)  # At a small input size it is a third of the decoder.
        elif model.input_size == FULL_INPUT_SIZE:
            self._encoder = Encoder(sam, self._dtype)
        else:
            raise Sam3dError(
                f"{model.name} holds one of SAM's ViT models, which take only one input size. "
                f"Use --input-size {FULL_INPUT_SIZE}, or a model of SAM 2.1."
            )
        with _memory_explained():
            self._sam = sam.to(self._device)

    @torch.inference_mode()
    @_memory_explained()
    def generate(
        self, image: Colors, thresholds: SamThresholds, poll: Callable[[], None] = lambda: None
    ) -> Candidates:
        """Every mask of an HWC RGB image that passes the two score thresholds.

        `poll` is called many times on the way, and may raise to stop the work.
        """
        height, width = image.shape[:2]
        embedding = self._encoder(image, poll)
        decoder = Decoder(self._sam, embedding, self._dtype)
        rows, columns = embedding.rows, embedding.columns

        @torch.inference_mode()
        def decode(prompts: Tensor) -> list[tuple[Array, Array]]:
            decoded = decoder(prompts)
            wanted = decoded.predicted_iou > thresholds.predicted_iou
            if not wanted.any():
                return []
            logits = decoder.logits(decoded, wanted)
            scores = decoded.predicted_iou[wanted]
            return list(zip(logits.float().cpu().numpy(), scores.cpu().numpy(), strict=True))

        def encode(masks: list[tuple[Array, Array]]) -> list[RleMask]:
            return encode_masks(masks, rows, columns, thresholds.stability)

        batches = torch.split(
            self._prompts(*embedding.extent), self._batch_size(len(embedding.patches))
        )
        encoded: list[RleMask] = []
        with single_threaded_workers() as workers:
            if self._device.type == "cpu":
                tasks = [workers.submit(lambda b: encode(decode(b)), batch) for batch in batches]
            else:
                tasks = []
                for batch in batches:
                    poll()
                    tasks += [workers.submit(encode, [mask]) for mask in decode(batch)]
            for task in tasks:
                poll()
                encoded += task.result()
        encoded.sort(key=lambda mask: -mask.predicted_iou)
        return Candidates(
            (height, width),
            np.array([mask.predicted_iou for mask in encoded], np.float32),
            np.array([mask.stability for mask in encoded], np.float32),
            np.array([mask.box_xyxy for mask in encoded], np.int32).reshape(-1, 4),
            [mask.packed for mask in encoded],
        )

    def _prompts(self, height: int, width: int) -> Tensor:
        grid = self._points * (width, height)
        points = torch.tensor(grid[:, None], dtype=torch.float32, device=self._device)
        foreground = torch.ones(len(points), 1, device=self._device)
        prompts: Tensor = self._sam.prompt_encoder((points, foreground), None, None)[0]
        return prompts

    def _batch_size(self, grid: int) -> int:
        if self._device.type == "cpu":
            return _CPU_PATCHES // grid**2
        if self._device.type == "cuda":
            free = torch.cuda.mem_get_info(self._device)[0]
            free += torch.cuda.memory_reserved(self._device)
            free -= torch.cuda.memory_allocated(self._device)
        else:
            free = torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
        return int(np.clip(free // 2 // _PROMPT_BYTES, 1, _MAX_BATCH))


def check_device(device: str) -> None:
    try:
        torch.ones(1, device=device).add_(1).item()
    except (AssertionError, RuntimeError) as error:
        reason = str(error).partition("\n")[0][:200]
        raise Sam3dError(
            f"PyTorch cannot use the device {device}: {reason}. "
            "Install a build of PyTorch for it, or use --device cpu."
        ) from error


@contextmanager
def single_threaded_workers() -> Iterator[ThreadPoolExecutor]:
    """A worker for each of this thread's cores, for operations too small to share out."""
    threads = torch.get_num_threads()
    workers = ThreadPoolExecutor(threads, initializer=_use_one_thread)
    try:
        yield workers
    finally:
        workers.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


def _use_one_thread() -> None:
    torch.get_num_threads()  # A thread's first use would reset its count to the process's.
    torch.set_num_threads(1)
