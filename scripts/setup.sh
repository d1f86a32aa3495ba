#!/usr/bin/env bash
# Installs the pinned tools that tests and benchmarks use into .tools/. Needs Python 3.10 or later.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! cmp -s scripts/requirements.txt .tools/installed.txt; then
  [ -x .tools/venv/bin/pip ] || python3 -m venv .tools/venv
  .tools/venv/bin/pip install --quiet --requirement scripts/requirements.txt
  # The commands on the environment's PATH are Python launchers; these are the programs.
  native=$(.tools/venv/bin/python -c 'import iree._runtime_libs as libs; print(libs.__path__[0])')
  ln -sfn "$native" .tools/iree
  cp scripts/requirements.txt .tools/installed.txt
fi
