#!/usr/bin/env bash
# Prints Stockade's version.
set -euo pipefail
sed --quiet 's/^version = "\(.*\)"$/\1/p' "$(dirname "$0")/../Cargo.toml"
