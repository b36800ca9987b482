"""Reading labelled sets: `images/`, `images.csv`, and `instances/` (with `nuclei.csv`) or `points.csv`."""

from collections.abc import Collection
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from lymphlake.errors import Refusal
from lymphlake.imaging.stain import normalise
from lymphlake.models.nuclei.labelled import MPP, UNKNOWN, LabelledImage, resized
from lymphlake.models.nuclei.weights import CELL_TYPES

CLASS_NAMES = {
    "neoplastic": ("tumor", "tumour", "dysplastic/malignant epithelial", "tumor/epithelial"),
    "inflammatory": ("lymphocyte", "immune cells", "macrophage", "neutrophil"),
    "connective": ("stroma", "stromal", "fibroblast", "muscle", "endothelial"),
    "dead": ("necrosis", "other"),
    "epithelial": ("healthy epithelial",),
}
TYPE_OF_CLASS = {name: CELL_TYPES.index(kind) for kind, names in CLASS_NAMES.items() for name in (kind, *names)}


def type_indices(classes: pd.Series) -> np.ndarray:
    """A class that is none of the five types still teaches the outline."""
    return classes.astype(str).str.lower().map(TYPE_OF_CLASS).fillna(UNKNOWN).to_numpy(int)


def _by_stem(folder: Path) -> dict[str, Path]:
    return {file.stem: file for file in folder.glob("*")}


def _table(file: Path) -> pd.DataFrame:
    return pd.read_csv(file, dtype={"image_id": str, "group": str, "split": str})


def read_labelled(folder: Path, skip_splits: Collection[str] = ("test", "val")) -> list[LabelledImage]:
    """The set's images, stain-normalised and at the network's resolution."""
    index = _table(folder / "images.csv")
    pixels, masks = _by_stem(folder / "images"), _by_stem(folder / "instances")
    labels = next((_table(folder / n) for n in ("points.csv", "nuclei.csv") if (folder / n).exists()), None)
    images = []
    for row in index.to_dict("records"):
        if row.get("split") in skip_splits:
            continue
        name, scale = row["image_id"], row["mpp"] / MPP
        own = None if labels is None else labels[labels.image_id == name]
        rgb = normalise(resized(np.asarray(Image.open(pixels[name]).convert("RGB")), scale))
        image = LabelledImage(name, row.get("group", name), rgb, np.zeros(rgb.shape[:2], np.int32), np.array([UNKNOWN]))
        if name in masks:
            ids = np.asarray(Image.open(masks[name])).astype(np.int32)
            image.instances = cv2.resize(ids, rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
            image.types = np.full(ids.max() + 1, UNKNOWN)
            if own is not None:
                own = own[own.instance_id <= ids.max()]
                image.types[own.instance_id] = type_indices(own["class"])
        elif own is not None and "x" in own:
            image.points = np.column_stack([own.x * scale, own.y * scale, type_indices(own["class"])]).astype(int)
        else:
            raise Refusal(f"{pixels[name]}: has no labels. Add instances/{name}.png.")
        images.append(image)
    return images
