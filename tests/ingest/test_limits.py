"""Input past each limit is refused, in a process with a cap on its memory."""

import gzip
import subprocess
import sys

from tests.support import write

SCRIPT = """
import resource, sys
from pathlib import Path
from lymphlake.errors import Refusal
from lymphlake.ingest.drawings import read_drawings
from tests.support import read
size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + (1 << 29)
resource.setrlimit(resource.RLIMIT_AS, (size, size))
for path in sorted(Path(sys.argv[1]).glob("*/*")):
    try:
        read_drawings(path) if path.stem == "a" else read(path.parent, path.name.split(".")[0])
    except Refusal as refusal:
        print(path.parent.name, refusal)
"""


def write_oversized(folder):
    files = {
        "columns/clinical.csv": ",".join(["patient_id", "age", *(f"c{n}" for n in range(10_001))])
        + "\n"
        + "1," * 10_002
        + "1\n",
        "samples/expression.csv": "gene," + ",".join(f"s{n}" for n in range(250_001)) + "\nMYC" + ",1" * 250_001 + "\n",
        "bomb/clinical.csv.gz": gzip.compress(b"0" * 10_000_000) * 60,
        "depth/a.xml": "<a>" * 100_000,
        "entities/a.xml": '<!DOCTYPE a [<!ENTITY b "bb"><!ENTITY c "&b;&b;">]><Annotations>&c;</Annotations>',
        "vertices/a.xml": "<Annotations><Annotation><Region>" + '<Vertex X="1" Y="1"/>' * 300_000,
        "points/a.geojson": '{"geometry": {"type": "Polygon", "coordinates": [[' + "[1,2]," * 260_000 + "[1,2]]]}}",
        "nesting/a.geojson": "[" * 100_000,
    }
    write(folder, files)
    for name, size in (("table/clinical.csv", 6e8), ("matrix/expression.csv", 5e9), ("drawing/a.xml", 3e8)):
        with (write(folder, {name: "id,age\n"}) / name).open("ab") as sparse:
            sparse.truncate(int(size))


def test_each_limit_is_enforced(tmp_path):
    write_oversized(tmp_path)
    done = subprocess.run([sys.executable, "-c", SCRIPT, tmp_path], capture_output=True, text=True, check=True)
    refusals = dict(line.split(" ", 1) for line in done.stdout.splitlines())
    assert set(refusals) == {path.name for path in tmp_path.iterdir()}
    assert [name for name, message in refusals.items() if "limit" not in message] == ["entities", "nesting"]
