"""What a sample's name says about its patient."""

import re
from collections.abc import Mapping

import pandas as pd

from lymphlake.ingest.config import AssayConfig

TCGA = re.compile(r"(TCGA[-._]\w\w[-._]\w{4})(?:[-._](\d\d).*)?", re.I)
FIRST_NORMAL_CODE = 10


def describe_samples(files: Mapping[str, str], assay: str, config: AssayConfig) -> pd.DataFrame:
    """Rows of `samples`, from each sample's file."""
    rows = []
    for sample, file in files.items():
        subject, is_normal = sample, False
        if config.id_pattern and (found := config.id_pattern.search(sample)):
            subject = found[min(1, config.id_pattern.groups)]
        elif barcode := TCGA.fullmatch(sample):
            subject, is_normal = re.sub("[._]", "-", barcode[1].upper()), int(barcode[2] or 1) >= FIRST_NORMAL_CODE
        rows.append((assay, sample, file, subject, is_normal))
    return pd.DataFrame(rows, columns=["assay", "sample_id", "file", "subject", "is_normal"])
