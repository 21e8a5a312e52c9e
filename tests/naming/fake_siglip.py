"""A stand-in for SigLIP 2 that knows three colours. Any other text is noise of its own."""

import zlib

import numpy as np

from sam3d.naming import model, weights

COLORS = ("red", "green", "blue")
encoded = []
"""The size of each batch of pictures that was encoded in this process."""


def encode_texts(files, texts, progress):
    seeds = (zlib.crc32(text.encode(errors="replace")) for text in texts)
    features = np.array([np.random.default_rng(seed).normal(0, 0.01, 768) for seed in seeds])
    features[:, :3] = [[color in text.lower().split() for color in COLORS] for text in texts]
    return features


def encode_pictures(files, device, pictures, progress):
    encoded.append(len(pictures))
    features = np.full((len(pictures), 768), 0.01)
    features[:, :3] = pictures[:, 100:124, 100:124].mean(axis=(1, 2)) / 255
    return features


def install(patch):
    encoded.clear()
    patch.setattr(model, "_CACHE", "fake-features")
    patch.setattr(model, "_encode_texts", encode_texts)
    patch.setattr(model, "_encode_pictures", encode_pictures)
    patch.setattr(model, "fetch_files", lambda progress, tell: ("weights", "tokenizer"))
    patch.setattr(weights, "is_downloaded", lambda: True)
