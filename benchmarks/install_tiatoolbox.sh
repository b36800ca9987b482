#!/usr/bin/env bash
# Builds TIAToolbox's own environment (7 GB) in the folder given. Left to itself, pip falls back to a broken release.
set -euo pipefail
"python$(cat "$(dirname "$0")/../.python-version")" -m venv "$1"
"$1/bin/pip" install torch==2.14.1 torchvision==0.29.1
"$1/bin/pip" install --no-deps tiatoolbox==2.1.3
"$1/bin/python" - > "$1/requirements.txt" <<'PY'
from importlib.metadata import requires
print("\n".join(r for r in requires("tiatoolbox") if not r.startswith(("torch", "sphinx", "jupyterlab")) and "extra" not in r))
PY
"$1/bin/pip" install -r "$1/requirements.txt"
