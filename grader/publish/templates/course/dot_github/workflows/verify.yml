# Tests the course's tests.
name: Verify

on: [push, workflow_dispatch]

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        id: python
        with:
          python-version-file: .python-version
      - uses: actions/cache@v5
        with:
          path: .venv
          key: venv-${{ runner.os }}-${{ steps.python.outputs.python-version }}-${{ hashFiles('.grader/pyproject.toml', 'assignments/*/assignment.toml') }}
      - name: Install the grader and the CPU build of torch
        run: make setup CPU=1
      - name: Verify
        run: make verify
