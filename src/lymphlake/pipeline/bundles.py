"""Model bundles: a folder or a zip file of frozen models with a model card, for another lake to import."""

import hashlib
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import pandas as pd
from pydantic import Field, ValidationError

from lymphlake.errors import Refusal
from lymphlake.keys import content_key
from lymphlake.lake.files import replacing
from lymphlake.lake.manifest import UnitId
from lymphlake.lake.parquet import store_table
from lymphlake.lake.store import Lake
from lymphlake.models.frozen import Frozen
from lymphlake.models.saving import from_bytes
from lymphlake.pipeline.analyses.matching import stored_content
from lymphlake.pipeline.predicting import chosen_models
from lymphlake.pipeline.work import unit_of
from lymphlake.settings import Settings

INDEX, CARD, STAGE = "bundle.json", "MODEL_CARD.md", "imported models"
MAX_BYTES = 500_000_000


class Entry(Settings):
    model: str
    endpoint: Literal["os", "pfs", "rr", "no_cr"]
    compared_with: list[str]
    is_primary: bool
    synthetic: bool
    n_patients: int
    n_events: int
    package_version: str
    file: str
    sha256: str


class Index(Settings):
    format: Literal[1] = 1
    analysis: Annotated[str, Field(min_length=1, max_length=255)]
    models: list[Entry]


def export_bundle(
    lake: Lake, analysis: str, model: str | None, out: Path, card: Callable[[pd.DataFrame, list[Frozen]], str]
) -> int:
    """A named model travels with those that it is compared with. Returns how many there are."""
    wanted = chosen_models(lake, analysis, model)
    rows = chosen_models(lake, analysis)
    rows = rows[rows.model.isin({*wanted.model, *(name for names in wanted.compared_with for name in names)})]
    rows = rows[rows.endpoint.isin(wanted.endpoint)]
    files, entries = dict[str, bytes](), []
    for row in rows.to_dict("records"):
        files[name := f"{row['model']}.{row['endpoint']}.safetensors"] = stored_content(lake.root / row["file"])
        row |= {
            "file": name,
            "sha256": hashlib.sha256(files[name]).hexdigest(),
            "compared_with": [*row["compared_with"]],
        }
        entries.append(Entry(**{field: row[field] for field in Entry.model_fields}))
    files[CARD] = card(rows, [from_bytes(content) for content in files.values()]).encode()
    files[INDEX] = Index(analysis=analysis, models=entries).model_dump_json(indent=1).encode()
    if out.suffix.lower() == ".zip":
        with replacing(out) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
    elif out.exists() and any(out.iterdir()):
        raise Refusal(f"{out}: is not empty, and a bundle must hold nothing else. Name a new folder, or a .zip file.")
    else:
        out.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (out / name).write_bytes(content)
    return len(entries)


def _within(name: str) -> str:
    if name.startswith(("/", "\\")) or ".." in name.replace("\\", "/").split("/") or ":" in name:
        raise Refusal(f"has a path outside its folder: {name[:80]}.")
    return name


@contextmanager
def _reader(bundle: Path) -> Iterator[Callable[[str], bytes]]:
    """Nothing is ever unpacked to disk."""

    def check_size(size: int) -> None:
        if size > MAX_BYTES:
            raise Refusal(f"unpacks to over the limit of {MAX_BYTES / 1e6:.0f} MB.")

    def from_folder(name: str) -> bytes:
        if not (file := (bundle / _within(name)).resolve()).is_relative_to(bundle.resolve()):
            raise Refusal(f"has a link that leads outside its folder: {name[:80]}.")
        check_size(file.stat().st_size)
        return file.read_bytes()

    if bundle.is_dir():
        yield from_folder
        return
    with zipfile.ZipFile(bundle) as archive:
        check_size(sum(member.file_size for member in archive.infolist()))
        names = [_within(name) for name in archive.namelist()]
        top = next((name.removesuffix(INDEX) for name in names if name.rpartition("/")[2] == INDEX), "")
        yield lambda name: archive.read(top + _within(name))


def _rows(bundle: Path) -> tuple[str, list[dict]]:
    rows = []
    with _reader(bundle) as read:
        index = Index.model_validate_json(read(INDEX))
        for entry in index.models:
            if hashlib.sha256(content := read(entry.file)).hexdigest() != entry.sha256:
                raise Refusal(f"{entry.file} is not as it was exported. Copy the bundle again.")
            if not isinstance(frozen := from_bytes(content), Frozen):
                raise Refusal(f"{entry.file} is no frozen model.")
            rows.append(entry.model_dump(exclude={"file"}) | {"content": content, "blocks": list(frozen.columns)})
    return index.analysis, rows


def import_bundle(lake: Lake, bundle: Path, name: str | None = None) -> tuple[str, int]:
    """It replaces an earlier import of the same name. Returns that name, and how many models there are."""
    try:
        analysis, rows = _rows(bundle)
    except Refusal as refusal:
        raise Refusal(f"{bundle}: {refusal}") from refusal
    except (zipfile.BadZipFile, KeyError, FileNotFoundError, ValidationError) as error:
        cause = " ".join(str(error).split())[:160]
        raise Refusal(f"{bundle}: is not a bundle from `lymphlake export model` of this format ({cause}).") from error
    name, units = name or analysis, {}
    with lake.writing():
        for row in rows:
            at, key = (
                UnitId(STAGE, name, f"{row['model']} {row['endpoint']}"),
                content_key(name, row.pop("sha256"), row["model"]),
            )
            files = store_table(
                lake.root, "frozen_models", pd.DataFrame([row]), analysis=name, fit_id=key, imported=True
            )
            units[at] = unit_of(at, key, files, {})
        lake.commit(units, remove=[UnitId(STAGE, name, item) for item in lake.manifest().of(STAGE, name)])
    return name, len(units)
