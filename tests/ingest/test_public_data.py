"""The public downloads load unedited, with the counts that their sources give."""

import pytest

from lymphlake.imaging.slide import Slide
from lymphlake.ingest.drawings import read_drawings
from tests.support import example, load, rows, value, write


@pytest.mark.parametrize(
    ("source", "settings", "counts"),
    [
        ("dlbcl_morph", None, (209, 209, 72)),
        ("chapuy2018", None, (135, 127, 46)),
        ("chapuy2018", "chapuy_supplement", (304, 0, None)),
        ("reddy2017", None, (1001, 962, 315)),
        ("reddy2017", "reddy_supplement", (1001, 962, 315)),
        ("schmitz2018", None, (574, 240, 101)),
        ("hmrn", None, (1037, 1037, 579)),
        ("dlbclass699", "dlbclass699", (699, 459, 175)),
        ("lenz2008", "lenz_chop", (181, 181, 105)),
        ("lenz2008", "lenz_rchop", (233, 233, 60)),
    ],
)
def test_a_download_loads(lake, data, tmp_path, source, settings, counts):
    load(lake, example(settings, data / "tabular" / source, tmp_path) if settings else data / "tabular" / source)
    assert rows(lake, "select n_patients, n_with_os, n_deaths from cohort_summary") == [counts]
    assert rows(lake, "from data_issues where severity = 'error'") == []
    assert value(lake, "select count(*) from samples where patient_id is null") == 0
    implausible = value(lake, "select count(*) from data_issues where message like '%implausible%'")
    assert implausible == ((source, settings) == ("reddy2017", None))
    assert (
        value(
            lake,
            "select count(*) from patients where greatest(albumin_g_l, leukocytes_1e9_l, lymphocytes_1e9_l, "
            "haemoglobin_g_l) > 250 or ecog > 4",
        )
        == 0
    )
    if source == "schmitz2018":
        assert value(lake, "select count(*) from outcomes where os_event is null and os_years is null") == 334
    if source == "dlbcl_morph":
        assert rows(lake, "select count(*) filter (progressed), count(*) filter (pfs_event) from outcomes") == [
            (61, 100)
        ]
        assert rows(lake, "select count(*) filter (ipi != ipi_computed), count(ipi_computed) from risk_scores") == [
            (11, 203)
        ]
        assert value(lake, "select count(distinct patient_id) from regions anti join patients using (patient_id)") == 38


@pytest.mark.parametrize("name", ["mmc1-ClinicalInformation.csv", "DLBCL_Reddy.xlsx"])
def test_reddys_censored_column_is_refused_by_name(lake, data, tmp_path, name):
    load(
        lake, write(tmp_path / "reddy", {"cohort.yaml": {"clinical": {"file": str(data / "tabular/reddy2017" / name)}}})
    )
    assert rows(lake, "select n_patients, n_deaths from cohort_summary") == [(1001, None)]
    assert value(lake, "select \"column\" from data_issues where severity = 'error'") == "Censored"


@pytest.mark.parametrize(
    ("name", "n_samples", "unit", "gene", "first"),
    [
        ("ERR*.genes.results", 2, "fpkm", "A1BG", 1.32),
        ("genes.fpkm_tracking", 1, "fpkm", "LOC729737", 0.346102),
        ("gdc_star_test_set_1.final.tsv.gz", 1, "fpkm", "TSPAN6", 15420.955417694371),
        ("GSE19161_series_matrix.txt.gz", 61, "log2", "200003_s_at", 11.79467869),
        ("GSE51280_series_matrix.txt.gz", 24, "log2", "20", -3.879630853),
        ("Leukemia_hgu95av2.trim.gct", 48, "linear", "AADAC", -121.2),
    ],
)
def test_each_expression_format_is_read(lake, data, tmp_path, name, n_samples, unit, gene, first):
    load(lake, write(tmp_path / "c", {"cohort.yaml": {"expression": {"file": str(data / "tabular/formats" / name)}}}))
    assert rows(
        lake, "select count(*), min(unit), first(value order by sample_id) from expression where gene = ?", gene
    ) == [(n_samples, unit, first)]


def test_geo_characteristics_and_a_maf_are_read(lake, data, tmp_path):
    formats = data / "tabular/formats"
    settings = {
        "clinical": {"file": str(formats / "GSE19161_series_matrix.txt.gz")},
        "mutations": {"file": str(formats / "tcga_laml.maf.gz")},
    }
    load(lake, write(tmp_path / "c", {"cohort.yaml": settings}))
    assert rows(
        lake,
        "select os_years, os_event from outcomes where patient_id in ('GSM475065', 'GSM475067') order by patient_id",
    ) == [(5.5, False), (pytest.approx(55 / 12), True)]
    assert rows(lake, "select count(*), count(distinct sample_id) from mutations") == [(2207, 193)]


def test_the_same_patients_are_found_in_two_downloads(lake, data, tmp_path):
    for folder in (
        data / "tabular/schmitz2018",
        data / "tabular/hmrn",
        example("dlbclass699", data / "tabular/dlbclass699", tmp_path),
    ):
        load(lake, folder)
    [(pair, count)] = rows(
        lake, "select [cohort, other_cohort], count(*) from shared_patients where cohort < other_cohort group by all"
    )
    assert pair == ["dlbclass699", "schmitz2018"]
    assert 400 < count <= 422


def test_every_annotation_file_and_slide_format_is_read(lake, data, tmp_path):
    for file in (data / "annotations").glob("*/*"):
        assert any(drawing.shape.area > 0 for drawing in read_drawings(file)), file
    (tmp_path / "c").mkdir()
    (tmp_path / "c" / "slides").symlink_to(data / "slides/format_fixtures")
    load(lake, tmp_path / "c")
    found = rows(lake, "select vendor, mpp, error like '%mpp%' from slides order by slide_id")
    assert found == [(None, None, True), ("dicom", pytest.approx(0.499), None), ("aperio", pytest.approx(0.499), None)]
    assert Slide(data / "slides/format_fixtures/boxes.tiff", fallback_mpp=0.5).mpp == 0.5


@pytest.mark.parametrize("table", ["hgnc_complete_set.txt.gz", "hgnchelper_alias_to_approved.csv.gz"])
def test_the_reference_tables_resolve_old_symbols(lake, data, tmp_path, table):
    settings = {"hgnc": str(data / "tabular/reference" / table)}
    load(lake, write(tmp_path / "c", {"cohort.yaml": settings, "expression.csv": "gene,a\nMYC,1\nMLL2,2\nMLL3,3\n"}))
    assert rows(lake, "select gene from expression order by value") == [("MYC",), ("MLL2",), ("KMT2C",)]
