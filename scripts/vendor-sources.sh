#!/usr/bin/env bash
# Unpacks the third-party C sources that bench/sources/Cargo.lock pins into target/sources/CRATE.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo vendor --quiet --locked --respect-source-config --manifest-path bench/sources/Cargo.toml \
    target/sources >/dev/null
