#!/bin/sh
# Sets up a course's virtual environment. The Makefile runs it when something has changed:
#
#   install.sh COURSE VENV SOURCE grader [--editable]   Python, torch, and the grader in SOURCE
#   install.sh COURSE VENV SOURCE requirements          what the assignments list under `requires`
#
# It reads PYTHON, CPU and CPU_INDEX from the environment.
set -eu
course=$1 venv=$2 source=$3 step=$4
shift 4
wanted=$(tr -d '\r' <"$course/.python-version")
torch=$(grep -o '"torch==[^"]*' "$source/pyproject.toml" | tr -d '"')

# An environment that has torch's CPU build keeps to it.
for build in "$venv"/lib/*/site-packages/torch-*+cpu.dist-info; do
    [ ! -e "$build" ] || : "${CPU:=1}"
done
index=${CPU:+${CPU_INDEX-}}

stop() {
    printf '%s\n' "$@" >&2
    exit 2
}

version_of() {
    "$1" -I -c 'import sys; print(*sys.version_info[:2], sep=".")' 2>/dev/null || true
}

is_recent() {
    found=$(version_of "$1")
    [ -n "$found" ] && [ "${found#*.}" -ge "${wanted#*.}" ]
}

pip_install() {
    "$venv/bin/python" -P -m pip install --quiet --disable-pip-version-check "$@"
}

choose_python() {
    advice="Install Python $wanted, and run: make setup PYTHON=/path/to/python$wanted"
    if [ -n "${PYTHON-}" ]; then
        python=$PYTHON
        is_recent "$python" || stop "PYTHON=$PYTHON is not Python $wanted or newer." "$advice"
        return
    fi
    for python in "$venv/bin/python" "python$wanted" python3 python; do
        if is_recent "$python"; then return; fi
    done
    stop "This course needs Python $wanted or newer, and the PATH has none." "$advice"
}

make_venv() {
    if [ -f "$venv/pyvenv.cfg" ]; then
        echo "$venv was made with another Python. Install again any package that you added to it."
        # Only what venv and pip put there, in case the folder holds anything else.
        rm -rf "$venv"/lib/python* "$venv"/bin/python* "$venv"/.has-*
    elif [ -e "$venv" ] && [ -n "$(ls -A "$venv")" ]; then
        stop "$venv is not a virtual environment, so it was left as it is." \
            "Move it away, and run: make setup"
    fi
    if [ -n "${CPU-}" ]; then
        echo "Setting up $venv. torch's CPU build is a download of about 200 MB."
    else
        echo "Setting up $venv. On Linux, torch with CUDA is a download of about 3 GB."
        echo "Without a GPU, press Ctrl-C and add CPU=1 to get about 200 MB, as on other systems."
    fi
    "$python" -I -m venv --without-pip "$venv"
}

if [ "$step" = grader ]; then
    choose_python
    [ "$(version_of "$venv/bin/python")" = "$(version_of "$python")" ] || make_venv
    "$venv/bin/python" -P -c 'import pip' 2>/dev/null ||
        "$venv/bin/python" -I -m ensurepip --default-pip >/dev/null ||
        stop "This Python has no pip. On Debian or Ubuntu, install python$wanted-venv."
    echo "Installing the grader into $venv." >&2
    [ -z "$index" ] || pip_install --index-url "$index" "$torch"
    pip_install "$@" "$source/"
else
    list=$venv/requirements.txt
    "$venv/bin/grader" requirements --course "$course" >"$list"
    if [ -s "$list" ]; then
        echo "Installing what the assignments require: $(paste -s -d ' ' "$list")" >&2
        # A package such as torchvision has to match torch's version and build.
        pip_install ${index:+--extra-index-url "$index"} --requirement "$list" "$torch"
    fi
fi
