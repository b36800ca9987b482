"""Finding a cohort's slides, and whose they are."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import openslide

from lymphlake.ingest.cells import squashed
from lymphlake.ingest.clinical.vocabulary import FIELDS
from lymphlake.ingest.core_map import UNNAMED
from lymphlake.ingest.folder import TABLE, CohortFolder, named, visible, walk
from lymphlake.ingest.issues import Issues, Refused, some
from lymphlake.ingest.sheet import read_sheet
from lymphlake.ingest.text import TableFile
from lymphlake.lake.spreadsheets import unguarded

WHOLE_SLIDE = (
    ".svs",
    ".ndpi",
    ".scn",
    ".mrxs",
    ".vms",
    ".vmu",
    ".bif",
    ".svslide",
    ".czi",
    ".dcm",
    ".tif",
    ".tiff",
    ".qptiff",
)
PLAIN_IMAGE = (".png", ".jpg", ".jpeg", ".bmp", ".jp2", ".webp")
HE_NAMES = ("he", "hne", "hande", "hes", "haematoxylinandeosin", "hematoxylinandeosin")
MARKER = re.compile(
    r"cd\d+[a-z]?|bcl\d+|mum1|irf4|c?myc|ki67|mib1|p53|pax5|foxp1|lmo2|pdl?1|eber|ebv|lmp1|cyclind1|sox11|tdt|alk|gcet1"
    r"|kappa|lambda|ig[adgm]|hhv8|ihc|dab|pas|giemsa"
)
MORPH_MPP = 0.25


@dataclass(frozen=True)
class SlideFile:
    slide_id: str
    path: Path
    stain: str
    patient_id: str | None
    tma_id: str | None = None
    fallback_mpp: float | None = None

    @property
    def parts(self) -> list[Path]:
        """Every file or folder that holds some of its pixels."""
        if self.path.suffix.lower() == ".dcm":
            return named(self.path.parent, "*.dcm")
        return [
            self.path,
            *filter(Path.is_dir, [self.path.with_suffix("")] if self.path.suffix.lower() == ".mrxs" else []),
        ]


def stain_name(text: str) -> str:
    return "HE" if squashed(text) in HE_NAMES else squashed(text).upper().replace("CMYC", "MYC").replace("IRF4", "MUM1")


def _stain_of(folders: tuple[str, ...], markers: Collection[str]) -> str:
    """A folder that names no stain, such as a batch's or a patient's, leaves its slides H&E."""
    stains = (name for name in reversed(folders) if MARKER.fullmatch(squashed(name)) or stain_name(name) in markers)
    return stain_name(next(stains, "HE"))


def _one_file_a_slide(paths: list[Path]) -> list[Path]:
    """A DICOM slide is a series of files, and a MIRAX slide a file with a folder of data."""
    data_folders = {path.with_suffix("") for path in paths if path.suffix.lower() == ".mrxs"}
    slides: dict[object, Path] = {}
    for path in (path for path in paths if path.parent not in data_folders):
        series: object = path
        if path.suffix.lower() == ".dcm" and openslide.OpenSlide.detect_format(path):
            try:
                with openslide.OpenSlide(path) as slide:
                    series = (path.parent, slide.properties.get("dicom.SeriesInstanceUID"))
            except openslide.OpenSlideError:
                pass  # it stays a slide of its own, which fails with this reason when it is opened
        slides.setdefault(series, path)
    return list(slides.values())


def _images(paths: list[Path], suffixes: tuple[str, ...]) -> list[Path]:
    return _one_file_a_slide([file for path in paths for file in walk(path) if file.suffix.lower() in suffixes])


def slide_maps(folder: CohortFolder) -> list[Path]:
    return [
        path
        for path in [*named(folder.root, "slides.*"), *folder.under("slides", "slides.*")]
        if TABLE.search(path.name)
    ]


def slides_called(name: str, slides: list[SlideFile]) -> list[SlideFile]:
    """The slides whose id ends with `name`, with or without its extension; exact letter case first."""
    name = "/" + name.replace("\\", "/").removeprefix("./")
    for fold in (str, str.casefold):
        forms = ((s, fold("/" + s.slide_id), fold("/" + s.slide_id.removesuffix(s.path.suffix))) for s in slides)
        if found := [slide for slide, whole, bare in forms if whole.endswith(fold(name)) or bare.endswith(fold(name))]:
            return found
    return []


def _apply_map(path: Path, folder: CohortFolder, slides: list[SlideFile], issues: Issues) -> list[SlideFile]:
    sheet = read_sheet(TableFile(path, folder.label(path)), issues)
    names = sheet.need("slide_id", "slide", "file", "filename", "path", "image", "slide file", "slide name")
    patients, stains, tmas = (
        sheet.find(*FIELDS["patient_id"].names),
        sheet.find("stain", "marker"),
        sheet.find("tma_id", "tma"),
    )
    resolutions = sheet.strict_numbers(column) if (column := sheet.find("mpp")) else None
    by_name: dict[str, list[SlideFile]] = {}
    for slide in slides:
        for key in {slide.path.name.casefold(), slide.path.stem.casefold()}:
            by_name.setdefault(key, []).append(slide)
    mapped: dict[str, SlideFile] = {}
    for row, cells in sheet.cells.iterrows():
        found = slides_called(cells[names], by_name.get(re.split(r"[/\\]", cells[names])[-1].casefold(), []))
        if len(found) > 1 and stains:
            found = [slide for slide in found if slide.stain == stain_name(cells[stains])] or found
        if not found:
            issues.add("warning", sheet.file, f"names {cells[names]}, which is not among the slides.", row, names)
            continue
        if len(found) > 1:
            message = f"{cells[names]} could be any of {some(slide.slide_id for slide in found)}. Give its whole path."
            raise Refused(sheet.file, message, row=row, column=names)
        slide = replace(
            found[0],
            patient_id=unguarded(cells[patients]) or None if patients else found[0].patient_id,
            stain=stain_name(cells[stains]) if stains and cells[stains] else found[0].stain,
            tma_id=cells[tmas] or None if tmas else found[0].tma_id,
            fallback_mpp=resolutions[row]
            if resolutions is not None and resolutions[row] > 0
            else found[0].fallback_mpp,
        )
        if mapped.setdefault(slide.slide_id, slide) != slide:
            raise Refused(sheet.file, f"lists {slide.slide_id} twice, differently. Keep one row.", row=row)
    return [mapped.get(slide.slide_id, slide) for slide in slides]


def _on_the_unnamed_map(slides: list[SlideFile], issues: Issues) -> list[SlideFile]:
    """A map that names no array is of the only one that there is: one scan for each stain."""
    scans = [slide for slide in slides if slide.tma_id] or slides
    if len({scan.stain for scan in scans}) < len(scans):
        message = "the core map names no array, and there are several scans of one stain. Name it cores_<scan>.csv."
        issues.add("error", None, message)
        return slides
    return [replace(slide, patient_id=None, tma_id=UNNAMED) if slide in scans else slide for slide in slides]


def find_slides(
    folder: CohortFolder, tma_ids: set[str], issues: Issues, markers: Collection[str] = ()
) -> list[SlideFile]:
    """`tma_ids` are the arrays in the core map: a slide named after one belongs to no single patient.

    `markers` are stains that a folder may name, beside the usual ones.
    """
    mpp, slides, arrays = folder.config.slides.mpp, [], {name.casefold(): name for name in tma_ids}
    loose = [path for path in visible(folder.root) if path.is_file()]
    for path in _images(named(folder.root, "slides", "tma"), WHOLE_SLIDE + PLAIN_IMAGE) + _images(loose, WHOLE_SLIDE):
        *folders, _ = Path(slide_id := folder.label(path)).parts
        in_tma_folder = bool(folders) and folders[0].lower() == "tma"
        stem = path.parent.name if path.suffix.lower() == ".dcm" and len(folders) > 1 else path.stem
        barcode = re.match(r"TCGA-\w\w-\w{4}(?=-\d\d[A-Z])", stem)
        tma = arrays.get(stem.casefold(), stem if in_tma_folder else None)
        patient = None if tma else barcode[0] if barcode else stem
        slides.append(SlideFile(slide_id, path, _stain_of(tuple(folders), markers), patient, tma, mpp))
    if UNNAMED in tma_ids and not any(slide.tma_id == UNNAMED for slide in slides):
        slides = _on_the_unnamed_map(slides, issues)
    # Patches are cut from the arrays, so with both the same tissue would count twice.
    scanned = {slide.stain for slide in slides if slide.tma_id}
    for stain in (path for path in folder.under("patches", "*") if stain_name(path.name) not in scanned):
        for patient_folder in (path for path in visible(stain) if named(path, "*.png")):
            label, name = folder.label(patient_folder), stain_name(stain.name)
            slides.append(SlideFile(label, patient_folder, name, patient_folder.name, None, mpp or MORPH_MPP))
    for path in slide_maps(folder):
        slides = _apply_map(path, folder, slides, issues)
    subfolders = {part for slide in slides if slide.stain == "HE" for part in Path(slide.slide_id).parts[1:-1]}
    patients = {slide.patient_id for slide in slides}
    if unclear := sorted(name for name in subfolders - patients if stain_name(name) != "HE"):
        message = (
            f"slides in the folders {some(unclear)} are taken to be H&E. "
            "Any that is not needs its `stain` in slides.csv."
        )
        issues.add("warning", None, message)
    return slides
