# The grader's tests, and `grader verify` on the course.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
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
          key: dev-${{ runner.os }}-${{ steps.python.outputs.python-version }}-${{ hashFiles('pyproject.toml') }}
      - uses: mamba-org/setup-micromamba@v2 # .ci/run gets actionlint with it
      - name: Install the grader and the CPU build of torch
        run: make setup CPU=1
      - name: Lint, test and verify
        run: .ci/run
