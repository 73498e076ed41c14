# A thin front to the `grader` command. It sets up .venv the first time that it needs it.
#
#   ASSIGN=2.3      the assignment          EXERCISE=name   only that exercise
#   FILE=path       another file to check   DEBUG=1         stop at breakpoint()
#   CPU=1           install torch's CPU build, which is far smaller on Linux

PYTHON ?= python3
VENV ?= .venv
TORCH := torch==2.16.0
CPU_INDEX ?= https://download.pytorch.org/whl/cpu
# What pip installs the grader from, and the file that changes when that must be done again.
PACKAGE ?= ./.grader
PACKAGE_FILE ?= .grader/pyproject.toml

GRADER := $(VENV)/bin/grader
READY := $(VENV)/.ready

# An argument reaches the shell through the environment, so that any file name stays a name.
export ASSIGN EXERCISE FILE
ID = $(if $(ASSIGN),"$$ASSIGN")
WORK = $(ID) $(if $(EXERCISE),--exercise "$$EXERCISE") $(if $(FILE),--file "$$FILE")

.PHONY: help setup check watch notebook list hint doctor submit

help::
	@echo "make list                  the assignments, and how far you are"
	@echo "make check ASSIGN=ID       check your answers (EXERCISE=name for just one)"
	@echo "make watch ASSIGN=ID       check again each time that you save"
	@echo "make hint ASSIGN=ID EXERCISE=name    the next hint"
	@echo "make notebook ASSIGN=ID    the assignment as a notebook"
	@echo "make submit ASSIGN=ID      pack the file to hand in"
	@echo "make doctor                look over Python, torch and the GPU"

setup: $(READY)

$(VENV)/.torch:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and \
	  "Python 3.15 or newer is needed. Name one, as in: make PYTHON=python3.15")'
	@echo "Setting up $(VENV), once. $(if $(CPU),torch's CPU build is a download of about 200 MB.,On \
	Linux, torch with CUDA is a download of about 3 GB; elsewhere it is under 200 MB.)"
	@$(if $(CPU),,echo "Without a GPU, press Ctrl-C and add CPU=1 to get about 200 MB on Linux too.")
	@$(PYTHON) -m venv $(VENV)
	@$(VENV)/bin/python -m pip install --quiet $(TORCH) $(if $(CPU),$(if $(CPU_INDEX),--index-url $(CPU_INDEX)))
	@touch $@

$(READY): $(VENV)/.torch $(PACKAGE_FILE)
	@$(VENV)/bin/python -m pip install --quiet $(PACKAGE)
	@touch $@

check: $(READY)
	@$(GRADER) check $(WORK) $(if $(DEBUG),--debug)

watch: $(READY)
	@$(GRADER) check $(WORK) --watch

hint: $(READY)
	@$(GRADER) hint $(ID) $(if $(EXERCISE),"$$EXERCISE")

notebook: $(READY)
	@$(GRADER) notebook $(ID)

submit: $(READY)
	@$(GRADER) submit $(ID) $(if $(FILE),--file "$$FILE")

list doctor: $(READY)
	@$(GRADER) $@
