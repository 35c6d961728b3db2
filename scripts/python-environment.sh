#!/usr/bin/env bash
# Makes target/python/venv, in which `import stockade` finds the package of this checkout.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly environment=target/python/venv
readonly requirements=bindings/python/requirements-dev.txt
wanted=$(pwd && python3 -c 'import sys; print(sys.executable, sys.version)' && cat "$requirements")
[[ $(cat "$environment/made-from" 2>/dev/null) == "$wanted" ]] && exit

if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "setup: the Python package needs Python 3.11 or later; put one first on PATH as python3" >&2
    exit 1
fi
echo "setup: installing $requirements in $environment" >&2
python3 -m venv --clear "$environment"
"$environment/bin/pip" install --quiet --disable-pip-version-check --no-compile --no-deps --requirement "$requirements"
packages=$("$environment/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
echo "$PWD/bindings/python" >"$packages/stockade.pth"
echo "$wanted" >"$environment/made-from"
