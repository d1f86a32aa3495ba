#!/usr/bin/env bash
# Fuzzing; see docs/fuzzing.md.
#
#   scripts/fuzz.sh check                  formats, lints and type-checks fuzz/ (no cargo-fuzz needed)
#   scripts/fuzz.sh build                  writes the seeds and builds the targets
#   scripts/fuzz.sh run NAME [FLAG...]     runs fuzz_NAME, once built; the flags are libFuzzer's
#   scripts/fuzz.sh                        builds, then runs every target for ten minutes
set -euo pipefail
cd "$(dirname "$0")/.."

build() {
  cargo run --quiet -p halscope-harness --example seeds fuzz/corpus
  # Without a sanitizer, cargo-fuzz works on stable Rust. The parsers have no unsafe code.
  cargo fuzz build --sanitizer none --debug-assertions --codegen-units 16
}

run() {
  local target=fuzz_$1
  shift
  mkdir -p "fuzz/artifacts/$target"
  # One thread keeps a run repeatable.
  RAYON_NUM_THREADS=1 "fuzz/target/$(rustc --print host-tuple)/release/$target" \
    -max_total_time=600 -rss_limit_mb=1024 -malloc_limit_mb=2048 -timeout=10 -max_len=65536 \
    -print_final_stats=1 -artifact_prefix="fuzz/artifacts/$target/" "$@" "fuzz/corpus/$target"
}

case ${1:-all} in
check)
  cargo fmt --manifest-path fuzz/Cargo.toml --check
  # libFuzzer itself takes a C++ compiler and a minute to build, and nothing is linked here.
  cargo clippy --manifest-path fuzz/Cargo.toml --target-dir target --no-default-features -- -D warnings
  ;;
build) build ;;
run) run "${@:2}" ;;
all)
  build
  for source in fuzz/targets/*.rs; do
    run "$(basename "$source" .rs)"
  done
  ;;
*)
  echo "usage: scripts/fuzz.sh [check | build | run NAME [FLAG...]]" >&2
  exit 2
  ;;
esac
