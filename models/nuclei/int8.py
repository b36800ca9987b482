"""The compact network in 8-bit integers, on ONNX Runtime: the fast path on a CPU, which needs no torch."""

import os

import cv2
import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it reports to its maker unless this is set before it starts

import onnxruntime

MEAN_COLOUR = (124, 116, 104)
"""ImageNet's, which is what the first convolution's zero padding stands for."""
GAINS = np.array([1, 6, 6], np.float32)
"""The three maps share one 8-bit scale, which the distances would barely use as they are."""


def packed(rgb: np.ndarray) -> np.ndarray:
    """A batch with each 2 x 2 block as twelve channels, padded. Integer kernels are several times slower on three."""
    padded = np.stack([cv2.copyMakeBorder(one, 4, 2, 4, 2, cv2.BORDER_CONSTANT, value=MEAN_COLOUR) for one in rgb])
    n, height, width, _ = padded.shape
    pairs = padded.reshape(n, height // 2, 2, width * 3).view("V6")  # whole pairs of pixels move at once
    return np.ascontiguousarray(pairs.transpose(0, 1, 3, 2)).view(np.uint8)


class Int8Network:
    """It runs on the calling thread, and any number of threads may share it."""

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        options.enable_mem_pattern = False  # it would keep a plan, and its memory, for each size of tile
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def __call__(self, rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `CompactNet`, for a batch of 8-bit pixels, (N, H, W, 3)."""
        blocks, types = self._session.run(None, {"packed": packed(rgb)})
        n, _, height, width = blocks.shape
        maps = np.empty((n, 3, 2 * height, 2 * width), np.float32)
        for row, column in np.ndindex(2, 2):
            np.multiply(blocks[:, 2 * row + column :: 4], 1 / GAINS[:, None, None], out=maps[..., row::2, column::2])
        return maps, types
