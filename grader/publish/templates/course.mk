# A thin front to the `grader` command. It sets up .venv when that is missing or out of date.
#
#   ASSIGN=2.3      the assignment          EXERCISE=name   only that exercise
#   FILE=path       another file to check   DEBUG=1         stop at breakpoint()
#   DEVICE=cpu      cpu, cuda or auto       ALL=1           show every failure in full
#   PYTHON=path     the Python for .venv    CPU=1           install torch's small CPU build

# ROOT is the way to the top of the course, since an assignment's folder includes this file too.
# The grader's own Makefile sets these itself.
ifneq ($(origin ROOT),file)
ROOT := $(patsubst ./,,$(dir $(lastword $(MAKEFILE_LIST))))
SOURCE := $(ROOT).grader
PIP_FLAGS :=
endif
VENV ?= $(ROOT).venv
CPU_INDEX ?= https://download.pytorch.org/whl/cpu
GRADER := $(VENV)/bin/grader
READY := $(VENV)/.has-requirements

TAKE_WORDS := check watch hint notebook submit grade verify release gradescope
TARGETS := all help setup list doctor $(TAKE_WORDS) $(MORE_TARGETS)
.PHONY: $(TARGETS)

# `make check 2.3 jacobian` stands for `make check ASSIGN=2.3 EXERCISE=jacobian`.
FIRST := $(filter $(TAKE_WORDS),$(firstword $(MAKECMDGOALS)))
WORDS := $(if $(FIRST),$(filter-out $(TARGETS),$(MAKECMDGOALS)))
TYPED := $(wildcard $(ROOT)assignments/$(firstword $(WORDS))/assignment.toml)
HERE := $(if $(TYPED),,$(if $(wildcard assignment.toml),$(notdir $(lastword $(CURDIR)))))
NAMED := $(or $(ASSIGN),$(HERE)) $(WORDS)
ASSIGN ?= $(word 1,$(NAMED))
EXERCISE ?= $(word 2,$(NAMED))

# An argument reaches the shell through the environment, so that any file name stays a name.
export ASSIGN EXERCISE FILE DEVICE PYTHON CPU CPU_INDEX
ID = $(if $(ASSIGN),"$$ASSIGN")
WORK = $(ID) $(if $(EXERCISE),--exercise "$$EXERCISE") $(if $(FILE),--file "$$FILE") \
	$(if $(DEVICE),--device "$$DEVICE")

# A failed check is an answer, and make should not add its own error to it. Under --question, make
# runs the lines that start with + and passes an exit status of 1 on without a word. macOS's
# make 3 cannot, so there a failed check exits with 0, except in CI.
RUN :=
FORGIVE :=
ifeq ($(filter-out $(WORDS),$(MAKECMDGOALS))$(findstring n,$(firstword -$(MAKEFLAGS))),check)
ifeq ($(filter 3.%,$(MAKE_VERSION)),)
MAKEFLAGS += --question
unexport MAKEFLAGS
RUN := +
else ifndef CI
FORGIVE := || test $$? = 1
endif
endif

all: $(if $(wildcard $(VENV))$(PYTHON)$(CPU),setup) help

help::
	@echo "make list                  the assignments, and how far you are"
	@echo "make check ASSIGN=ID       check your answers (EXERCISE=name for just one)"
	@echo "make watch ASSIGN=ID       check again each time that you save"
	@echo "make hint ASSIGN=ID EXERCISE=name    the next hint"
	@echo "make notebook ASSIGN=ID    the assignment as a notebook"
	@echo "make submit ASSIGN=ID      pack the file to hand in"
	@echo "make doctor                look over Python, torch and the GPU"

setup: $(READY)

INSTALL = $(RUN)@sh $(SOURCE)/grader/publish/install.sh $(ROOT). $(VENV) $(SOURCE)

# The empty rule makes a Python that has gone count as a change.
$(VENV)/bin/python:
$(VENV)/.has-grader: $(VENV)/bin/python $(ROOT).python-version $(SOURCE)/pyproject.toml
	$(INSTALL) grader $(PIP_FLAGS) && touch $@

$(READY): $(VENV)/.has-grader $(wildcard $(ROOT)assignments/*/assignment.toml)
	$(INSTALL) requirements && touch $@

check: $(READY)
	$(RUN)@$(GRADER) check $(WORK) $(if $(DEBUG),--debug) $(if $(ALL),--all) $(FORGIVE)

watch: $(READY)
	@$(GRADER) check $(WORK) $(if $(ALL),--all) --watch

hint: $(READY)
	@$(GRADER) hint $(ID) $(if $(EXERCISE),"$$EXERCISE")

notebook: $(READY)
	@$(GRADER) notebook $(ID)

submit: $(READY)
	@$(GRADER) submit $(ID) $(if $(FILE),--file "$$FILE")

list doctor: $(READY)
	@$(GRADER) $@

ifdef WORDS
.PHONY: $(WORDS)
$(WORDS):
	$(RUN)@:
endif
