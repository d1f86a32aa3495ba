#!/usr/bin/env bash
# Checks, from x86-64 Linux, the code that is written for other machines.
#
#   scripts/cross.sh                   both checks
#   scripts/cross.sh macos [ARGS...]   clippy for Apple silicon; ARGS (such as
#                                      `-p halscope-hash`) replace `--workspace`
#   scripts/cross.sh arm [ARGS...]     the hash crate's tests on 64-bit Arm, under
#                                      qemu; ARGS go to `cargo test`
#
# Missing Rust targets come from rustup or, failing that, from conda-forge into
# .tools/cross. A missing emulator or linker comes from apt.
set -euo pipefail
cd "$(dirname "$0")/.."

macos=aarch64-apple-darwin
arm=aarch64-unknown-linux-gnu
toolchain=$PWD/.tools/cross
rust_version=1.94.0

fail() {
    echo "cross.sh: $*" >&2
    exit 2
}

has_target() {
    [[ -d $(rustc --print sysroot)/lib/rustlib/$1 ]]
}

need_target() {
    has_target "$1" && return
    if [[ ! -d $toolchain/lib/rustlib/$1 ]]; then
        rustup target add "$1" 2>/dev/null && return
        command -v micromamba >/dev/null ||
            fail "rustup cannot add $1, and there is no micromamba to get it from conda-forge"
        micromamba create --quiet --yes --prefix "$toolchain" --channel conda-forge \
            "rust=$rust_version" "rust-std-$macos=$rust_version" "rust-std-$arm=$rust_version"
    fi
    # Only Rust's own programs: the environment also holds a C toolchain.
    mkdir -p "$toolchain/rust-bin"
    for program in cargo cargo-clippy clippy-driver rustc rustdoc; do
        ln -sf "../bin/$program" "$toolchain/rust-bin/"
    done
    PATH=$toolchain/rust-bin:$PATH
    export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc
}

need_emulator() {
    command -v qemu-aarch64 >/dev/null && command -v aarch64-linux-gnu-gcc >/dev/null && return
    local packages=(qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross) sudo=()
    command -v apt-get >/dev/null || fail "install your system's equivalents of ${packages[*]}"
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" apt-get install -qq --no-install-recommends "${packages[@]}"
}

check_macos() (
    need_target $macos
    (($#)) || set -- --workspace
    # Clippy links nothing, so dependencies in C need not be compiled.
    export CC_aarch64_apple_darwin=true AR_aarch64_apple_darwin=true
    cargo-clippy clippy "$@" --all-targets --target $macos -- -D warnings
)

check_arm() (
    need_target $arm
    need_emulator
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu"
    # The NEON kernel has two forms: without the SHA-3 extension, and with it.
    for cpu in cortex-a72 max; do
        QEMU_CPU=$cpu cargo test -p halscope-hash --tests --target $arm "$@"
    done
)

case ${1:-} in
"")
    check_macos
    check_arm
    ;;
macos) check_macos "${@:2}" ;;
arm) check_arm "${@:2}" ;;
*) fail "expected 'macos' or 'arm', not '$1'" ;;
esac
