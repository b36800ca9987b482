"""Synthetic, lymphoma-like tissue at 0.25 µm/px, with known nuclei: sheets of large cells among small lymphocytes."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from lymphlake.imaging import ihc
from lymphlake.imaging.stain import from_density

KINDS = ("neoplastic", "inflammatory", "connective")
HAEMATOXYLIN, EOSIN = np.array([0.72, 0.95, 0.48], np.float32), np.array([0.1, 0.85, 0.3], np.float32)
TURN = np.linspace(0, 2 * np.pi, 28, endpoint=False)
REACH = 44


@dataclass(frozen=True)
class Style:
    tumour_area_um2: float = 42
    tumour_aspect: float = 1.3
    shares: tuple[float, float, float] = (0.65, 0.3, 0.05)
    crowding: float = 1.0
    """Attempts to place a nucleus, for every 400 pixels."""
    chromatin: float = 1.0
    """Haematoxylin in the tumour's nuclei."""
    grain: float = 0.22
    cytoplasm: float = 0.15
    eosin: float = 0.35
    fibres: float = 0.3
    gaps: float = 0.1
    red_cells: float = 0.0
    blur: float = 1.0

    @classmethod
    def random(cls, rng: np.random.Generator) -> Style:
        chromatin = rng.uniform(0.6, 1.5)
        return cls(
            tumour_area_um2=rng.uniform(28, 65),
            tumour_aspect=rng.uniform(1.1, 1.6),
            shares=tuple(rng.dirichlet([4, 3, 0.6])),
            crowding=float(np.exp(rng.uniform(-1.8, 1.3))),
            chromatin=chromatin,
            grain=rng.uniform(0, 0.35),
            cytoplasm=chromatin * rng.uniform(0.03, 0.5),
            eosin=rng.uniform(0.05, 0.55),
            fibres=rng.uniform(0, 0.9),
            gaps=rng.uniform(0, 0.35),
            red_cells=float(rng.choice([0, 0, 0.05, 0.6])),
            blur=rng.uniform(0.6, 1.8),
        )


class Phantom(NamedTuple):
    rgb: np.ndarray
    instances: np.ndarray
    kinds: np.ndarray
    """For each id, an index into KINDS."""


def _noise(shape: tuple[int, int], scale: float, rng: np.random.Generator) -> np.ndarray:
    """Smooth, of about unit variance, with features `scale` pixels wide."""
    coarse = rng.standard_normal([int(n / scale) + 2 for n in shape], dtype=np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _outline(kind: int, style: Style, rng: np.random.Generator) -> np.ndarray:
    area_um2, aspect = ((style.tumour_area_um2, style.tumour_aspect), (17, 1.12), (20, 3.2))[kind]
    radius = np.sqrt(area_um2 * np.exp(rng.normal(0, 0.28 if kind == 0 else 0.16)) / np.pi) / 0.25
    stretch = np.sqrt(1 + (aspect - 1) * rng.uniform(0.4, 1.6))
    wobble = 1 + sum(rng.normal(0, 0.11 / n) * np.cos(n * TURN + rng.uniform(0, 7)) for n in (3, 4, 5))
    points = radius * wobble * (stretch * np.cos(TURN) + 1j * np.sin(TURN) / stretch) * np.exp(1j * rng.uniform(0, 7))
    return np.rint(16 * (np.column_stack([points.real, points.imag]) + REACH)).astype(np.int32)


def _place_nuclei(shape: tuple[int, int], style: Style, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    padded, kinds = np.zeros([n + 2 * REACH for n in shape], np.int32), [0]
    attempts = int(style.crowding * shape[0] * shape[1] / 400)
    for kind, (y, x) in zip(
        np.sort(rng.choice(3, attempts, p=style.shares)), rng.integers(shape, size=(attempts, 2)), strict=True
    ):
        if padded[y + REACH - 4 : y + REACH + 5, x + REACH - 4 : x + REACH + 5].any():
            continue
        window = padded[y : y + 2 * REACH, x : x + 2 * REACH]
        body = cv2.fillPoly(np.zeros(window.shape, np.uint8), [_outline(kind, style, rng)], 1, shift=4) > 0
        if np.count_nonzero(window[body]) <= 0.05 * np.count_nonzero(body):
            window[body & (window == 0)] = len(kinds)
            kinds.append(kind)
    return np.ascontiguousarray(padded[REACH:-REACH, REACH:-REACH]), np.array(kinds)


def _discs(shape: tuple[int, int], count: float, radii: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    canvas = np.zeros(shape, np.float32)
    for y, x in rng.integers(shape, size=(int(count), 2)):
        axes = rng.integers(*radii, size=2).tolist()
        cv2.ellipse(canvas, (int(x), int(y)), axes, rng.uniform(0, 180), 0, 360, rng.uniform(0.6, 1), cv2.FILLED)
    return canvas


def render(shape: tuple[int, int], style: Style, rng: np.random.Generator) -> Phantom:
    instances, kinds = _place_nuclei(shape, style, rng)
    inside, pixels = instances > 0, instances.size
    ids, square = instances.astype(np.float32), np.ones((3, 3), np.uint8)
    depth = cv2.distanceTransform((cv2.dilate(ids, square) == cv2.erode(ids, square)).astype(np.uint8), cv2.DIST_L2, 3)

    level = np.array([style.chromatin, max(1.25, style.chromatin), style.chromatin])[kinds] * rng.uniform(
        0.75, 1.2, len(kinds)
    )
    hollow = np.where(kinds == 0, rng.uniform(0, 2 * style.grain, len(kinds)), 0).astype(np.float32)
    chromatin = 1 + style.grain * (0.7 * _noise(shape, 2.5, rng) + 0.5 * _noise(shape, 6, rng))
    chromatin += hollow[instances] * (0.4 - np.minimum(depth / 3, 1) + 1.6 * _discs(shape, pixels / 500, (1, 4), rng))
    nuclei = level.astype(np.float32)[instances] * chromatin

    ridges = np.exp(-((_noise(shape, 30, rng) + 0.25 * _noise(shape, 6, rng)) ** 2) / 0.02) * (
        _noise(shape, 35, rng) > 0
    )
    texture = 1 + 0.2 * _noise(shape, 4, rng) + 0.18 * _noise(shape, 11, rng) + 0.15 * _noise(shape, 60, rng)
    texture += style.fibres * (ridges + _discs(shape, pixels / 900, (1, 3), rng))
    # Tissue shrinks in processing, which opens gaps, most of all around the nuclei.
    opening = _noise(shape, 14, rng) + 0.4 * _noise(shape, 4, rng) + 2.5 * style.gaps * np.exp(-depth / 4)
    texture *= np.clip(1.5 * (2.4 - 5 * style.gaps - opening), 0, 1)
    blood = _discs(shape, style.red_cells * pixels / 700, (6, 13), rng)
    haematoxylin = np.where(inside, nuclei, style.cytoplasm * texture * (blood == 0) + 0.15 * blood)
    eosin = np.where(inside, 0.3 * style.eosin, np.maximum(style.eosin * texture, 1.5 * blood))

    density = np.maximum(haematoxylin[..., None] * HAEMATOXYLIN + eosin[..., None] * EOSIN, 0) + 0.04
    density = cv2.GaussianBlur(density.astype(np.float32), (0, 0), style.blur)
    return Phantom(
        from_density(density + 0.012 * rng.standard_normal(density.shape, dtype=np.float32)), instances, kinds
    )


def render_ihc(
    instances: np.ndarray, share: float, compartment: str, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The same cells under a counterstain, with DAB in the nucleus or the ring of `share` of them; and which those
    are.
    """
    n, shape, inside = instances.max() + 1, instances.shape, instances > 0
    is_positive = np.r_[False, rng.permutation(n - 1) < round(share * (n - 1))]
    dab = np.float32(1.3) * rng.uniform(0.7, 1.3, n).astype(np.float32) * is_positive
    blue = np.r_[0.07, rng.uniform(0.55, 0.9, n - 1)].astype(np.float32)
    if compartment == "ring":
        distance, nearest = cv2.distanceTransformWithLabels(
            (~inside).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        brown = dab[np.r_[0, instances[inside]]].take(nearest) * (~inside & (distance <= 7))
    else:
        brown, blue = dab.take(instances), np.where(is_positive, 0.3 * blue, blue)
    grain = 1 + 0.12 * _noise(shape, 4, rng)
    dyes = cv2.GaussianBlur(cv2.merge([blue.take(instances) * grain + 0.04, brown * grain]), (0, 0), 1)
    density = cv2.transform(dyes, np.column_stack([ihc.HAEMATOXYLIN, ihc.DAB]))
    return cv2.convertScaleAbs(cv2.exp(-density), alpha=244), is_positive
