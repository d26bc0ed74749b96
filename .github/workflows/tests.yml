# The README's test command, on the three systems.
name: tests

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      # Every core already has a process.
      OPENBLAS_NUM_THREADS: "1"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          # The newest for which the extra `matlab` needs no compiler.
          python-version: "3.13"
      - name: Run the README's test command
        shell: bash
        run: |
          line=$(grep -m 1 'venv.*bin/pytest' README.md | tr -d '\r')
          if [ "$RUNNER_OS" = Windows ]; then
            line=${line//.venv\/bin/.venv/Scripts}
            line=${line/python3/python}
          fi
          bash -c "$line"
