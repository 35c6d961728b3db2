#!/usr/bin/env bash
# Lays out the C library of target/PROFILE as under a prefix, in target/include and target/lib.
#
# Usage: scripts/c-prefix.sh PROFILE
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(scripts/version.sh)
mkdir -p target/include target/lib/{pkgconfig,cmake/stockade}
ln -sfn ../../bindings/c/include/stockade.h target/include/stockade.h
ln -sfn "../$1/libstockade.so" "../$1/libstockade.a" target/lib
for file in bindings/c/packaging/*; do
    [[ $file == *.pc ]] && folder=pkgconfig || folder=cmake/stockade
    sed "s/@VERSION@/$version/" "$file" >"target/lib/$folder/${file##*/}"
done
