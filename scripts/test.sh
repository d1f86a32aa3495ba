#!/usr/bin/env bash
# Runs every test that this machine can, after installing the pinned tools into .tools/.
# `scripts/test.sh dump` runs the tests with "dump" in their names. Flags go to Rust's harness.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh

# can_run NAME NEEDS PROBE...: fails, and notes the group as left out, if the probe fails.
# CI must have what it can install, so there a missing requirement fails its tests instead.
can_run() {
  local name=$1 needs=$2
  shift 2
  if [[ " ${HALSCOPE_REQUIRE:-} " != *" $name "* ]] && ! "$@" >/dev/null 2>&1; then
    left_out+="  $name: needs $needs"$'\n'
    return 1
  fi
}
# A group is a name of modules in Rust, and a mark in Python.
group() { can_run "$@" || skips+=(--skip "$1::"); }
python_group() { can_run "$@" || marks+="${marks:+ and }not $1"; }
has() { for program; do command -v "$program" || return; done; }
has_any() { for program; do command -v "$program" && return; done; }
has_gpu() { nvidia-smi || [ "$(uname)" = Darwin ]; }
has_cuda_libraries() { nvidia-smi && .tools/venv/bin/python -c 'import cupy, jax, torch'; }
has_vulkan() { .tools/iree/iree-run-module --list_devices=vulkan | grep vulkan://; }

skips=()
marks=
left_out=
group with_corpus "HALSCOPE_CORPUS, a folder of third-party samples" test -n "${HALSCOPE_CORPUS:-}"
group with_avx2 "a CPU with AVX2; no other test ran that kernel either" grep -w avx2 /proc/cpuinfo
group with_avx512 "a CPU with AVX-512; no other test ran that kernel either" grep -w avx512f /proc/cpuinfo
group with_gpu "an NVIDIA GPU or a Mac" has_gpu
group with_ane "a Mac with a Neural Engine" test "$(uname -sm)" = "Darwin arm64"
group with_vulkan "a Vulkan device, such as Mesa's lavapipe" has_vulkan
group with_browser "Chromium on PATH" has_any chromium chromium-browser google-chrome
group with_binutils "objdump and spirv-dis on PATH" has objdump spirv-dis
python_group with_torch "torch and onnxscript in .tools/venv" .tools/venv/bin/python -c 'import onnxscript, torch'
python_group with_cuda_tensors "an NVIDIA GPU, and torch, cupy and jax for it in .tools/venv" has_cuda_libraries

status=0
cargo test --workspace --locked --no-fail-fast -- --include-ignored ${skips[@]+"${skips[@]}"} "$@" ||
  status=$?

# With --tests, the module is linked from the crates that were just compiled.
cargo build --workspace --locked --lib --bins --tests
built=$(cd "${CARGO_TARGET_DIR:-target}/debug" && pwd)
[ "$(uname)" = Darwin ] && suffix=dylib || suffix=so
ln -sf "$built/lib_native.$suffix" crates/python/halscope/_native.abi3.so
names=
for word; do [[ $word == -* ]] || names+="${names:+ or }$word"; done
# pytest exits 5 when no test has such a name.
PATH=$built:$PATH PYTHONPATH=$PWD/crates/python .tools/venv/bin/python -m pytest -m "$marks" -k "$names" ||
  [[ $? == 5 && -n $names ]] || status=1

[ -z "$left_out" ] || printf 'Not run on this machine:\n%s' "$left_out"
((status == 0))
