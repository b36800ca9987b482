"""Mutations: MAF files (cBioPortal's too), and gene-by-patient tables."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from lymphlake.ingest.cells import is_missing, squashed
from lymphlake.ingest.config import MutationsConfig
from lymphlake.ingest.folder import CohortFolder
from lymphlake.ingest.genes import GeneNames, spelled
from lymphlake.ingest.issues import Issues, Reading, Refused, some
from lymphlake.ingest.matrix import SAMPLE_HEADERS, SYMBOL_HEADERS, read_matrix
from lymphlake.ingest.samples import describe_samples
from lymphlake.ingest.sheet import read_sheet
from lymphlake.ingest.text import TableFile

# The MAF specification's classes, and their Sequence Ontology names, that leave the protein as it was.
SILENT = re.compile(
    r"silent|^synonymous|intron|utr|flank|igr|intergenic|^rna$|^lincrna$|spliceregion|targetedregion|stream"
)


def case_lists(folder: CohortFolder) -> list[Path]:
    return folder.under("case_lists", "cases_sequenced.txt")


def _is_one_variant_a_row(file: TableFile) -> bool:
    rows = ({squashed(cell) for cell in row[:300]} for row in islice(file.rows(), 50))
    return any(row & set(SYMBOL_HEADERS) and row & set(SAMPLE_HEADERS) for row in rows)


def _read_maf(file: TableFile, issues: Issues) -> tuple[pd.DataFrame, list[str]]:
    sheet = read_sheet(file, issues, lambda header: squashed(header) in SYMBOL_HEADERS + SAMPLE_HEADERS)
    columns = {
        "sample_id": sheet.need("Tumor_Sample_Barcode", *SAMPLE_HEADERS),
        "gene": sheet.need("Hugo_Symbol", *SYMBOL_HEADERS),
        "variant_class": sheet.find("Variant_Classification", "consequence", "effect"),
        "protein_change": sheet.find("HGVSp_Short", "Protein_Change", "amino_acid_change", "AAChange", "HGVSp"),
    }
    variants = pd.DataFrame({name: sheet.cells[header] if header else "" for name, header in columns.items()})
    for row in variants.index[(variants.sample_id == "") | (variants.gene == "")]:
        issues.add("warning", file.label, "names no sample or no gene, and is not read as a variant.", row)
    # cBioPortal lists every sequenced sample in a comment, so that those with no variant are known too.
    comments = (" ".join(row) for row in sheet.preamble if row and row[0].startswith("#sequenced_samples"))
    sequenced = [*(name for line in comments for name in line.split()[1:]), *filter(None, variants.sample_id.unique())]
    variants = variants[(variants.sample_id != "") & (variants.gene != "")].copy()
    variants["mutated"] = variants.variant_class.map(
        {t: not SILENT.search(squashed(t)) for t in variants.variant_class.unique()}
    )
    for name in ("variant_class", "protein_change"):
        variants[name] = variants[name].map({t: None if is_missing(t) else t for t in variants[name].unique()})
    return variants, sequenced


def _read_gene_table(file: TableFile, config: MutationsConfig, issues: Issues) -> tuple[pd.DataFrame, list[str]]:
    matrix = read_matrix(file, config, issues)
    codes = {f"{code:g}" for code in np.unique(matrix.values) if not np.isnan(code)}
    if not config.mutated and not codes <= {"0", "1"}:
        message = (
            f"cannot tell which of the codes {some(sorted(codes))} mean mutated. Add to cohort.yaml:  mutations: "
            f"{{mutated: [...]}}"
        )
        raise Refused(file.label, message)
    # Wild types are kept too: they say that the gene was read.
    wide = pd.DataFrame(matrix.values, pd.Index(matrix.genes, name="gene"), matrix.samples)
    variants = wide.reset_index().melt("gene", var_name="sample_id", value_name="code")
    variants["variant_class"] = variants.code.map("{:g}".format, na_action="ignore")
    variants["mutated"] = (
        variants.variant_class.isin(config.mutated or ["1"]).astype("boolean").mask(variants.code.isna())
    )
    return variants.drop(columns="code"), list(wide.columns[wide.notna().any()])


def read_mutations(folder: CohortFolder, files: Sequence[Path], issues: Issues) -> dict[str, pd.DataFrame]:
    config, genes = folder.config.mutations, GeneNames.of(folder)
    parts, samples = [], dict[str, str]()
    for path in files:
        file = TableFile(path, folder.label(path), config.sheet)
        variants, sequenced = (
            _read_maf(file, issues) if _is_one_variant_a_row(file) else _read_gene_table(file, config, issues)
        )
        names = list({spelled(name) for name in variants.gene.unique()})
        resolved = dict(zip(names, genes.resolve(names, file.label, issues), strict=True))
        parts.append(
            variants.assign(gene=variants.gene.map({name: resolved[spelled(name)] for name in variants.gene.unique()}))
        )
        samples |= dict.fromkeys(sequenced, file.label)
        issues.readings.append(
            Reading(file.label, "", "mutations", f"{len(names):,} genes in {len(set(sequenced)):,} samples")
        )
    for path in case_lists(folder):
        for listed in re.findall(r"^case_list_ids:(.*)$", path.read_text(encoding="utf-8", errors="replace"), re.M):
            samples = dict.fromkeys(listed.split(), folder.label(path)) | samples
    return {"variants": pd.concat(parts), "samples": describe_samples(samples, "mutations", config)}
