"""Random training crops, and their targets."""

import cv2
import numba
import numpy as np

from lymphlake.imaging.stain import OPTICAL_DENSITY, REFERENCE_DENSITY
from lymphlake.models.nuclei.labelled import LabelledImage


def random_crop(image: LabelledImage, side: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Pixels and instance ids. What falls outside the image is glass, as it is at the edge of a slide."""
    centre = np.array([rng.uniform(min(0.3 * side, n / 2), max(n - 0.3 * side, n / 2)) for n in image.rgb.shape[1::-1]])
    resample = rng.random() < 0.75
    angle = rng.uniform(0, 2 * np.pi) if resample else rng.integers(4) * np.pi / 2
    linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * [rng.choice([-1, 1]), 1]
    if resample:
        linear = linear @ (np.eye(2) + rng.normal(0, 0.06, (2, 2))) * np.exp(rng.triangular(-0.6, 0, 0.5))
    matrix = np.column_stack([linear, np.rint(centre - linear @ [side / 2, side / 2])])
    inverse = cv2.WARP_INVERSE_MAP
    glass = (int(rng.integers(235, 256)),) * 3
    rgb = cv2.warpAffine(image.rgb, matrix, (side, side), flags=cv2.INTER_CUBIC | inverse, borderValue=glass)
    return rgb, cv2.warpAffine(image.instances, matrix, (side, side), flags=cv2.INTER_NEAREST | inverse)


def _overstained(density: np.ndarray, inside: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A thick, dark section once it is normalised: nuclei are featureless, and cytoplasm has their hue."""
    level = density / REFERENCE_DENSITY
    level += rng.uniform(0.2, 0.9) * (level.mean(axis=2, keepdims=True) - level)
    level *= 1 + rng.uniform(0, 0.9) * cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 1.5)[..., None]
    return np.tanh(rng.uniform(1.1, 2.2) * level) * REFERENCE_DENSITY * rng.uniform(0.9, 1.15)


def restain(rgb: np.ndarray, inside: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Another laboratory's stain and scanner: darkness, contrast, hue, focus, noise and compression."""
    strength = rng.choice([0.4, 1.0, 1.8], p=[0.35, 0.45, 0.2])
    curve = 1.2 * (OPTICAL_DENSITY / 1.2) ** np.exp(rng.normal(-0.03, 0.17) * strength)
    mixing = (np.eye(3) + rng.normal(0, 0.06 * strength, (3, 3))) * np.exp(rng.normal(0, 0.17 * strength))
    mixing += rng.uniform(-0.25, 0.35) * strength * (mixing.mean(axis=0) - mixing)
    offset = rng.normal(0, 0.025 * strength, 3) + rng.normal(0.01, 0.04) * strength
    density = cv2.LUT(rgb, curve.astype(np.float32))
    if rng.random() < 0.13:
        density = _overstained(density, inside, rng)
    out = 256 * cv2.exp(cv2.transform(density, -np.column_stack([mixing, offset]))) - 1
    focus = rng.random()
    if focus < 0.25:
        out = cv2.GaussianBlur(out, (0, 0), rng.uniform(0.5, 1.9))
    elif focus < 0.4:
        out += rng.uniform(0.3, 1.5) * (out - cv2.GaussianBlur(out, (0, 0), rng.uniform(0.8, 2.5)))
    if rng.random() < 0.15:
        out += rng.uniform(2, 8) * rng.standard_normal(out.shape, dtype=np.float32)
    out = np.clip(out + 0.5, 0, 255).astype(np.uint8)
    if rng.random() < 0.25:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 90))]
        out = cv2.imdecode(cv2.imencode(".jpg", out, quality)[1], cv2.IMREAD_COLOR)
    return out


@numba.njit(cache=True, nogil=True)
def distance_maps(instances: np.ndarray) -> np.ndarray:
    """HoVer-Net's targets, as (2, H, W): the offset from a nucleus's centre, scaled to -1 and 1 at its extremes."""
    n = max(instances.max(), 0) + 1
    area, total = np.zeros(n), np.zeros((n, 2))
    low, high = np.full((n, 2), np.inf), np.zeros((n, 2))
    rows, columns = np.nonzero(instances > 0)
    for y, x in zip(rows, columns):  # noqa: B905 (numba has no `strict`)
        i = instances[y, x]
        area[i] += 1
        for axis, at in enumerate((x, y)):
            total[i, axis] += at
            low[i, axis], high[i, axis] = min(low[i, axis], at), max(high[i, axis], at)
    maps = np.zeros((2, *instances.shape), np.float32)
    for y, x in zip(rows, columns):  # noqa: B905
        i = instances[y, x]
        for axis, at in enumerate((x, y)):
            centre = total[i, axis] / area[i]
            maps[axis, y, x] = (at - centre) / max(centre - low[i, axis] if at < centre else high[i, axis] - centre, 1)
    return maps
