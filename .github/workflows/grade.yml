# Grades students' repos with the hidden suites. It runs here, in the staff's private repo, and
# writes nothing to theirs. It needs repos.csv, and a secret STUDENT_REPOS_TOKEN that reads them.
name: Grade

on:
  workflow_dispatch:
    inputs:
      assignment:
        description: The assignment, such as 2.3
        required: true
        type: string

permissions:
  contents: read

env:
  ASSIGN: ${{ inputs.assignment }}

jobs:
  # Has the token, and runs no student code.
  fetch:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - name: Stop in a public repo
        env:
          PRIVATE: ${{ github.event.repository.private }}
        run: |
          if [ "$PRIVATE" != true ]; then
            echo "::error::Anyone could read this run's grades and hidden tests. Use a private repo."
            exit 1
          fi
      - &checkout
        uses: actions/checkout@v6
        with:
          persist-credentials: false
      - &python
        uses: actions/setup-python@v6
        id: python
        with:
          python-version-file: .python-version
      - uses: actions/cache@v5
        with: &venv
          path: .venv
          key: venv-${{ runner.os }}-${{ steps.python.outputs.python-version }}-${{ hashFiles('pyproject.toml', '.grader/pyproject.toml', 'assignments/*/assignment.toml') }}
      - &install
        name: Install the grader and the CPU build of torch
        run: make setup CPU=1
      - name: Fetch the students' work
        env:
          TOKEN: ${{ secrets.STUDENT_REPOS_TOKEN }}
          # git gives the token to this server only, whatever repos.csv names.
          GIT_CONFIG_COUNT: "1"
          GIT_CONFIG_KEY_0: credential.${{ github.server_url }}.helper
          GIT_CONFIG_VALUE_0: '!f() { echo username=x-access-token; echo "password=$TOKEN"; }; f'
        run: .venv/bin/grader fetch "$ASSIGN" repos.csv submissions
      - uses: actions/upload-artifact@v6
        with:
          name: submissions
          path: submissions
          overwrite: true

  # Runs student code, in the sandbox, on a machine that never gets that token.
  grade:
    needs: fetch
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - *checkout
      - *python
      - uses: actions/cache/restore@v5
        with: *venv
      - *install
      - uses: actions/download-artifact@v7
        with:
          name: submissions
          path: submissions
      - name: Grade
        shell: bash
        run: .venv/bin/grader grade "$ASSIGN" submissions | tee summary.txt
      - name: Summarise
        if: ${{ !cancelled() }}
        run: sed 's/^/    /' summary.txt >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: grades
          path: grades
          overwrite: true
