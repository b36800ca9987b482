"""Tile coordinates and embeddings as HDF5, in the layout that CLAM reads."""

from pathlib import Path

import h5py
import numpy as np

from lymphlake.export.slides import Chosen, stems
from lymphlake.lake.files import replacing
from lymphlake.lake.store import Lake

TILES = """
    select t.x_px, t.y_px, t.width_px, t.patient_id, e.embedding, e.weights, s.mpp, s.width_px as slide_width,
    s.height_px as slide_height
    from tiles as t
    join slides as s using (cohort, slide_id)
    left join (from tile_embeddings where cohort = $1 and slide_id = $2) as e using (cohort, slide_id, tile_id)
    where cohort = $1 and slide_id = $2 and for_embedding order by tile_id"""


def export_hdf5(lake: Lake, chosen: Chosen, out: Path) -> list[Path]:
    """One file a slide: `coords`, `features` if it is embedded, and `patient_ids`, since an array holds many."""
    written = []
    with lake.connect() as connection:
        slides = chosen.slides(connection, "(from tiles where for_embedding)", "H&E tiles")
        is_one_file = len(slides) == 1 and out.suffix.lower() in (".h5", ".hdf5")
        for own, stem in zip(slides, stems(slides), strict=True):
            tiles, file = connection.execute(TILES, own).df(), out if is_one_file else out / f"{stem}.h5"
            with replacing(file) as scratch, h5py.File(scratch, "w") as stored:
                coords = stored.create_dataset("coords", data=tiles[["x_px", "y_px"]].to_numpy(np.int64))
                size = (tiles.slide_width[0], tiles.slide_height[0])
                coords.attrs.update(patch_size=tiles.width_px[0], patch_level=0, downsample=(1.0, 1.0), level_dim=size)
                coords.attrs.update(downsampled_level_dim=size, name=stem.name, mpp=tiles.mpp[0])
                stored.create_dataset(
                    "patient_ids", data=tiles.patient_id.fillna("").tolist(), dtype=h5py.string_dtype()
                )
                if tiles.weights.notna().all():
                    features = stored.create_dataset("features", data=np.stack(tiles.embedding).astype(np.float32))
                    features.attrs["weights"] = tiles.weights[0]
            written.append(file)
    return written
