#!/usr/bin/env bash
# Checks the format, the lints and the types of all code: Rust, Python, shell and the report's page.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh
PATH=$PWD/.tools/venv/bin:$PATH

cargo fmt --all --check
cargo clippy --workspace --all-targets --locked -- -D warnings
scripts/fuzz.sh check
RUSTDOCFLAGS="-D warnings" cargo doc --no-deps --locked -p halscope-capture -p halscope-hash

ruff check --no-cache .
ruff format --no-cache --check .
mypy --cache-dir target/mypy --strict --ignore-missing-imports scripts crates/replay/src/toolchain \
  crates/python/halscope crates/python/benches crates/python/wheel
shellcheck .ci/run scripts/*.sh
scripts/lint-page.sh
