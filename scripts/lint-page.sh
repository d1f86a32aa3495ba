#!/usr/bin/env bash
# Lints, format-checks and type-checks the report's page. Needs Node.js 20 or later.
# Arguments go to Biome: `scripts/lint-page.sh --write` reformats.
set -euo pipefail
cd "$(dirname "$0")/.."

pinned=(@biomejs/biome@2.6.11 typescript@7.1.2)
tools=$PWD/.tools/node
if [ "$(cat "$tools/installed.txt" 2>/dev/null)" != "${pinned[*]}" ]; then
  mkdir -p "$tools"
  npm install --prefix "$tools" --no-save --no-audit --no-fund --loglevel=error "${pinned[@]}"
  echo "${pinned[*]}" >"$tools/installed.txt"
fi

cd crates/report/page
"$tools/node_modules/.bin/biome" check --error-on-warnings "$@" .
"$tools/node_modules/.bin/tsc" --project .
