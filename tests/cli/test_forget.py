"""`lymphlake forget`, judged by a search of every file."""

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from lymphlake.demo.slides import array_of, write_pyramid
from lymphlake.lake import upkeep
from lymphlake.lake.snapshots import take_snapshot
from lymphlake.lake.store import Lake
from lymphlake.pipeline import inbox
from lymphlake.pipeline.erasing import Erasure
from tests.pipeline.test_images import NUCLEI, scene
from tests.support import QUICK, clinical_table, fit, in_process, load, rows, survival, tissue, value, write

GONE, SAMPLE = "Zq-4471", "Wv-rna-88"
MAF = "Hugo_Symbol\tTumor_Sample_Barcode\tVariant_Classification"


def traces(lake, *names):
    """Parquet is compressed, so it is searched as text too."""
    found = []
    for file in (path for path in lake.root.rglob("*") if path.is_file() and lake.inbox not in path.parents):
        text = str(file).encode() + file.read_bytes()
        text += str(pq.read_table(file).to_pydict()).encode() if file.suffix == ".parquet" else b""
        found += [file for name in names if any(form.encode() in text for form in (name, name.replace("-", "&#45;")))]
    return found


def cohort(folder):
    rng = np.random.default_rng(0)
    clinical = (
        clinical_table(survival(np.zeros(40), rng), rng).replace("p0", GONE).assign(ward="east", ecog=[9] + [1] * 39)
    )
    clinical["sample_id"] = [SAMPLE, *(f"s{n}" for n in range(1, 40))]
    write_pyramid(folder / f"slides/{GONE}.tif", scene())
    cores = {(0, 2): GONE, (1, 0): "p1", (1, 1): "p2", (1, 2): "p3"}
    write_pyramid(folder / "slides/TA1.tif", array_of({at: tissue(200, 200, n).rgb for n, at in enumerate(cores)}, 280))
    files = {
        "clinical.csv": clinical,
        "mutations.tsv": f"{MAF}\nTP53\t{SAMPLE}\tMissense_Mutation\nMYD88\ts1\tMissense_Mutation\n",
        "expression.csv": f"gene,{SAMPLE},s1\nMYC,1,2\nBCL2,3,4\n",
        "cores_TA1.csv": f",,{GONE}\np1,p2,p3\n",
        "cohort.yaml": {"tma": {"orientation": "as_is"}, "expression": {"unit": "fpkm"}},
    }
    return write(folder, files)


def test_a_forgotten_patient_leaves_no_trace_and_does_not_return(lake, tmp_path, resnet_folder):
    write(lake.root, {"lake.yaml": {"models": QUICK, "embeddings": {"weights": str(resnet_folder)}}})
    folder = cohort(tmp_path / "c")
    in_process("run", folder, "--lake", lake.root)
    paper, own_files = take_snapshot(lake, "paper"), {file: file.read_bytes() for file in folder.rglob("*.*")}
    others = rows(lake, "select patient_id, count(*) from nuclei where patient_id != ? group by all order by all", GONE)
    figures = rows(paper, "from model_metrics order by all")
    assert {file.relative_to(lake.root).parts[0] for file in traces(lake, GONE)} >= {
        "data",
        "dagster",
        "report",
        "snapshots",
    }

    asked = in_process("forget", "c", "--patient", GONE, "--lake", lake.root, status=1)
    assert all(
        part in asked for part in ("1 of patients", "In the snapshot paper", "The models of c", "nothing was erased")
    )
    assert value(lake, "select count(*) from patients") == 40
    in_process("forget", "c", "--patient", GONE, "--yes", "--lake", lake.root)
    assert {file: file.read_bytes() for file in folder.rglob("*.*")} == own_files

    changed = pd.read_csv(folder / "clinical.csv").assign(ward="west")
    write(
        folder,
        {
            "clinical.csv": changed,
            "cores_TA1.csv": f"Map one\n,,{GONE}\np1,p2,p3\n",
            "features_x.csv": f"id,f\n{GONE},1\np1,2\n",
        },
    )
    write(folder, {"expression.csv": f"gene,{SAMPLE},s1\nMYC,1,2\nBCL2,3,5\n", f"annotations/{GONE}.xml": "<broken"})
    load(lake, folder, NUCLEI)
    assert traces(lake, GONE, SAMPLE) == []
    for version in (lake, paper):
        assert rows(version, "select patient_id, count(*) from nuclei group by all order by all") == others
        assert value(version, "select count(*) from stored.nuclei") == sum(count for _, count in others)
        assert value(version, "select count(*) from patients") == 39
    assert rows(paper, "from model_metrics order by all") == figures
    assert rows(paper, "from frozen_models") == []
    assert value(lake, "select n_patients from frozen_models where model = 'ipi'") == 39
    assert value(lake, "select count(*) from data_issues where \"column\" = 'ecog'") == 0
    assert set(upkeep.verify(lake).values()) == {None}


def test_a_forgotten_cohort_stays_out_until_it_is_asked_for_by_name(lake, tmp_path):
    write(lake.root, {"lake.yaml": {"models": QUICK}})
    for seed, name in enumerate(("kept", "gone")):
        rng = np.random.default_rng(seed)
        load(
            lake,
            write(lake.inbox / name, {"clinical.csv": clinical_table(survival(np.zeros(40), rng), rng, f"{name}-id-")}),
        )
    fit(lake, "survival")
    take_snapshot(lake, "paper")
    Erasure(lake, "gone", None).run()
    assert (traces(lake, "gone-id-"), inbox.cohorts(lake)) == ([], ["kept"])
    for version in (lake, Lake(lake.root, "paper")):
        assert rows(version, "select distinct analysis, eval_cohort from model_metrics") == [("kept", "kept")]
    load(lake, lake.inbox / "gone")
    assert value(lake, "select count(*) from patients") == 80
