#!/usr/bin/env bash
# Replaces FOLDER with a package's lib/stockade: the compiler, the sysroot, and the notices for these and
# for each CRATE. It holds plain files only. The tools are built first, unless STOCKADE_HOME has them.
#
# Usage: scripts/bundle-tools.sh FOLDER [CRATE...]
set -euo pipefail
exec >&2

folder=${1:?name the folder to make}
shift
scripts=$(dirname "$0")

tools=${STOCKADE_HOME:-}
if [[ -z $tools ]]; then
    tools=$scripts/../target/lib/stockade
    "$scripts/build-tools.sh" "$tools"
fi
if [[ $folder != *lib/stockade || $folder -ef $tools ]]; then
    echo "bundle-tools: $folder would be replaced; name the lib/stockade of a package"
    exit 1
fi

rm -rf "$folder"
mkdir -p "$folder"
cp --recursive --dereference "$tools/stockade-compiler" "$tools/sysroot" "$folder"
# The stamps are the builder's, and the licences go into the notices.
find "$folder/sysroot" -name '*.key' -delete
python3 "$scripts/notices.py" "$folder/sysroot/licences" stockade-compiler "$@" >"$folder/THIRD-PARTY-NOTICES.txt"
rm -r "$folder/sysroot/licences"
