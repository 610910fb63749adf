#!/usr/bin/env bash
# Install gramian into a new environment outside the checkout, and train with it there.
# Usage: install.sh PYTHON PIP_ARGUMENT...
set -euo pipefail

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
"$1" -m venv "$folder/venv"
cp "$(dirname "$0")/train.py" "$folder"
cd "$folder"

venv/bin/pip install --quiet --no-compile "${@:2}"
venv/bin/python -I train.py

printf '1 1:1\n1 1:2\n-1 1:8\n-1 1:9\n' >rows
venv/bin/gramian-train -q rows model
venv/bin/gramian predict rows model labels
diff <(cut -d ' ' -f 1 rows) labels
