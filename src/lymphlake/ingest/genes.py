"""Gene names: one spelling, and the current symbol where an HGNC table gives it without doubt."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from lymphlake.ingest.folder import CohortFolder
from lymphlake.ingest.issues import Issues, some
from lymphlake.ingest.sheet import read_sheet
from lymphlake.ingest.text import TableFile

SYMBOL = re.compile(r"[A-Za-z][A-Za-z0-9.-]*")
MONTH = "(mar|mrz|sep|sept|dec|dez|oct|okt|feb|nov|apr)"
SPREADSHEET_DATE = re.compile(
    rf"\d\d?[-. ]+{MONTH}([-. ]+\d+)?|{MONTH}[-. ]+\d\d?|\d{{4}}-\d\d-\d\d|\d\d?/\d\d?/\d+", re.I
)
# HGNC renamed these families because spreadsheets turn them into dates.
RENAMED_FAMILIES = {r"SEPT(\d+)": r"SEPTIN\1", r"MARCH(\d+)": r"MARCHF\1", r"MARC(\d+)": r"MTARC\1"}
OTHER_NAME_HEADERS = ("ensembl gene id", "prev symbol", "previous symbols", "alias symbol", "alias symbols", "symbol")
FAMILIAR = re.compile(
    r"ENSG\d{11}.*|.*_at|ILMN_\d+|MYC|BCL2|BCL6|TP53|MYD88|CD79B|MME|IRF4|ACTB|GAPDH|B2M|KMT2D|CREBBP|EZH2|A1BG|TSPAN6"
    r"|GENE[_-]?\d+",
    re.I,
)


def spelled(name: str) -> str:
    """Upper case, as HGNC writes symbols, and without an Ensembl id's version or an Entrez id after a bar."""
    name = re.sub(r"(?i)^(ENSG\d{11})\.\d+$", r"\1", name)
    name = re.sub(r"^([^|?]+)\|\d+$", r"\1", name)
    return re.sub(r"^(C[\dXY]+)ORF", r"\1orf", name.upper()) if SYMBOL.fullmatch(name) else name


@dataclass
class GeneNames:
    approved: set[str] = field(default_factory=set)
    successors: dict[str, set[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, folder: CohortFolder) -> GeneNames:
        """From the cohort's `hgnc` setting: HGNC's complete set, or a table of aliases and approved symbols."""
        if folder.config.hgnc is None:
            return cls()
        path = folder.configured(folder.config.hgnc)[0]
        sheet = read_sheet(TableFile(path, folder.label(path)), Issues())
        approved = sheet.need("approved symbol", "symbol")
        table = sheet.cells[~sheet.cells[approved].str.contains("withdrawn|^$|^NA$")]
        names = cls({spelled(symbol) for symbol in table[approved]})
        for column in filter(None, map(sheet.find, OTHER_NAME_HEADERS)):
            for olds, symbol in zip(table[column], table[approved], strict=True):
                for old in filter(None, re.split(r"[|,]\s*", olds)):
                    names.successors.setdefault(spelled(old), set()).add(spelled(symbol))
        return names

    def resolve(self, names: Sequence[str], file: str, issues: Issues) -> list[str]:
        """No two different names ever become one."""
        names = [spelled(name) for name in names]
        present = set(names)
        options = {name: self.successors[name] for name in present - self.approved if name in self.successors}
        renames = {name: min(symbols) for name, symbols in options.items() if len(symbols) == 1}
        claims = Counter(renames.values())
        clashes = {old: new for old, new in renames.items() if new in present or claims[new] > 1}
        renames = {old: new for old, new in renames.items() if old not in clashes}
        for old, new in RENAMED_FAMILIES.items():
            pairs = (
                (name, re.sub(old, new, name)) for name in present if name[:4] == old[:4] and re.fullmatch(old, name)
            )
            clashes |= {name: current for name, current in pairs if current in present}
        notes = {
            ("info", "are renamed by the HGNC table"): [f"{old} to {new}" for old, new in renames.items()],
            ("warning", "may be one gene under two names, and are kept apart"): [
                f"{a} and {b}" for a, b in clashes.items()
            ],
            ("warning", "could each be several genes, and are kept as written"): [
                n for n in options if len(options[n]) > 1
            ],
            (
                "warning",
                "look like genes that a spreadsheet turned into dates, and are kept as written; export them as text",
            ): [name for name in present if SPREADSHEET_DATE.fullmatch(name)],
        }
        for (severity, what), listed in notes.items():
            if listed:
                issues.add(severity, file, f"{len(listed):,} gene names {what}: {some(sorted(listed), 20)}.")
        return [renames.get(name, name) for name in names]


def familiar_share(names: Sequence[str]) -> float:
    return float(pd.Series(names, dtype=object).str.fullmatch(FAMILIAR).mean()) if len(names) else 0.0
