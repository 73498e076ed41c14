PACKAGE := --editable .
PACKAGE_FILE := pyproject.toml
include grader/publish/templates/course.mk

DEV := $(VENV)/.dev
DIR ?= ../course-for-students
export SUBMISSIONS ROSTER DIR

.PHONY: demo grade verify release test lint bench

help::
	@echo "make demo                  grade a made-up class"
	@echo "make grade ASSIGN=ID SUBMISSIONS=download.zip    grade a class (ROSTER=file.csv)"
	@echo "make verify                test the course's tests"
	@echo "make release DIR=folder    build the student's copy"
	@echo "make test, lint, bench     work on the grader itself"

demo: $(READY)
	@$(VENV)/bin/python -m benchmarks.demo

grade: $(READY)
	@$(GRADER) grade "$$ASSIGN" $(if $(SUBMISSIONS),"$$SUBMISSIONS") $(if $(ROSTER),--roster "$$ROSTER")

verify: $(READY)
	@$(GRADER) verify $(ID)

release: $(READY)
	@$(GRADER) release "$$DIR" $(ID)

$(DEV): $(READY)
	@$(VENV)/bin/python -m pip install --quiet --editable '.[dev]'
	@touch $@

test: $(DEV)
	$(VENV)/bin/pytest -n 2 --dist loadfile

lint: $(DEV)
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

bench: $(DEV)
	$(VENV)/bin/python -m benchmarks $(ONLY)
