#!/usr/bin/env bash
# Copies what `make build` made to PREFIX: the command, the C library, the compiler and the sysroot.
#
# Usage: scripts/install.sh PREFIX
set -euo pipefail

prefix=$(realpath --canonicalize-missing "${1:?name the prefix}")
cd "$(dirname "$0")/.."

STOCKADE_HOME=target/lib/stockade scripts/bundle-tools.sh "$prefix/lib/stockade" stockade-cli stockade-c
install -D --target-directory "$prefix/bin" target/release/stockade
for alias in cc c++ ar ranlib; do
    ln -sfn stockade "$prefix/bin/stockade-$alias"
done
install --target-directory "$prefix/lib" target/release/libstockade.so
target/lib/stockade/llvm/bin/llvm-objcopy --strip-debug --remove-section=.llvmbc --remove-section=.llvmcmd \
    target/release/libstockade.a "$prefix/lib/libstockade.a"

copy() {
    install -D --mode=644 --target-directory "$prefix/$1" "${@:2}"
}
copy include target/include/stockade.h
copy lib/pkgconfig target/lib/pkgconfig/*
copy lib/cmake/stockade target/lib/cmake/stockade/*
copy share/doc/stockade README.md
copy share/doc/stockade/docs docs/*.md
