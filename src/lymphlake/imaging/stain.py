"""Optical density, and stain normalisation as a look-up table."""

import cv2
import numpy as np

OPTICAL_DENSITY = -np.log((np.arange(256, dtype=np.float32) + 1) / 256)
"""Natural-log optical density of each 8-bit level."""

REFERENCE_DENSITY = np.array([1.15, 1.6, 0.85], np.float32)
"""Where normalisation puts the 99th percentile of tissue in red, green and blue: a well-stained nucleus."""

GAIN_RANGE = (0.2, 3.0)
"""Beyond these gains there is no stain to restore, only noise to amplify."""

SAMPLE_PIXELS = 200_000


def from_density(density: np.ndarray) -> np.ndarray:
    return np.clip(np.rint(256 * np.exp(-density) - 1), 0, 255).astype(np.uint8)


def stain_strength(rgb: np.ndarray) -> np.ndarray:
    """The 99th percentile of optical density over stained pixels, per channel."""
    pixels = rgb.reshape(-1, 3)
    density = OPTICAL_DENSITY[pixels[:: (len(pixels) // SAMPLE_PIXELS) | 1]]
    mean = density.mean(axis=1)
    # A relative cut, so that the same pixels count as stained however dark the scan is.
    stained = density[mean > max(0.05, 0.15 * float(np.quantile(mean, 0.995)))]
    return np.quantile(stained, 0.99, axis=0) if len(stained) else REFERENCE_DENSITY


def normalise(rgb: np.ndarray, strength: np.ndarray | None = None) -> np.ndarray:
    """Scales each channel's optical density to the reference.

    Measure `strength` on a whole slide or region: a tile of stroma has no nuclei to measure it on.
    """
    strength = stain_strength(rgb) if strength is None else strength
    gain = np.clip(REFERENCE_DENSITY / np.maximum(strength, 1e-3), *GAIN_RANGE)
    return cv2.LUT(rgb, from_density(OPTICAL_DENSITY[:, None, None] * gain))
