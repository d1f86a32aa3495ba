#!/usr/bin/env bash
# Runs every test that this machine can, after installing the pinned tools into .tools/.
# Arguments go to the test harness: `scripts/test.sh dump` runs the tests with "dump" in their names.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh

skips=()
# group MODULE NEEDS PROBE...: leaves out the tests in modules of that name if the probe fails.
# CI must have what it can install, so there a missing requirement fails its tests instead.
group() {
  local module=$1 needs=$2
  shift 2
  if [[ " ${HALSCOPE_REQUIRE:-} " != *" $module "* ]] && ! "$@" >/dev/null 2>&1; then
    skips+=(--skip "$module::")
    left_out+="  $module: needs $needs"$'\n'
  fi
}
has() { for program; do command -v "$program" || return; done; }
has_any() { for program; do command -v "$program" && return; done; }
has_gpu() { nvidia-smi || [ "$(uname)" = Darwin ]; }
has_vulkan() { .tools/iree/iree-run-module --list_devices=vulkan | grep vulkan://; }

left_out=
group with_corpus "HALSCOPE_CORPUS, a folder of third-party samples" test -n "${HALSCOPE_CORPUS:-}"
group with_avx2 "a CPU with AVX2; no other test ran that kernel either" grep -w avx2 /proc/cpuinfo
group with_avx512 "a CPU with AVX-512; no other test ran that kernel either" grep -w avx512f /proc/cpuinfo
group with_gpu "an NVIDIA GPU or a Mac" has_gpu
group with_ane "a Mac with a Neural Engine" test "$(uname -sm)" = "Darwin arm64"
group with_vulkan "a Vulkan device, such as Mesa's lavapipe" has_vulkan
group with_browser "Chromium on PATH" has_any chromium chromium-browser google-chrome
group with_binutils "objdump and spirv-dis on PATH" has objdump spirv-dis

cargo test --workspace --locked --no-fail-fast -- --include-ignored ${skips[@]+"${skips[@]}"} "$@"
[ -z "$left_out" ] || printf 'Not run on this machine:\n%s' "$left_out"
