#!/usr/bin/env bash
# Builds the compiler and the sysroot alone, into the folder HOME, and installs nothing else.
#
# Usage: scripts/build-tools.sh HOME
#
# target/lib/stockade is brought up to date. Any other HOME is made whole or not at all, and left alone
# if it exists. STOCKADE_WORK names a folder for the intermediate files, which other copies of the source
# can share.
set -euo pipefail
exec >&2

home=$(realpath --canonicalize-missing "${1:?name the folder to make}")
cd -P "$(dirname "$0")/.."
own_home=$(realpath --canonicalize-missing target/lib/stockade)
[[ $home == "$own_home" || ! -e $home ]] || exit 0

# What an enclosing build has set is meant for its own code. pip's path also hides pip itself.
unset CARGO_BUILD_TARGET CARGO_BUILD_BUILD_DIR CARGO_ENCODED_RUSTFLAGS RUSTFLAGS RUSTC_WORKSPACE_WRAPPER
unset PYTHONPATH PYTHONNOUSERSITE
llvm=$(scripts/setup.sh check)

if [[ -n ${STOCKADE_WORK:-} ]]; then
    work=$(realpath --canonicalize-missing "$STOCKADE_WORK")
elif [[ -e .cargo-ok ]]; then
    # Cargo's copies of a source are not for writing.
    work=$home.work
else
    work=$PWD/target
fi
tools=$work/lib/stockade
mkdir -p "$tools" "$(dirname "$home")"
exec {lock}>"$work/tools.lock"
flock "$lock"
[[ $home == "$own_home" || ! -e $home ]] || exit 0

guest=$PWD/guest
if [[ -n ${STOCKADE_WORK:-} ]]; then
    # Cargo would take another copy's crates for this one's.
    [[ $work/guest -ef $guest ]] || cargo clean --quiet --release --locked --target-dir "$work" --workspace
    # The sysroot's steps are keyed by their paths too, so each copy must appear at the same one.
    ln -sfn "$guest" "$work/guest"
    guest=$work/guest
fi

echo "Building Stockade's compiler and sysroot. The first time takes a few minutes."
cargo build --release --locked --target-dir "$work" --package stockade-compiler --package stockade-sysroot
ln -sfn ../../release/stockade-compiler "$tools/stockade-compiler"
ln -sfn "$llvm" "$tools/llvm"
"$work/release/stockade-sysroot" --llvm "$llvm/bin" --compiler "$tools/stockade-compiler" \
    --guest "$guest" --work "$work/sysroot-work" -o "$tools/sysroot"

if [[ ! $home -ef $tools ]]; then
    rm -rf "$home.partial"
    mkdir "$home.partial"
    cp --recursive --dereference "$tools/stockade-compiler" "$tools/sysroot" "$home.partial"
    ln -s "$llvm" "$home.partial/llvm"
    rm -rf "$home"
    mv "$home.partial" "$home"
    rm -rf "$home.work"
fi
