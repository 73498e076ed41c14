#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the image. The system's Python is too old for the
# grader, and Gradescope's harness needs it as it is, so another comes from conda-forge.
set -euo pipefail
umask 022 # student code may run as another user, who must be able to read Python

root=${AUTOGRADER:-/autograder}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if ! micromamba=$(command -v micromamba); then
    micromamba=$scratch/micromamba
    platform=$(uname -m | sed s/x86_64/64/)
    python3 -c 'import sys, urllib.request; urllib.request.urlretrieve(*sys.argv[1:])' \
        "https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-linux-$platform" \
        "$micromamba"
    chmod +x "$micromamba"
fi
"$micromamba" create --yes --quiet --root-prefix "$scratch" --prefix "$root/python" \
    --override-channels --channel conda-forge "python=$(cat "$root/source/course/.python-version")" make

# Set CPU_INDEX to take torch from another index.
PIP_NO_CACHE_DIR=1 "$root/python/bin/make" --directory "$root/source/course" setup \
    CPU=1 PYTHON="$root/python/bin/python" VENV="$root/venv"
