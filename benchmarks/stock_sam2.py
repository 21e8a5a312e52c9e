"""SAM 2.1 as `transformers` runs it: what our masks are checked against."""

from pathlib import Path

import numpy as np
import torch
from transformers import Sam2Config, Sam2ImageProcessor, Sam2Model

from sam3d.common.arrays import Array, Colors
from sam3d.masks.candidates import Candidates


class StockSam2:
    """The stock model in float32, from a folder with its weights and `config.json`."""

    def __init__(self, folder: Path, input_size: int) -> None:
        config = Sam2Config.from_pretrained(folder)
        config.prompt_encoder_config.image_size = self._size = input_size
        config.vision_config.backbone_feature_sizes = [[input_size // n] * 2 for n in (4, 8, 16)]
        self._model = Sam2Model.from_pretrained(folder, config=config, use_kernels=False).eval()
        self._processor = Sam2ImageProcessor(size={"height": input_size, "width": input_size})

    @torch.inference_mode()
    def __call__(self, image: Colors, points: Array) -> tuple[Array, Array]:
        """The N×H×W masks, none empty, for points of the unit square, and their predicted IoUs."""
        pixels = self._processor(np.array(image), return_tensors="pt")["pixel_values"]
        features, masks, scores = self._model.get_image_embeddings(pixels), [], []
        for batch in torch.tensor(points * self._size).float().split(16):
            out = self._model(input_points=batch[None, :, None], image_embeddings=features)
            masks += self._processor.post_process_masks(out.pred_masks, [image.shape[:2]])
            scores.append(out.iou_scores.flatten())
        every = torch.cat(masks).flatten(0, 1).numpy()
        kept = every.any((1, 2))
        return every[kept], torch.cat(scores).numpy()[kept]


def best_ious(stock_masks: Array, ours: Candidates) -> Array:
    """Each stock mask's best IoU with one of ours."""
    a = stock_masks.reshape(len(stock_masks), -1).astype(np.float32)
    b = np.array([ours.mask(i).ravel() for i in range(len(ours))], np.float32)
    common = a @ b.T
    return (common / (a.sum(1)[:, None] + b.sum(1) - common)).max(1)
