ROOT := $(patsubst ./,,$(dir $(lastword $(MAKEFILE_LIST))))
SOURCE := $(ROOT).
PIP_FLAGS := --editable
MORE_TARGETS := demo test lint bench
include $(SOURCE)/grader/publish/templates/course.mk
include $(SOURCE)/grader/publish/templates/staff.mk

DEV := $(VENV)/.has-tools

help::
	@echo "make demo                  grade a made-up class"
	@echo "make test, lint, bench     work on the grader itself"

demo: $(READY)
	@$(VENV)/bin/python -m benchmarks.demo

$(DEV): $(VENV)/.has-grader
	@$(VENV)/bin/python -m pip install --quiet --editable '$(SOURCE)[dev]'
	@touch $@

test: $(READY) $(DEV)
	$(VENV)/bin/pytest -n 2 --dist loadfile

lint: $(DEV)
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

bench: $(READY) $(DEV)
	$(VENV)/bin/python -m benchmarks $(ONLY)
