#!/usr/bin/env bash
# Installs halscope as users do, from a wheel and with `cargo install`, and runs each from outside
# the checkout, the wheel under pytest too. The argument is the Cargo profile: `dev` by default,
# which shares its dependencies with the tests' build, or `release`. The wheel is left in
# target/wheels/. PYTHON names the interpreter; if it has PyTorch, the tests that need that run too.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh

profile=${1:-dev}
python=${PYTHON:-python3}
root=$PWD
target=${CARGO_TARGET_DIR:-$root/target}
away=$(mktemp -d)
trap 'rm -rf "$away"' EXIT

# expect TEXT COMMAND...: the command succeeds and prints the text, with no tool of ours on PATH.
expect() {
  local text=$1 output
  shift
  echo "+ $*"
  output=$(cd "$away" && env -i PATH=/usr/bin:/bin HOME="$away" "$@")
  if [[ $output != *"$text"* ]]; then
    printf '%s\ntest-install.sh: expected "%s" in the above\n' "$output" "$text" >&2
    exit 1
  fi
}

pip() { "$away/venv/bin/pip" --quiet --disable-pip-version-check "$@"; }
pytest() {
  (cd "$away" && env -u PYTHONPATH PATH="$away/venv/bin:$PATH" pytest "$root/crates/python/tests" "$@")
}

# Its kernels are bytecode, so it runs on any processor.
cp testdata/captures/mlp-vmvx.ireereplay "$away/mlp.ireereplay"
kernel=main_dispatch_2_softmax

rm -rf "$target/wheels"
"$python" -m venv "$away/venv"
pip wheel --no-deps --wheel-dir "$target/wheels" --config-settings "build-args=--profile $profile" .
wheels=("$target"/wheels/halscope-*-cp310-abi3-*.whl)
pip install "${wheels[0]}"
expect $kernel venv/bin/halscope info mlp.ireereplay
expect $kernel venv/bin/python -c 'import halscope; print(halscope.open("mlp.ireereplay").dispatches[2].kernel)'
if [ "$(head -c 2 "$away/venv/bin/halscope")" = '#!' ]; then
  echo "test-install.sh: the halscope command is a script, not the executable" >&2
  exit 1
fi
pip install "${wheels[0]}[run]"
expect $kernel venv/bin/halscope trace mlp.ireereplay
pip install "${wheels[0]}[record]"
cp testdata/ir/dense.onnx "$away"
expect "" venv/bin/halscope record dense.onnx --input=2x8xf32=1 -o dense.ireereplay
expect executable-sources.mlir venv/bin/halscope extract dense.ireereplay -o dense

pip install --constraint scripts/requirements.txt "${wheels[0]}[record,onnx]" ml_dtypes pytest safetensors
pytest -m "not with_torch and not with_cuda_tensors"
if [[ " ${HALSCOPE_REQUIRE:-} " == *" with_torch "* ]] || "$python" -c 'import torch' 2>/dev/null; then
  # PyTorch is too large to install afresh, so from here on the environment sees the interpreter's.
  "$python" -m venv --system-site-packages --without-pip "$away/venv"
  pip install onnxscript
  pytest -m with_torch
else
  echo "Not run: with_torch, which needs PyTorch in $python"
fi

# A repository of the working tree, so that uncommitted changes count and a shallow clone will do.
# Cargo caches each URL, so this one stays the same. It resolves and installs from there, but takes
# what compiled crates it can from the wheel's build.
snapshot=$target/install.git
git init --quiet --bare "$snapshot"
in_snapshot() { git --git-dir="$snapshot" --work-tree="$root" "$@"; }
in_snapshot add --all
in_snapshot diff --cached --quiet ||
  in_snapshot -c user.name=halscope -c user.email= -c commit.gpgsign=false \
    commit --quiet --no-verify --message Snapshot
(cd "$away" && cargo install --locked --git "file://$snapshot" halscope \
  --profile "$profile" --target-dir "$target" --root cargo)
expect $kernel cargo/bin/halscope info mlp.ireereplay
echo "Both installations work."
