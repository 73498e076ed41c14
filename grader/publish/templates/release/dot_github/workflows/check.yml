# Checks the assignments that you have begun, with the public tests.
name: Check

on: [push, workflow_dispatch]

permissions:
  contents: read

concurrency:
  group: check-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        id: python
        with:
          python-version-file: .python-version
      - uses: actions/cache/restore@v5
        id: cache
        with:
          path: .venv
          key: venv-${{ runner.os }}-${{ steps.python.outputs.python-version }}-${{ hashFiles('.grader/pyproject.toml', 'assignments/*/assignment.toml') }}
      - name: Install the grader and the CPU build of torch
        run: make setup CPU=1
      # Saved here, because a job that fails saves nothing at its end, and most checks fail at first.
      - uses: actions/cache/save@v5
        if: steps.cache.outputs.cache-hit != 'true'
        with:
          path: .venv
          key: ${{ steps.cache.outputs.cache-primary-key }}
      - name: Check
        run: .venv/bin/grader ci
