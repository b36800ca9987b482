import pytest

from lymphlake.errors import Refusal
from tests.support import load, messages, read, rows, value, write

CLINICAL = "patient_id,age\na,50\nb,60\nTCGA-AB-0001,70\n"


def expression(lake, tmp_path, files):
    load(lake, write(tmp_path / "c", {"clinical.csv": CLINICAL} | files))
    return {
        (gene, sample): level for gene, sample, level in rows(lake, "select gene, sample_id, value from expression")
    }


def said(lake):
    return "\n".join(message for (message,) in rows(lake, "select message from data_issues"))


@pytest.mark.parametrize(
    "text",
    [
        "gene,a,b\nMYC,1,2\nCD19,3,\n",
        "sample,myc,cd19\na,1,3\nb,2,NA\n",
        "a,b\nMYC,1,2\nCD19,3,NA\n",
        "Hugo_Symbol,Entrez_Gene_Id,a,b\nMYC,4609,1,2\nCD19,930,3,\n",
    ],
)
def test_a_matrix_is_read_either_way_round(lake, tmp_path, text):
    assert expression(lake, tmp_path, {"expression_fpkm.csv": text}) == {
        ("MYC", "a"): 1,
        ("MYC", "b"): 2,
        ("CD19", "a"): 3,
    }
    assert rows(lake, "select distinct unit, patient_id = sample_id from expression") == [("fpkm", True)]


def test_doubtful_genes_are_reported_and_never_merged_silently(lake, tmp_path):
    found = expression(
        lake, tmp_path, {"expression.csv": "gene,a,b\nMYC,1,9\nMYC,5,2\n9-Sep,3,3\nSEPT9,4,4\nSEPTIN9,6,6\n"}
    )
    assert (found["MYC", "a"], found["MYC", "b"]) == (5, 9)
    assert {gene for gene, _ in found} == {"MYC", "9-Sep", "SEPT9", "SEPTIN9"}
    assert all(part in said(lake) for part in ("duplicate rows", "MYC", "9-Sep", "SEPT9 and SEPTIN9"))


def test_an_hgnc_table_resolves_only_what_is_certain(lake, tmp_path):
    hgnc = "symbol\tprev_symbol\tensembl_gene_id\nMYC\t\tENSG00000136997\nKMT2D\tMLL2\t\n"
    hgnc += "KMT2B\tMLL2\t\nSEPTIN9\tSEPT9|MSF\t\n"
    found = expression(
        lake,
        tmp_path,
        {
            "expression.csv": "gene,a\nENSG00000136997.8,1\nMLL2,2\nSEPT9,3\n",
            "h.txt": hgnc,
            "cohort.yaml": "hgnc: h.txt",
        },
    )
    assert {gene for gene, _ in found} == {"MYC", "MLL2", "SEPTIN9"}
    assert "several genes" in said(lake)


def test_samples_find_their_patients(lake, tmp_path):
    expression(
        lake,
        tmp_path,
        {"expression.csv": "gene,A,stray,TCGA-AB-0001-11A,TCGA-AB-0001-06A,TCGA.AB.0001.01A\nMYC,1,2,3,4,5\n"},
    )
    assert rows(lake, "select patient_id, value from expression where is_primary order by value") == [
        ("a", 1),
        ("TCGA-AB-0001", 5),
    ]
    assert "stray matches no patient" in said(lake)


@pytest.mark.parametrize(
    ("text", "settings", "why"),
    [
        ("gene,a,b\nMYC,1,2\nCD19,x1,4\nCD20,1,2\n", "", "x1.*CD19"),
        ("gene,a,a\nMYC,1,2\n", "", "more than once"),
        ("gene,a\nMYC,-1\n", "expression: {unit: fpkm}", "not fpkm"),
        ("gene,a\nMYC,5000\n", "expression: {unit: log2}", "not log2"),
        ("gene,a,b,c\nMYC,1,2,3\nCD19,1,2,3\nCD20,1", "", "whole"),
        (",x,y\nu,1,2\nv,3,4\n", "", "genes_in"),
    ],
)
def test_a_bad_matrix_is_refused_with_its_cause(tmp_path, text, settings, why):
    with pytest.raises(Refusal, match=why):
        read(write(tmp_path, {"expression.csv": text, "cohort.yaml": settings}), "expression")


def test_a_folder_has_a_file_for_each_sample(lake, tmp_path):
    cufflinks = "tracking_id\tgene_id\tgene_short_name\tFPKM\tFPKM_status\nx\tx\tMYC\t{}\tOK\ny\ty\tCD19\t0\tFAIL\n"
    files = {
        "expression/a/genes.fpkm_tracking": cufflinks.format(2),
        "expression/b.genes.fpkm_tracking": cufflinks.format(3),
    }
    assert expression(lake, tmp_path, files) == {("MYC", "a"): 2, ("MYC", "b"): 3}


def test_not_sequenced_differs_from_wild_type(lake, tmp_path):
    maf = (
        "#version "
        "2.4\nHugo_Symbol\tTumor_Sample_Barcode\tVariant_Classification\nTP53\ta\tMissense_Mutation\nTP53\tb\tSilent\n"
    )
    load(lake, write(tmp_path / "maf", {"clinical.csv": CLINICAL, "mutations.maf": maf}))
    load(
        lake,
        write(
            tmp_path / "table",
            {"clinical.csv": CLINICAL, "mutations.csv": "gene,a,b,TCGA-AB-0001\nTP53,1,0,NA\nMYC,0,0,1\n"},
        ),
    )
    found = rows(
        lake, "select list(status order by lower(patient_id)) from mutation_status where gene = 'TP53' group by cohort"
    )
    assert found == [(["mutated", "wild type", "not sequenced"],)] * 2
    assert value(lake, "select count(*) from mutations where cohort = 'table'") == 2


def test_mutation_codes_are_not_guessed(tmp_path):
    with pytest.raises(Refusal, match="mutated:"):
        read(write(tmp_path, {"mutations.csv": "gene,a,b\nTP53,1,2\n"}), "mutations")


def test_an_outcome_is_not_taken_as_a_feature(tmp_path):
    tables, issues = read(
        write(tmp_path, {"features_x.csv": "patient_id,size,OS,dead\na,1,2,1\nb,2,3,0\n"}), "features"
    )
    assert set(tables["supplied_features"].feature) == {"size"}
    assert "outcome" in messages(issues, "warning")
