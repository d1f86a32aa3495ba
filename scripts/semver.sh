#!/usr/bin/env bash
# Checks that the two public crates still offer all that the first release did.
# The first run builds the pinned checker into .tools/. Needs the repository's history.
set -euo pipefail
cd "$(dirname "$0")/.."

first_release=a77fcdb
version=0.51.0
checker=.tools/cargo-semver-checks-$version

if ! git cat-file -e "$first_release^{commit}" 2>/dev/null; then
  echo "commit $first_release is not in this clone; \`git fetch --unshallow\` brings it" >&2
  exit 2
fi
if [ ! -x "$checker/bin/cargo-semver-checks" ]; then
  # Unoptimised, it builds several times sooner, and two small crates do not need it fast.
  # Its manifest optimises its dependencies even with --debug.
  cargo install --quiet --locked --debug --root "$checker" \
    --config 'profile.dev.debug=false' \
    --config 'profile.dev.package."*".opt-level=0' \
    --config 'profile.dev.package."*".debug=false' \
    "cargo-semver-checks@$version"
fi

baseline=$(mktemp -d)
trap 'rm -rf "$baseline"' EXIT
git archive "$first_release" Cargo.toml Cargo.lock crates | tar -x -C "$baseline"
# Without a release type, raising the version would excuse any break.
"$checker/bin/cargo-semver-checks" semver-checks --baseline-root "$baseline" --release-type minor \
  --package halscope-capture --package halscope-hash
