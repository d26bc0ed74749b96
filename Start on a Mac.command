#!/bin/sh
# A double click installs motoradapt beside this file, if that is needed, and opens the app.
cd "$(dirname "$0")" || exit
if [ ! -x .venv/bin/motoradapt ]; then
  for python in python3.13 python3.12 python3.11 python3.14 python3 ""; do
    [ -n "$python" ] || { echo "Install Python 3.13 from python.org first, and then try again."; exit 1; }
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
  done
  echo "Installing motoradapt. This takes a few minutes, and happens only once."
  "$python" -m venv .venv && .venv/bin/python -m pip install . || exit
fi
exec .venv/bin/motoradapt app "$HOME/Documents/motoradapt" "$@"
