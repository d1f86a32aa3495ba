name: Test

on:
  push:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  CARGO_TERM_COLOR: always
  RUSTUP_TOOLCHAIN: "1.94"

jobs:
  test:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: Linux, runner: ubuntu-24.04 }
          - { name: Apple silicon, runner: macos-15 }
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # The API check reads the first release's commit.
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy
      - name: Lint
        run: cargo clippy --workspace --all-targets --locked -- -D warnings
      - name: Check the public crates against the first release
        if: runner.os == 'Linux'
        run: scripts/semver.sh

      - name: Test, with IREE on the CPU and on Vulkan
        if: runner.os == 'Linux'
        env:
          HALSCOPE_REQUIRE: with_binutils with_vulkan
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends binutils mesa-vulkan-drivers spirv-tools
          scripts/test.sh

      # Most captures in testdata/ hold x86-64 code, so the tests that replay them are left to Linux.
      - name: Test
        if: runner.os == 'macOS'
        run: cargo test --workspace --locked --no-fail-fast
      - name: Test Metal
        if: runner.os == 'macOS' && !cancelled()
        run: |
          cargo test --workspace --locked --no-fail-fast -- --ignored with_gpu::
          cargo run --locked -p halscope -- hash-bench --backend metal --count 2^16

      - name: Install from a wheel, test the package, and install with Cargo
        if: runner.os == 'Linux'
        env:
          HALSCOPE_REQUIRE: with_torch
        run: |
          pip install torch --index-url https://download.pytorch.org/whl/cpu
          scripts/test-install.sh release
      - name: Install from a wheel and with Cargo
        if: runner.os == 'macOS'
        env:
          # The others replay x86-64 code.
          PYTEST_ADDOPTS: -k test_hash
        run: scripts/test-install.sh release
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ runner.os }}
          path: target/wheels/*.whl
