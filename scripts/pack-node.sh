#!/usr/bin/env bash
# What `npm pack` runs around packing bindings/node, which must hold plain files meanwhile.
#
# Usage: scripts/pack-node.sh before|after
set -euo pipefail
exec >&2
target=$(realpath --canonicalize-missing "${CARGO_TARGET_DIR:-$(dirname "$0")/../target}")
cd "$(dirname "$0")/../bindings/node"

addon=$target/release/libstockade_node.so
rm -rf stockade.node lib
case ${1:?say before or after} in
    before)
        ../../scripts/bundle-tools.sh lib/stockade stockade-node
        cargo build --release --locked --package stockade-node --target-dir "$target"
        cp "$addon" stockade.node
        ;;
    after) ln --symbolic --relative "$addon" stockade.node ;;
    *) exit 2 ;;
esac
