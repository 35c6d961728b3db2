#!/usr/bin/env bash
# Packs what `make build` made into target/dist.
#
# Usage: scripts/dist.sh [archive] [wheel] [npm]
set -euo pipefail
cd "$(dirname "$0")/.."

readonly dist=$PWD/target/dist
export STOCKADE_HOME=$PWD/target/lib/stockade

(($# > 0)) || set -- archive wheel npm
mkdir -p "$dist"
for package; do
    case $package in
        archive)
            name=stockade-$(scripts/version.sh)-x86_64-linux
            rm -rf "$dist"/stockade-*-linux{,.tar.gz}
            scripts/install.sh "$dist/$name"
            tar --create --gzip --file "$dist/$name.tar.gz" --sort=name --owner=0 --group=0 --numeric-owner \
                --directory "$dist" --remove-files "$name"
            ;;
        wheel)
            rm -f "$dist"/*.whl
            python3 -m pip wheel --quiet --no-deps --wheel-dir "$dist" .
            ;;
        npm)
            rm -f "$dist"/*.tgz
            npm pack ./bindings/node --loglevel=warn --pack-destination "$dist"
            ;;
        *)
            echo "dist: there is no package $package; choose from: archive wheel npm" >&2
            exit 1
            ;;
    esac
done
ls -1 "$dist"/*
