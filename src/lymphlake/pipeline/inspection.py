"""`lymphlake check`: how a folder would be read, found by reading it into a lake that is then thrown away."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import yaml

from lymphlake.errors import Refusal
from lymphlake.imaging.patches import open_slide
from lymphlake.imaging.tissue import find_tissue
from lymphlake.ingest.folder import CohortFolder
from lymphlake.ingest.issues import Issues
from lymphlake.lake.store import Lake
from lymphlake.models.catalogue import Model, catalogue
from lymphlake.models.settings import ModelSettings
from lymphlake.pipeline import inbox
from lymphlake.pipeline.analyses.inventory import endpoints_of, inventory, lacking
from lymphlake.pipeline.loading import load

# Core-seconds, as docs/benchmarks.md measures them.
PER_MM2, PER_FIT, PER_COSTLY_FIT, START_S = 8.8, 2.0, 15.0, 25.0
SLIDES_SAMPLED = 5
MEASURED_SETS = ("geometry", "shape", "chromatin", "neighbourhood", "cell_ratios", "cell_densities")

WHO_HAS_WHAT = """
    select
        patient_id,
        patient_id in (select patient_id from patients) as clinical,
        patient_id in (select patient_id from outcomes where os_years is not null and os_event is not null) as survival,
        patient_id in (
            select patient_id from regions semi join (from slides where stain = 'HE' and error is null) using (slide_id)
            union select patient_id from stored.tma_cores
            semi join (from slides anti join stored.regions using (slide_id) where stain = 'HE') using (tma_id)
        ) as slides,
        patient_id in (select patient_id from samples where assay = 'expression' and is_primary) as expression,
        patient_id in (select patient_id from samples where assay = 'mutations' and is_primary) as mutations,
        patient_id in (select patient_id from features) as features
    from (
        select patient_id from patients union select patient_id from regions
        union select patient_id from stored.tma_cores union select patient_id from samples
        union select patient_id from features
    )
    where patient_id is not null
    order by patient_id"""


@dataclass
class Inspection:
    lake: Lake
    cohort: str
    heard: Issues
    """How each column was read, and the questions that are open."""

    def who_has_what(self) -> pd.DataFrame:
        return self.lake.query(WHO_HAS_WHAT).set_index("patient_id").astype("boolean").fillna(False)

    def models(self) -> Iterator[tuple[Model, str, str | None]]:
        """Each model and endpoint, with why it could not run."""
        have, settings = {self.cohort: dict(inventory(self.lake)[self.cohort])}, ModelSettings()
        if len(self.lake.query("from slides semi join ihc_markers using (cohort, stain)")):
            have[self.cohort]["set ihc"] = ""
        if self.who_has_what().slides.any():
            have[self.cohort] |= dict.fromkeys(["tiles", *(f"set {name}" for name in MEASURED_SETS)], "")
        events = self.lake.query(
            "select count(*) filter (os_event and os_years is not null) as os, count(*) filter (pfs_event) "
            "as pfs, count(*) filter (relapsed_refractory) as rr, count(*) filter (no_cr) as no_cr "
            "from outcomes"
        ).iloc[0]
        for model in catalogue([name[4:] for name in have[self.cohort] if name.startswith("set ")], settings).values():
            for endpoint in endpoints_of(model, set(have[self.cohort])):
                too_few = (
                    f"only {events[endpoint]} events." if events[endpoint] < settings.validation.min_events else None
                )
                yield model, endpoint, lacking(model, endpoint, [self.cohort], have) or too_few

    def tissue_mm2(self) -> float:
        """The tissue to segment: annotated areas, and for other slides the mean of a few masks."""
        query = """
            select slide_id, mpp, sum(r.width_px::double * r.height_px) * mpp * mpp / 1e6 as box_mm2,
            bool_and(geometry is not null) as drawn
            from slides join regions as r using (cohort, slide_id) where error is null
            and (stain = 'HE' or stain in (select stain from ihc_markers))
            group by slide_id, mpp order by slide_id"""
        slides, shares = self.lake.query(query), []
        whole = slides[~slides.drawn.astype(bool) | (slides.box_mm2 > 1e4)]
        for row in whole.iloc[:: max(1, len(whole) // SLIDES_SAMPLED)].itertuples():
            with suppress(Refusal), open_slide(self.lake.inbox / self.cohort / row.slide_id, row.mpp) as slide:
                shares.append(find_tissue(slide)[0].area_mm2(row.mpp))
        return float(slides.drop(whole.index).box_mm2.sum() + len(whole) * sum(shares) / max(len(shares), 1))

    def seconds(self, cores: int) -> float:
        fits = sum(PER_COSTLY_FIT if model.costly else PER_FIT for model, _, reason in self.models() if not reason)
        return START_S + (PER_MM2 * self.tissue_mm2() + fits) / cores

    def draft(self) -> str:
        """A cohort.yaml that states how the folder is now read. What only the user knows is left as comments."""
        stated: dict = {}
        with suppress(Refusal):
            stated = CohortFolder(self.lake.inbox / self.cohort).config.model_dump(mode="json", exclude_defaults=True)
        sources = self.lake.query(
            "select kind, list(file order by file) as files from sources "
            "where kind in ('clinical', 'expression') group by kind"
        )
        for kind, files in sources.itertuples(index=False):
            stated[kind] = ({"file": list(files)} if len(files) <= 3 else {}) | stated.get(kind, {})
        clinical = stated.pop("clinical", {})
        columns = {r.field: r.column for r in reversed(self.heard.readings) if r.field and r.column}
        clinical |= {"columns": dict(reversed(columns.items()))} if columns else {}
        text = "".join(
            yaml.safe_dump(part, sort_keys=False, allow_unicode=True)
            for part in (stated, clinical and {"clinical": clinical})
            if part
        )
        text += "".join(f"  # TO CONFIRM: {line}\n" for line in dict.fromkeys(self.heard.questions))
        if len(self.lake.query("from slides where error like '%no usable resolution%'")):
            text += "# TO CONFIRM: slides: {mpp: 0.25}   (µm per pixel)\n"
        return text


@contextmanager
def inspected(folder: Path) -> Iterator[Inspection]:
    with TemporaryDirectory(prefix="lymphlake-check-") as scratch:
        lake, heard = Lake(scratch), Issues()
        load(lake, folder, ["scan_cores"], heard, hash_pixels=False)
        yield Inspection(lake, inbox.cohorts(lake)[0], heard)
